"""The rules file, which TypeScript reads too. Every step's process pays for it, so patterns are compiled on demand."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from functools import cache
from typing import Any

from .._guard import Fault

MASK = "***"

_DAMAGED = "its masking rules (dagspan/_masking/rules.json) are missing or damaged; install dagspan again"
# Other damage raises where it is met. A part that is missing or empty here would let secrets through in silence.
_SHAPE = {
    "names": {"needs": [str], "needsInAnyName": [str], "kinds": [{"match": (str, list)}]},
    "rules": [{"after": (str, list), "secret": (str, list)}],
    **dict.fromkeys(("fragments", "values", "structure", "tables", "sql"), dict),
}


@cache
def rules_file() -> dict[str, Any]:
    with suppress(OSError, ValueError), open(os.path.join(os.path.dirname(__file__), "rules.json"), "rb") as file:
        rules: dict[str, Any] = json.load(file)
        if _fits(rules, _SHAPE):
            return rules
    raise Fault(_DAMAGED)


def _fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(_fits(value.get(name), part) for name, part in shape.items())
    if isinstance(shape, list):
        return _fits(value, list) and all(_fits(item, shape[0]) for item in value)
    return isinstance(value, shape) and bool(value)


def choice(source: str | list[str]) -> str:
    return source if isinstance(source, str) else "|".join(source)


def expand(source: str) -> str:
    fragments = rules_file()["fragments"]
    return "(?:" + re.sub(r"<([a-z]\w+)>", lambda name: expand(choice(fragments[name[1]])), source) + ")"


@cache
def compiled(source: str, any_case: bool = False) -> re.Pattern[str]:
    with suppress(re.error, KeyError, TypeError):
        return re.compile(expand(source), re.ASCII | re.DOTALL | (re.IGNORECASE if any_case else 0))
    raise Fault(_DAMAGED)


@cache
def pattern_of(section: str, name: str, any_case: bool = False) -> re.Pattern[str]:
    return compiled(choice(rules_file()[section][name]), any_case)


class Rule:
    """Finds what stands before a secret, then reads the secret. docs/masking.md describes each field."""

    def __init__(self, source: dict[str, Any]) -> None:
        self.needs: list[str] | None = source.get("needs")
        self.after, self.secret = choice(source["after"]), choice(source["secret"])
        self.unless = choice(source["unless"]) if "unless" in source else None
        self.any_case = not source.get("exactCase")
        self.command, self.in_errors, self.strict, self.repeat, self.guess = (
            bool(source.get(flag)) for flag in ("command", "inErrors", "strict", "repeat", "guess")
        )


@cache
def all_rules() -> list[Rule]:
    return [Rule(source) for source in rules_file()["rules"]]
