"""The ids, names and fixed words that hold a stored run together, which masking must not change."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from ._note import NOTE_LABEL

# As `Class.field`, in the names of Dagster's storage format.
_FIELD = r"""(?x)
      \w+ \. \w* (run_id | snapshot_id | handle_id | _name | (step|type|manager|mapping)_keys? | _to_execute)
    | DagsterEvent \. \w+_value | EngineEventData \. marker_\w+ | AssetKey \. path
    | (\w*Handle | ExecutionStepSnap) \. (key|name)
    | (\w*DefSnap | ExecutionStep\w+Snap | PipelineSnapshot | AssetCheckKey) \. name
    """
# All that Dagster allows in a name, a step key or an id. Anything else in such a field is masked as usual.
_IDENTIFIER = re.compile(r"[\w.,\[\]?/-]+", re.ASCII)
_RESERVED_KEY = re.compile(r"\.?(dagster|convalesce)[\w-]*/[\w/-]+", re.ASCII)
_USERS_JSON = ("run_config", "data")


class Identifier:
    """Not a string, so that the masker passes it by."""

    def __init__(self, text: Any) -> None:
        self.text = text


def shield_identifiers(stored: Any) -> set[str]:
    """Wraps each identifier in place. Returns them, and the tags and labels that Dagster or we reserve."""
    found: set[str] = set()

    def visit(value: Any, is_identifier: bool = False) -> Any:
        if isinstance(value, str) and is_identifier and _IDENTIFIER.fullmatch(value):
            found.add(value)
            return Identifier(value)
        if isinstance(value, list):
            value[:] = [visit(item, is_identifier) for item in value]
        elif isinstance(value, dict):
            kind, label = value.get("__class__"), value.get("label")
            found.update(filter(_RESERVED_KEY.fullmatch, [*value, str(label)]))
            if label == NOTE_LABEL:
                for statement in _statements_in(value):
                    statement.update({name: visit(statement.get(name), True) for name in ("dialect", "via")})
            for name in value.keys() - (_USERS_JSON if kind else ()):
                value[name] = visit(value[name], _is_field(f"{kind}.{name}") if kind else is_identifier)
        return value

    visit(stored)
    return found


@lru_cache(maxsize=1024)
def _is_field(name: str) -> bool:
    return bool(re.fullmatch(_FIELD, name))


def _statements_in(entry: Any) -> list[dict[str, Any]]:
    for name in ("entry_data", "data", "sql", "statements"):
        entry = entry.get(name) if isinstance(entry, dict) else None
    return [item for item in entry if isinstance(item, dict)] if isinstance(entry, list) else []
