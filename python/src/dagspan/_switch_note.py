"""Records the switches with a run at once, since its steps may never end and leave their notes."""

from __future__ import annotations

from collections import deque
from typing import Any

from ._env import switches

SWITCHES_LABEL = "dagspan/switches"

_latest_runs: deque[str] = deque(maxlen=100)


def note_switches(instance: Any, entry: Any) -> None:
    """Before the first event that this process stores for a run. With no switch set, it stores nothing."""
    if not entry.run_id or entry.run_id in _latest_runs:
        return
    _latest_runs.appendleft(entry.run_id)
    if chosen := switches():
        from dagster import MetadataValue
        from dagster._core.events import EngineEventData

        instance.report_engine_event(
            "dagspan noted what this run may send.",
            engine_event_data=EngineEventData({SWITCHES_LABEL: MetadataValue.json({"format": 1, "switches": chosen})}),
            job_name=entry.job_name,
            run_id=entry.run_id,
        )
