"""Chooses the rules that could match a text, since Python takes long to try a pattern at every character."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib import import_module
from typing import Any, NamedTuple, Union

from .rules import Rule, all_rules, expand


class _Group(NamedTuple):
    needs_all: bool
    parts: tuple[_Need, ...]


_Need = Union[str, _Group]
"""What a text must hold, in lower case, for a pattern to match in it."""

_NOTHING = _Group(True, ())
_MAX_SPELLINGS = 24
_RARER = frozenset('"(,-./:<=[_`bfgjkqvwxyz')
UNREADABLE = (ImportError, AttributeError, LookupError, TypeError, ValueError)


def rules_for(lowered: str, is_named: bool, in_error: bool) -> tuple[Rule, ...]:
    """Rules that list no `needs` run only where a secret's name may stand."""
    holds = lowered.__contains__
    words = _words(is_named, in_error, frozenset(filter(holds, _RARER)))
    rules, more_words = _rules_with(frozenset(filter(holds, words)), is_named, in_error)
    return _narrowed(rules, frozenset(filter(holds, more_words))) if more_words else rules


@lru_cache(maxsize=1024)
def _words(is_named: bool, in_error: bool, present: frozenset[str]) -> tuple[str, ...]:
    """Those worth looking for in a text that has only these of the rarer characters."""
    return tuple(filter(_RARER.difference(present).isdisjoint, _all_words(is_named, in_error)))


@cache
def _all_words(is_named: bool, in_error: bool) -> set[str]:
    return {word for _, need in _needs(is_named, in_error) for word in _words_in(need)}


@lru_cache(maxsize=1024)
def _rules_with(words: frozenset[str], is_named: bool, in_error: bool) -> tuple[tuple[Rule, ...], frozenset[str]]:
    """And what the patterns ask for of those that list `needs`. They are read only now, since that is slow."""
    rules = tuple(rule for rule, need in _needs(is_named, in_error) if _is_met(need, words))
    return rules, frozenset(word for rule in rules if rule.needs for word in _words_in(_need_of(rule.after)))


@lru_cache(maxsize=1024)
def _narrowed(rules: tuple[Rule, ...], words: frozenset[str]) -> tuple[Rule, ...]:
    return tuple(rule for rule in rules if not rule.needs or _is_met(_need_of(rule.after), words))


@cache
def _needs(is_named: bool, in_error: bool) -> list[tuple[Rule, _Need]]:
    return [
        (rule, _Group(False, tuple(rule.needs)) if rule.needs is not None else _need_of(rule.after))
        for rule in all_rules()
        if (is_named or rule.needs is not None) and (in_error or not rule.in_errors)
    ]


def _words_in(need: _Need) -> list[str]:
    return [need] if isinstance(need, str) else [word for part in need.parts for word in _words_in(part)]


def _is_met(need: _Need, words: frozenset[str]) -> bool:
    if isinstance(need, str):
        return need in words
    needs_all, parts = need
    for part in parts:
        if (part in words if isinstance(part, str) else _is_met(part, words)) is not needs_all:
            return not needs_all
    return needs_all


@cache
def _need_of(source: str) -> _Need:
    with suppress(*UNREADABLE):
        return _group(True, _needs_in(parsed(source)))
    return _NOTHING


@cache
def parsed(source: str) -> Any:
    """Python's parser of patterns is not public. Where it has changed, a rule is always tried, and everywhere."""
    return import_module("re._parser" if sys.version_info >= (3, 11) else "sre_parse").parse(expand(source), re.ASCII)


def _needs_in(pattern: Iterable[tuple[Any, Any]]) -> Iterator[_Need]:
    words = [""]
    for code, value in pattern:
        endings = _spellings(code, value)
        if not endings or len(words) * len(endings) > _MAX_SPELLINGS:
            yield _group(False, (word or _NOTHING for word in words))
            words = [""]
        if endings:
            words = [word + ending for word in words for ending in endings]
        elif code.name in ("SUBPATTERN", "ASSERT") or (code.name in ("MAX_REPEAT", "MIN_REPEAT") and value[0] > 0):
            yield from _needs_in(value[-1])
        elif code.name == "BRANCH":
            yield _group(False, (_group(True, _needs_in(branch)) for branch in value[1]))
    yield _group(False, (word or _NOTHING for word in words))


def _spellings(code: Any, value: Any) -> list[str]:
    """All that a letter, a set of letters or a choice of words can match. Empty for anything else."""
    if _is_letter(code, value):
        return [chr(value).lower()]
    if code.name == "IN" and all(_is_letter(*member) for member in value):
        return [chr(letter).lower() for _, letter in value]
    if code.name == "BRANCH" and all(_is_letter(*item) for branch in value[1] for item in branch):
        return ["".join(chr(letter) for _, letter in branch).lower() for branch in value[1]]
    return []


def _is_letter(code: Any, value: Any) -> bool:
    # Beyond ASCII, a letter's lower case can depend on its neighbours.
    return bool(code.name == "LITERAL" and value < 128)


def _group(needs_all: bool, needs: Iterable[_Need]) -> _Need:
    parts = dict.fromkeys(needs)
    if _NOTHING in parts and not needs_all:
        return _NOTHING
    parts.pop(_NOTHING, None)
    return next(iter(parts)) if len(parts) == 1 else _Group(needs_all, tuple(parts))
