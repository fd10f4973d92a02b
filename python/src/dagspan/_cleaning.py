"""Masks what is about to be stored or sent, and keeps the list of what was withheld."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from ._env import names_in, raw_variables
from ._masking import CREDENTIAL, OTLP_HEADERS, Masker
from ._own_rules import patterns_in, values_in


class Cleaner:
    """Secrets that are `known`, or found in the environment or one of `holders`, are masked wherever else they turn up.

    One that is part of one of `names` is masked only where it was found, and in error text.
    """

    def __init__(self, *holders: Any, names: Iterable[str] = (), known: Iterable[str] = ()) -> None:
        self._rules, in_environment = environment()
        self.secrets = (*in_environment, *known, *self._rules.secrets_in(list(holders)))
        self.masker = _knowing(self._rules, self.secrets, "\0".join(names))
        self.excluded: list[dict[str, str]] = []

    def exclude(self, path: str, reason: str) -> None:
        self.excluded.append({"path": path, "reason": reason})

    def mask(self, value: Any, path: str) -> Any:
        def declare(inner: str, reason: str) -> None:
            self.exclude(f"{path}.{inner}" if inner and not inner.startswith("[") else path + inner, reason)

        return self.masker.json(value, declare)

    def mask_error(self, text: str, path: str) -> str:
        if (masked := self.masker.error_text(text)) != text:
            self.exclude(path, CREDENTIAL)
        return masked

    def mask_each(self, named: Mapping[str, Any], path: str) -> dict[str, Any]:
        """For a map by op or asset, where a name such as `access_token` says nothing about its value."""
        return {name: self.mask(value, f"{path}.{name}") for name, value in named.items()}

    def copy_of(self, value: Any, is_error: bool) -> Any:
        """The masked value, or None where a reader that has only the rules would mask as much."""
        mask = Masker.error_text if is_error else Masker.json
        if (masked := mask(self.masker, value)) == value:
            return None
        # The rules here also know dagspan's own keys, which the reader may not.
        text = str(value)
        return masked if masked != mask(self._rules, value) or any(one in text for one in self.secrets) else None


def environment() -> tuple[Masker, list[str]]:
    """The masker that the variables ask for, and the secrets among them."""
    return _environment(tuple(raw_variables().items()))


@lru_cache(maxsize=1)
def _environment(_variables: object) -> tuple[Masker, list[str]]:
    masker = Masker(
        keys=names_in("DAGSPAN_MASK_KEYS"),
        patterns=patterns_in("DAGSPAN_MASK_PATTERNS"),
        values=values_in("DAGSPAN_MASK_VALUES_FILE"),
        exempt_keys=names_in("DAGSPAN_MASK_EXEMPT_KEYS"),
    )
    variables = dict(os.environ)
    # The rules take a list of headers for one secret. The masker has already picked the credentials out of these.
    return masker, masker.secrets_in({name: value for name, value in variables.items() if name not in OTLP_HEADERS})


_knowing = lru_cache(maxsize=4)(Masker.knowing)


def error_text(error: object) -> str:
    """For a log line or a tick's message."""
    text = f"{type(error).__name__}: {error}" if isinstance(error, Exception) else str(error)
    return Cleaner().masker.error_text(text)
