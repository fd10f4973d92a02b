"""Which names and values are secret."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from .rules import MASK, choice, compiled, pattern_of, rules_file

NAME_TAIL_CHARS = 120
ANY_VALUE = ""
_PLACEHOLDER_CHARS = 400


@lru_cache(maxsize=4096)
def words_of(name: str) -> str:
    # A mask counts as a word, or masking the end of a name could turn it into a secret's.
    tail = name[-NAME_TAIL_CHARS:].replace(MASK, "x")
    parted = re.sub(r"([a-z0-9])(?=[A-Z])|([A-Z])(?=[A-Z][a-z]{2})", r"\1\2_", tail)
    return re.sub(r"[\x00-/:-@\[-`{-\x7f]+", "_", parted).strip("_").lower()


def holds(lowered: str, words: Iterable[str]) -> bool:
    return any(map(lowered.__contains__, words))


class Policy:
    """The rules and a user's options together: which names and values are secret."""

    def __init__(
        self,
        keys: Iterable[str],
        patterns: Iterable[str | re.Pattern[str]],
        exempt_keys: Iterable[str],
        exempt_values: Iterable[str],
    ) -> None:
        self._keys = tuple(f"_{words_of(key)}" for key in keys)
        self._exempt_keys = tuple(f"_{words_of(key)}" for key in exempt_keys)
        self.exempt_values = frozenset(exempt_values)
        self.patterns = [re.compile(pattern) for pattern in patterns]
        names = rules_file()["names"]
        self.name_words = (*names["needs"], *names["needsInAnyName"], *(key.rpartition("_")[2] for key in self._keys))
        self._words = [*self.name_words, *{word for rule in rules_file()["rules"] for word in rule.get("needs", ())}]
        self.test_for = lru_cache(maxsize=4096)(self._test_for)

    def suspects(self, text: str) -> bool:
        """False only for text, JSON or not, that no rule can change."""
        return bool(self.patterns) or "\\u" in text or "\\/" in text or holds(text.lower(), self._words)

    def _test_for(self, name: str) -> str | None:
        """The pattern for values under this name, if the name is a secret's."""
        if not holds(name[-NAME_TAIL_CHARS:].lower(), self.name_words):
            return None
        words = words_of(name)
        if f"_{words}".endswith(self._exempt_keys):
            return None
        if f"_{words}".endswith(self._keys):
            return ANY_VALUE
        kinds = rules_file()["names"]["kinds"]
        return next((kind.get("value") for kind in kinds if compiled(choice(kind["match"])).search(words)), None)

    def secret_start(self, value: str, test: str) -> int:
        """Where the secret starts in a value, or -1 if the value is a placeholder or fails the test."""
        kept = compiled(test).match(value)
        if not kept or self._is_harmless(value) or (kept.end() and self._is_harmless(value[kept.end() :])):
            return -1
        return kept.end()

    def _is_harmless(self, value: str) -> bool:
        if value in self.exempt_values:
            return True
        return len(value) <= _PLACEHOLDER_CHARS and bool(
            pattern_of("values", "placeholder").fullmatch(value)
            or pattern_of("values", "keyword", True).fullmatch(value)
        )
