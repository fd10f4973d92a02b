"""Wraps the functions through which Dagster starts resources, runs steps and stores events, and writes the notes."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import wraps
from typing import Any

from ._cost import COST_LABEL, measuring
from ._dbt import DBT_LABEL, dbt_notes, wrap_dbt
from ._env import switch
from ._env_vars import remember
from ._guard import Guard, Observed, Observer
from ._imports import rebind, when_imported
from ._launched import LaunchedStep
from ._note import NOTE_LABEL, build_note
from ._run_capture import RunCapture, before_storing, capture_of
from ._running import running
from ._sql.drivers import hook_drivers
from ._sql.log import recording
from ._switch_note import note_switches
from ._trace_context import trace_context

_GUARD = Guard("dagspan could not note what a step ran")
_SWITCHES = Guard("dagspan could not note the switches of a run")
_MASKING = Guard("dagspan could not mask a secret that only a step knows")


def start_capture() -> None:
    when_imported("dagster", _wrap_dagster)
    when_imported("dagster_dbt", wrap_dbt)
    if switch("CONVALESCE_SQL_CAPTURE"):
        hook_drivers()


def _wrap_dagster(dagster: Any) -> None:
    _wrap_steps(importlib.import_module("dagster._core.execution.plan.execute_plan"))
    _wrap_storing(dagster.DagsterInstance)
    _wrap_resources(importlib.import_module("dagster._core.execution.resources_init"))
    _wrap_reading(importlib.import_module("dagster._config.source"), "_ensure_env_variable")
    _wrap_reading(dagster.EnvVar, "get_value")


def _wrap_steps(module: Any) -> None:
    run_step = module.dagster_event_sequence_for_step

    @wraps(run_step)
    def run_noted_step(step_context: Any, *args: Any, **kwargs: Any) -> Iterator[Any]:
        with Observed(_GUARD, _observe_step, step_context, kwargs.get("force_local_execution")):
            yield from run_step(step_context, *args, **kwargs)

    # The process that a step launcher starts has copied the function before it loads the user's code.
    rebind("dagster_event_sequence_for_step", run_step, run_noted_step)


def _wrap_storing(instance_class: Any) -> None:
    store = instance_class.handle_new_event

    # A listener would be told only afterwards, when a reader could already have the event without its copy.
    @wraps(store)
    def store_after_copy(self: Any, event: Any, *args: Any, **kwargs: Any) -> Any:
        with _SWITCHES:
            note_switches(self, event)
        with _MASKING:
            before_storing(self, event, sys.exc_info()[1])
        return store(self, event, *args, **kwargs)

    instance_class.handle_new_event = store_after_copy


def _wrap_resources(module: Any) -> None:
    run_resource = module.single_resource_event_generator

    @wraps(run_resource)
    def run_known_resource(context: Any, name: str, *args: Any, **kwargs: Any) -> Iterator[Any]:
        life = run_resource(context, name, *args, **kwargs)
        with Observed(_MASKING, _observe_resource, context, name), closing(life):
            for started in life:
                with _MASKING:
                    _learn_resource(context, name, started)
                yield started

    module.single_resource_event_generator = run_known_resource


def _wrap_reading(owner: Any, name: str) -> None:
    read = getattr(owner, name)

    @wraps(read)
    def read_remembered(variable: str, /, *args: Any, **kwargs: Any) -> Any:
        with _MASKING:
            remember(str.__str__(variable))  # An `EnvVar` refuses `str()`.
        return read(variable, *args, **kwargs)

    setattr(owner, name, read_remembered)


def _capture_for(resource_context: Any) -> RunCapture | None:
    """A resource can also be started outside any run. No public name for the run serves every Dagster version."""
    instance, run = resource_context.instance, resource_context._dagster_run
    return capture_of(instance, run) if instance is not None and run is not None else None


def _observe_resource(context: Any, name: str) -> Observer:
    if capture := _capture_for(context):
        capture.learn_definition(name, context.resource_def, context.resource_config)
        # Dagster stores the error of a resource that could not stop when it is no longer the current one.
        if (yield) not in (None, GeneratorExit):
            capture.learn_error(sys.exc_info()[1])


def _learn_resource(context: Any, name: str, started: Any) -> None:
    if capture := _capture_for(context):
        capture.learn_resources({name: started.resource})


def _observe_step(step_context: Any, is_launched: bool | None) -> Observer:
    from dagster import MetadataValue
    from dagster._core.events import EngineEventData

    instance, run, step_key = step_context.instance, step_context.dagster_run, step_context.step.key
    capture = capture_of(instance, run)
    is_here = is_launched or not step_context.step_launcher
    launched = None if is_here else LaunchedStep()
    with (
        recording(capture.learn_statement) as statements,
        capture.step(step_context, launched) as entries,
        running(run.run_id, step_key) as step,
        trace_context(step),
        measuring(step, is_here=is_here) as cost,
    ):
        yield
    if launched and launched.has_note:
        return
    cleaner = capture.cleaner(step_key)
    # A live reader takes the step for complete at its closing note, so these come first.
    for note in dbt_notes(statements, cleaner):
        data = EngineEventData({DBT_LABEL: MetadataValue.json(note)})
        instance.report_engine_event("dagspan noted what dbt ran.", run, data, step_key=step_key)
    note = build_note(step_context, statements, list(entries), cleaner)
    # Beside the note and not in it, because Convalesce's client forwards the note as it is.
    beside = {COST_LABEL: MetadataValue.json({"format": 1, **cost})} if cost else {}
    data = EngineEventData({NOTE_LABEL: MetadataValue.json(note), **beside})
    # Stored but not yielded, so that the step's own events, and the hooks that read them, stay as they were.
    instance.report_engine_event("dagspan noted what this step ran.", run, data, step_key=step_key)
