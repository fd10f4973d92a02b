"""Replaces secrets with ``***``. Each module here is the twin of the one of its name in the TypeScript engine."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import Any

from .credentials import CREDENTIAL, find_credentials, replace_hits
from .json_tree import Node, text_of_tree, tree_of_text, tree_of_value, value_of_tree
from .known_values import KnownValues, sort_secrets
from .own_secrets import own_secrets
from .policy import Policy, holds
from .rules import MASK, pattern_of
from .structure import Masked, Place, StructureWalk
from .table_cells import find_in_tables

_CACHED_TEXT_CHARS = 2000
_MAX_PASSES = 8


class Masker:
    """Masks text and JSON. It also knows dagspan's own keys, as the environment had them when it was made."""

    def __init__(
        self,
        *,
        keys: Iterable[str] = (),
        patterns: Iterable[str | re.Pattern[str]] = (),
        values: Iterable[str] = (),
        exempt_keys: Iterable[str] = (),
        exempt_values: Iterable[str] = (),
    ) -> None:
        self._policy = Policy(keys, patterns, exempt_keys, exempt_values)
        self._known = [KnownValues({**dict.fromkeys(values, CREDENTIAL), **own_secrets(self._policy)})]
        self._weak: list[KnownValues] = []
        self._read_again = lru_cache(maxsize=4096)(self._read_anew)

    def text(self, text: str) -> str:
        """JSON text is read by structure and stays valid. Text with nothing to mask comes back as it is."""
        masked = self._read(text, 0, "")
        return masked.text if masked else text

    def error_text(self, text: str) -> str:
        """The same for an error's or a log's text, where a secret can stand without its name."""
        masked = self._read(text, 0, "", True)
        return masked.text if masked else text

    def json(self, value: Any, on_mask: Callable[[str, str], object] | None = None) -> Any:
        """Never edits ``value``, and gives it back if nothing changed. Paths read like ``resources.db.hosts[0]``."""
        tree = tree_of_value(value)
        for path, reason in self._walk(tree, Place()).changes:
            if on_mask:
                on_mask(path.removeprefix("."), reason)
        return value_of_tree(tree)

    def secrets_in(self, value: Any) -> list[str]:
        """The values under secret keys, and the credentials found in text."""
        return list(dict.fromkeys(self._walk(tree_of_value(value), Place()).secrets))

    def known_in(self, text: str) -> tuple[tuple[int, int], ...]:
        """Where the values that it knows stand in a text."""
        return tuple(sorted({(hit.start, hit.end) for values in self._known for hit in values.find(text)}))

    def names_secret(self, name: str, value: str | None = None) -> bool:
        """Whether this value, or else any, is a secret under this name."""
        test = self._policy.test_for(name)
        return test is not None and (value is None or self._policy.secret_start(value, test) >= 0)

    def knowing(self, values: Iterable[str], names: str = "") -> Masker:
        """A masker that also masks these values wherever they occur.

        One that is short, common or a part of ``names`` is masked only in error text, as a word of its own.
        """
        strong, weak = sort_secrets(values, names)
        masker = copy.copy(self)
        masker._known = [*self._known, KnownValues(dict.fromkeys(strong, CREDENTIAL))]
        masker._weak = [*self._weak, KnownValues(dict.fromkeys(weak, CREDENTIAL), are_weak=True)]
        masker._read_again = lru_cache(maxsize=4096)(masker._read_anew)
        return masker

    def _walk(self, tree: Node, place: Place, in_error: bool = False) -> StructureWalk:
        walk = StructureWalk(self._policy, partial(self._read, in_error=in_error))
        walk.visit(tree, place)
        return walk

    def _read(self, text: str, depth: int, name: str, in_error: bool = False) -> Masked | None:
        return (self._read_again if len(text) <= _CACHED_TEXT_CHARS else self._read_anew)(text, depth, name, in_error)

    def _read_anew(self, text: str, depth: int, name: str, in_error: bool) -> Masked | None:
        if not self._policy.suspects(text) and not any(known.may_be_in(text) for known in self._known + self._weak):
            return None
        in_error = in_error or bool(pattern_of("structure", "errorText").fullmatch(name))
        tree = tree_of_text(text)
        if not tree:
            return self._mask_plain(text, in_error)
        walk = self._walk(tree, Place("", depth, name), in_error)
        return Masked(text_of_tree(tree, text), walk.changes, walk.secrets) if walk.changes else None

    def _mask_plain(self, original: str, in_error: bool) -> Masked | None:
        reasons: dict[str, None] = {}
        secrets: list[str] = []
        known = self._known + self._weak if in_error else self._known
        text = original
        # Masking one secret can lay bare the start of another.
        for _ in range(_MAX_PASSES):
            found = list(find_credentials(text, self._policy, in_error=in_error))
            if in_error and "\n" in text and holds(text.lower(), self._policy.name_words):
                found += find_in_tables(text, self._policy)
            if text is original:
                secrets = [text[hit.start : hit.end] for hit in found if not hit.guess]
                if in_error and secrets:
                    strong, weak = (dict.fromkeys(values, CREDENTIAL) for values in sort_secrets(secrets))
                    known = [*known, KnownValues(strong), KnownValues(weak, are_weak=True)]
            repeats = (hit for values in known for hit in values.find(text))
            hits = [hit for hit in repeats if text[hit.start : hit.end] not in self._policy.exempt_values] + found
            if not hits or (masked := replace_hits(text, hits, lambda _: MASK)) == text:
                break
            reasons.update(dict.fromkeys(hit.reason for hit in hits))
            text = masked
        return None if text is original else Masked(text, [("", reason) for reason in reasons], secrets)
