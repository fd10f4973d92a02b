"""What one process keeps of a run while it executes a part of it."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary, ref

from ._cleaning import Cleaner
from ._copies import COPIES_LABEL
from ._copying import Copier
from ._dbt import DBT_LABEL
from ._launched import LaunchedStep
from ._learning import Secrets
from ._note import MAX_TAIL_LINES, NOTE_LABEL

MAX_CAUGHT_ERRORS = 20
MAX_TELLING_LINES = 20
_ENDINGS = ("PIPELINE_SUCCESS", "PIPELINE_FAILURE", "PIPELINE_CANCELED")

_captures: WeakKeyDictionary[Any, dict[str, RunCapture]] = WeakKeyDictionary()


class RunCapture:
    def __init__(self, run: Any) -> None:
        self._secrets = Secrets(run)
        self._copier = Copier(self._secrets)
        self._steps: dict[str, tuple[Any, deque[Any]]] = {}
        self._launched: dict[str, LaunchedStep | None] = {}
        self._caught_errors = self._telling_lines = 0

    def learn_definition(self, name: str, definition: Any, config: Any) -> None:
        self._secrets.learn_names(name)
        self._secrets.learn_config(config)
        self._secrets.learn_objects(vars(definition).get("_nested_resources"))

    def learn_resources(self, resources: Mapping[str, Any]) -> None:
        for name, resource in resources.items():
            self._secrets.learn_objects({name: resource})

    def learn_error(self, error: BaseException | None) -> None:
        self._secrets.learn_error(error)

    def learn_statement(self, sql: str) -> None:
        if "'" in sql or '"' in sql or "$$" in sql:
            self._secrets.learn_callers(sql)

    def cleaner(self, step_key: str) -> Cleaner:
        return self._secrets.cleaner(step_key)

    @contextmanager
    def step(self, context: Any, launched: LaunchedStep | None) -> Iterator[deque[Any]]:
        """Gives the step's latest log lines and its failure."""
        entries: deque[Any] = deque(maxlen=MAX_TAIL_LINES)
        self._secrets.learn_config(context.op_config)
        self._steps[context.step.key] = ref(context), entries
        self._launched[context.step.key] = launched
        self._caught_errors = self._telling_lines = 0
        yield entries
        self._learn_again(context.step.key)
        self._steps.pop(context.step.key, None)
        self._launched.pop(context.step.key, None)

    def copies(self, entry: Any, error: BaseException | None) -> list[dict[str, Any]]:
        """`error` is the one being handled, if any."""
        event = entry.dagster_event
        data = event and event.event_specific_data
        if entry.step_key in self._steps and (event is None or event.is_step_failure):
            self._steps[entry.step_key][1].append(entry)
        labels = (data and event.is_engine_event and data.metadata) or {}
        if launched := self._launched.get(entry.step_key):
            launched.see(labels)
        if COPIES_LABEL in labels or (launched and launched.has_copy(entry)):
            return []
        is_failure = getattr(data, "error", None) is not None
        # A loop can catch and log any number of errors.
        if is_failure or (error is not None and event is None and self._caught_errors < MAX_CAUGHT_ERRORS):
            self._caught_errors += 1
            self._learn_again(entry.step_key)
            self._secrets.learn_error(error)
        # Each new secret has the recent events read again.
        if event is None and entry.step_key in self._steps and self._telling_lines < MAX_TELLING_LINES:
            self._telling_lines += self._secrets.learn_callers(entry.user_message)
        return self._copier.copies(None if NOTE_LABEL in labels or DBT_LABEL in labels else entry)

    def _learn_again(self, step_key: str | None) -> None:
        """A resource can fetch a token when it is first used."""
        if step_key in self._steps and (context := self._steps[step_key][0]()):
            started = context.scoped_resources_builder.resource_instance_dict
            self.learn_resources({name: started[name] for name in context.required_resource_keys if name in started})


def capture_of(instance: Any, run: Any) -> RunCapture:
    runs = _captures.setdefault(instance, {})
    return runs.get(run.run_id) or runs.setdefault(run.run_id, RunCapture(run))


def before_storing(instance: Any, entry: Any, error: BaseException | None) -> None:
    """A process that runs no step or resource copies nothing: it knows less than the one whose error it repeats."""
    from dagster import MetadataValue
    from dagster._core.events import EngineEventData

    runs = _captures.get(instance, {})
    if (capture := runs.get(entry.run_id)) is None:
        return
    if copies := capture.copies(entry, error):
        instance.report_engine_event(
            "dagspan wrote a masked copy of a text that holds a secret.",
            engine_event_data=EngineEventData({COPIES_LABEL: MetadataValue.json({"format": 1, "copies": copies})}),
            step_key=entry.step_key,
            job_name=entry.job_name,
            run_id=entry.run_id,
        )
    if entry.dagster_event and entry.dagster_event.event_type_value in _ENDINGS:
        runs.pop(entry.run_id, None)
