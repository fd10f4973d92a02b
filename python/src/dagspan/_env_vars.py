"""Values that came through Dagster's `EnvVar` or `{"env": NAME}`, which Dagster itself never stores."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ._masking import words_of

# By its last word. An address with a password in it is found by the masking rules.
_ORDINARY = r"""(?x) (?:^|_)(?:
        (?:pg)?(?:host|port|user|database) | hostname | server | domain | endpoint | username | db | dbname
      | schema | catalog | dataset | table | warehouse | role | account | project | cluster | namespace | workspace
      | region | zone | location | bucket | container | prefix | path | dir | directory | folder | file | filename
      | queue | topic | channel | index | env | environment | stage | target | profile | mode | level | version
      | driver | dialect | protocol | scheme | format | type | model | image | branch | timezone | tz | date | name
      | home | deployment | (?<!secret_)(?<!session_)id
      | timeout | seconds | retries | size | limit | count | threads | workers
      | (?:base|api|endpoint|server|host|site|instance|workspace|account|tracking)_ur[il]
    )s?$"""
# Masking these would cost an error its words and numbers, and hide nothing.
_TRIVIAL = re.compile(r"\s*(?:.{0,3}|true|false|none|null)\s*", re.IGNORECASE)

_resolved: set[str] = set()


def remember(name: str) -> None:
    """Dagster has read this variable. It does so before there is a run, so the names belong to the process."""
    _resolved.add(name)


def names_by_value() -> dict[str, str]:
    return {os.environ[name]: name for name in sorted(_resolved) if os.environ.get(name)}


def fields_in(value: Any, values: Mapping[str, str], field: str = "") -> Iterator[tuple[str, str]]:
    """Each of `values` that `value` holds or refers to, with the name of its field."""
    if name := _reference(value):
        value = os.environ.get(name)
    if isinstance(value, dict):
        for key, item in value.items():
            yield from fields_in(item, values, str(key))
    elif isinstance(value, list):
        for item in value:
            yield from fields_in(item, values, field)
    elif type(value) in (str, int) and str(value) in values:
        yield str(value), field


def secrets_among(values: Mapping[str, str], fields: Mapping[str, tuple[str, ...]]) -> Iterator[str]:
    """All but the ordinary settings. Where no field is known, the variable's name stands for one."""
    for value, name in values.items():
        is_ordinary = any(re.search(_ORDINARY, words_of(field)) for field in fields.get(value) or [name])
        if not is_ordinary and not _TRIVIAL.fullmatch(value):
            yield value


def as_references(resolved: Any, given: Any, values: Mapping[str, str]) -> Any:
    """`given` is the same place in the run's config. A default or a config mapping is known only by its value."""
    if name := _reference(given):
        return resolved if _reference(resolved) == name else {"env": name}
    if isinstance(resolved, dict):
        given = given if isinstance(given, dict) else {}
        return {key: as_references(item, given.get(key), values) for key, item in resolved.items()}
    if isinstance(resolved, list):
        given = given if isinstance(given, list) and len(given) == len(resolved) else [None] * len(resolved)
        return [as_references(item, other, values) for item, other in zip(resolved, given)]
    is_unexplained = resolved != given and (type(resolved) is str or not _TRIVIAL.fullmatch(str(resolved)))
    return {"env": values[str(resolved)]} if is_unexplained and str(resolved) in values else resolved


def _reference(value: Any) -> str | None:
    name = value.get("env") if isinstance(value, dict) and len(value) == 1 else None
    return name if type(name) is str and name in _resolved else None
