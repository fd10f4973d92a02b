"""What one attempt of a step leaves in the event log."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from typing import Any

from ._cleaning import Cleaner
from ._env import switch, switches
from ._env_vars import as_references, names_by_value
from ._learning import config_text
from ._source import source_of
from ._sql.log import StatementLog

NOTE_LABEL = "convalesce/step"
MAX_CONFIG_CHARS = 100_000
MAX_TAIL_LINES = 60
MAX_TAIL_BYTES = 4096
_TAIL_CHARS_MASKED = 64_000


def build_note(step_context: Any, statements: StatementLog, entries: Sequence[Any], cleaner: Cleaner) -> dict[str, Any]:
    config = config_text(step_context.op_config)
    note: dict[str, Any] = {}

    if switch("CONVALESCE_SEND_SOURCE") and (source := source_of(step_context.op_def, cleaner, "source")):
        note["source"] = source
        note["ran"] = {name: source[name] for name in ("sha256", "file_sha256") if name in source}
    if switch("CONVALESCE_SQL_CAPTURE"):
        note["sql"] = statements.summary(cleaner.mask)
    if config not in ("null", "{}"):
        note["config"] = _config(config, _given_config(step_context), cleaner)
    if switch("CONVALESCE_SEND_SETTINGS", default=False):
        from ._settings import settings_of

        note["settings"] = settings_of(os.environ, cleaner)
    if switch("CONVALESCE_SEND_OUTPUT") and any(entry.dagster_event for entry in entries):
        note["output_tail"] = _tail(entries, cleaner)
    # Hooks run after the note is stored, and a live reader waits for them.
    note["hooks"] = len(step_context.job_def.get_all_hooks_for_handle(step_context.node_handle) or ()) or None
    note["switches"] = switches() or None
    note["excluded"] = cleaner.excluded or None
    return {"format": 1, **{name: part for name, part in note.items() if part is not None}}


def _given_config(step_context: Any) -> Any:
    given = step_context.dagster_run.run_config
    for name in [*(part for node in step_context.node_handle.path for part in ("ops", node)), "config"]:
        given = given.get(name) if isinstance(given, dict) else None
    return given


def _config(config: str, given: Any, cleaner: Cleaner) -> Any:
    if not switch("CONVALESCE_SEND_ARGUMENTS"):
        cleaner.exclude("config", "arguments not sent")
    elif len(config) > MAX_CONFIG_CHARS:
        cleaner.exclude("config", f"longer than {MAX_CONFIG_CHARS} characters")
    else:
        return cleaner.mask(as_references(json.loads(config), given, names_by_value()), "config")
    return None


def _tail(entries: Sequence[Any], cleaner: Cleaner) -> str:
    """The last log lines and then the traceback, which gets half of the room and what the lines leave of theirs."""
    events = [entry.dagster_event for entry in entries if entry.dagster_event]
    logged = _masked([entry.user_message for entry in entries if not entry.dagster_event], cleaner)
    raised = _masked([part for event in events for part in _traceback(event.event_specific_data.error)], cleaner)
    half = _end(logged, MAX_TAIL_LINES // 2, MAX_TAIL_BYTES // 2)
    error = _end(raised, MAX_TAIL_LINES - len(half.splitlines()), MAX_TAIL_BYTES - len(half.encode()) - 1)
    return _end("\n".join([*logged.splitlines(), error]), MAX_TAIL_LINES, MAX_TAIL_BYTES)


def _masked(messages: Sequence[str], cleaner: Cleaner) -> str:
    # Whole messages are masked before any is cut, since half a secret no longer looks like one.
    text = ""
    for message in reversed(messages):
        text = message.rstrip("\n") + "\n" + text
        if len(text) > _TAIL_CHARS_MASKED:
            break
    return cleaner.mask_error(text, "output_tail")


def _end(text: str, lines: int, size: int) -> str:
    return "\n".join(text.splitlines()[-lines:]).encode(errors="replace")[-size:].decode(errors="ignore")


def _traceback(error: Any) -> Iterator[str]:
    """Causes first, as Python prints them."""
    if error is not None:
        yield from _traceback(error.cause)
        yield "".join([*error.stack, error.message])
