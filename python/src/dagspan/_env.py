"""Settings, read from the environment when they are needed."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

_ON = ("1", "true", "yes", "on")
_ENABLED = "CONVALESCE_ENABLED"
_LOGS = "DAGSPAN_SEND_LOGS"
_LEVELS = {"debug": 10, "info": 20, "warn": 30, "warning": 30, "error": 40, "critical": 50}
# The pipeline has the same list.
_SWITCHES = (
    _ENABLED,
    "CONVALESCE_DRY_RUN",
    "CONVALESCE_SEND_SOURCE",
    "CONVALESCE_SQL_CAPTURE",
    "CONVALESCE_SEND_ARGUMENTS",
    "CONVALESCE_SEND_OUTPUT",
    "DAGSPAN_SEND_ERROR_TEXT",
    "CONVALESCE_SEND_SETTINGS",
    "CONVALESCE_DAGSTER_SEND_METADATA",
    "CONVALESCE_DAGSTER_SEND_LOCAL_PATHS",
)


def variable(name: str) -> str | None:
    """A variable, trimmed; blank counts as unset. Convalesce's are also read with the prefix that some hosts force."""
    value = os.environ.get(name, "").strip()
    if value:
        return value
    return variable(f"CUSTOMER_{name}") if name.startswith("CONVALESCE_") else None


def raw_variables() -> Mapping[Any, Any]:
    """For telling whether any has changed. Decoding them all would cost more than the masking."""
    return getattr(os.environ, "_data", os.environ)


def names_in(name: str) -> list[str]:
    """A comma-separated variable."""
    return [item.strip() for item in (variable(name) or "").split(",") if item.strip()]


def switch(name: str, *, default: bool = True) -> bool:
    """Each switch lets something out and a step cannot be stopped for a typo, so a word we do not know means off."""
    value = variable(name)
    return default if value is None else value.lower() in _ON


def log_level() -> int | None:
    """The lowest level whose lines are sent. None for off, and for a word we do not know."""
    return _LEVELS.get((variable(_LOGS) or "").lower())


def switches() -> dict[str, bool]:
    """Those that are set here. They travel with the run, and the pipeline obeys them."""
    chosen = {name: switch(name) for name in _SWITCHES if variable(name)}
    if variable(_LOGS):
        chosen[_LOGS] = log_level() is not None
    # Convalesce's client takes this one's blank for off, and reads the prefixed name only when the plain one is absent.
    if not os.environ.get(_ENABLED, os.environ.get(f"CUSTOMER_{_ENABLED}", "unset")).strip():
        chosen[_ENABLED] = False
    return chosen
