"""Most rules start at a name, and find nothing unless it is a secret's. Those are few, so they are tried first."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from .rules import Rule, compiled
from .triggers import UNREADABLE, parsed


def name_starts(text: str, words: tuple[str, ...]) -> Iterator[int]:
    """Of the names that hold one of the words."""
    lowered = text.replace("İ", "?").lower()  # No other letter changes its length.
    next_word, names_from = _any_of(words).search, compiled("(?=(<name>))", True).finditer
    at = 0
    while found := next_word(lowered, at):
        word = found.start()
        # A name holds one space at most.
        space = max(at, text.rfind(" ", at, word))
        for name in names_from(text, max(at, text.rfind(" ", at, space))):
            at, end = name.span(1)
            if at > word:
                break
            if end > word:
                yield at
        else:
            return


@lru_cache(maxsize=8)
def _any_of(words: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, words)))


@cache
def starts_with_name(rule: Rule) -> bool:
    """Whether each match starts with the name that it captures, and where a `<name>` could."""
    with suppress(*UNREADABLE):
        return _starts_with_name(parsed(rule.after))
    return False


def _starts_with_name(pattern: Any) -> bool:
    name_chars = _members(parsed(r"[\w.-]"))
    is_apart = False
    for at, (code, value) in enumerate(pattern):
        if code.name == "ASSERT_NOT" and value[0] < 0:
            is_apart |= name_chars <= _members(value[1])
        elif code.name == "ASSERT" and value[0] < 0:
            is_apart |= value[1][-1] == parsed("'")[0]
        elif pattern[at : at + 1].getwidth() == (0, 0):
            continue
        elif code.name == "BRANCH":
            return all(map(_starts_with_name, value[1]))
        elif code.name == "SUBPATTERN" and value[0] is not None:
            group = value[-1]
            repeated = _members(group[0][1][-1]) if len(group) == 1 and group[0][0].name == "MAX_REPEAT" else None
            return repr(group) == repr(parsed("<name>")) or bool(is_apart and repeated and repeated <= name_chars)
        else:
            break
    return False


def _members(pattern: Any) -> set[Any]:
    """Of a pattern that is one set of characters, and not a negated one."""
    code, members = pattern[0]
    return set(members) if len(pattern) == 1 and code.name == "IN" and members[0][0].name != "NEGATE" else set()
