"""Finds credentials in plain text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat, tee
from typing import NamedTuple, Optional

from .generated import looks_generated
from .name_starts import name_starts, starts_with_name
from .policy import ANY_VALUE, NAME_TAIL_CHARS, Policy, holds
from .rules import Rule, compiled, pattern_of
from .triggers import rules_for

CREDENTIAL = "credential masked"
_REREADS = 4

_Search = Callable[..., Optional[re.Match[str]]]


class Hit(NamedTuple):
    start: int
    end: int
    guess: bool = False
    reason: str = CREDENTIAL


def find_credentials(text: str, policy: Policy, commands_only: bool = False, in_error: bool = False) -> Iterator[Hit]:
    lowered = text.lower()
    named = holds(lowered, policy.name_words)
    starts = name_starts(text, policy.name_words)
    for rule in rules_for(lowered, named, in_error):
        if commands_only and not rule.command:
            continue
        after = compiled(rule.after, rule.any_case)
        if starts_with_name(rule):
            starts, these = tee(starts)
            leads = filter(None, map(after.match, repeat(text), these))
            if not _finds_at(leads, rule, text, policy):
                continue
        yield from _apply_rule(rule, text, policy, after.search)
    if commands_only:
        return
    if named and "values" in lowered:
        yield from _find_in_rows(text, policy)
    for pattern in policy.patterns:
        for match in pattern.finditer(text):
            group = 1 if pattern.groups and match[1] is not None else 0
            if match[group].strip("*") and match[group] not in policy.exempt_values:
                yield Hit(*match.span(group))


def _finds_at(leads: Iterator[re.Match[str]], rule: Rule, text: str, policy: Policy) -> bool:
    """Only a search can tell what the rule finds, since it passes over a lead that lies within the one before."""
    if (first := next(leads, None)) is None:
        return False
    leads = chain([first], leads)
    return any(_apply_rule(rule, text, policy, lambda *_: next(leads, None)))


def _apply_rule(rule: Rule, text: str, policy: Policy, next_lead: _Search) -> Iterator[Hit]:
    rereadable = _REREADS * len(text)
    start = 0
    while start <= len(text) and (lead := next_lead(text, start)):
        at = lead.end()
        start = max(at, lead.start() + 1)
        name = _first_group(lead)
        test = policy.test_for(lead[name][-NAME_TAIL_CHARS:]) if name else ANY_VALUE
        if test is None:
            continue
        secret = compiled(rule.secret)
        spared = rule.unless is not None and compiled(rule.unless, True).match(text, at)
        value = None if spared else secret.match(text, at)
        if not value and not rule.strict:
            value = _key_at(text, at)
        while value and value[0]:
            at = value.end()
            hit = _hit_in(value, test, policy)
            if hit:
                yield hit._replace(guess=True) if rule.guess else hit
            else:
                # Text built to be read over and over is masked instead, so that time stays linear.
                rereadable -= len(value[0])
                if rereadable < 0:
                    yield Hit(value.start(), at, guess=True)
            if hit or rereadable < 0 or rule.repeat:
                start = at
            value = secret.match(text, at) if rule.repeat else None


def _key_at(text: str, at: int) -> re.Match[str] | None:
    """What spares code, paths and prose must not spare a key that happens to start like them."""
    key = pattern_of("values", "key").match(text, at)
    return key if key and looks_generated(key[1]) else None


def _find_in_rows(text: str, policy: Policy) -> Iterator[Hit]:
    """The values of an INSERT that stand in a secret's column."""
    at = 0
    while lead := pattern_of("sql", "insert", True).search(text, at):
        at = lead.end()
        tests = dict(enumerate(policy.test_for(column) for column in lead[1].split(",")))
        depth = column = 0
        while part := pattern_of("sql", "rowPart").match(text, at):
            mark = part[1]
            if depth == 0 and mark not in ("(", ","):
                break
            at = part.end()
            if mark == "(":
                depth += 1
            elif mark == ")":
                depth -= 1
            elif mark == "," and depth < 2:
                column = column + 1 if depth else 0
            test = None if mark else tests.get(column)
            if test is not None and depth < 3 and (hit := _hit_in(part, test, policy)):
                yield hit


def _hit_in(match: re.Match[str], test: str, policy: Policy) -> Hit | None:
    group = _first_group(match)
    if not group or (kept := policy.secret_start(match[group], test)) < 0:
        return None
    return Hit(match.start(group) + kept, match.end(group))


def _first_group(match: re.Match[str]) -> int:
    """Of those that took part, or 0."""
    for index, text in enumerate(match.groups(), 1):
        if text is not None:
            return index
    return 0


def replace_hits(text: str, hits: Iterable[Hit], replace: Callable[[str], str]) -> str:
    merged: list[list[int]] = []
    for hit in sorted(hits):
        if merged and hit.start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], hit.end)
        else:
            merged.append([hit.start, hit.end])
    parts, copied = [], 0
    for start, end in merged:
        parts += [text[copied:start], replace(text[start:end])]
        copied = end
    return "".join(parts) + text[copied:]
