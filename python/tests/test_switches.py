import dagster as dg
import pytest

from steps import QUIET, job_of, notes_of

step = dg.op(name="step")(lambda: None)


@pytest.mark.parametrize(
    ("environment", "switches"),
    [
        ({}, None),
        ({"CONVALESCE_DRY_RUN": "", "CONVALESCE_SEND_OUTPUT": " "}, None),
        ({"CONVALESCE_DRY_RUN": "Yes"}, {"CONVALESCE_DRY_RUN": True}),
        ({"CUSTOMER_CONVALESCE_DAGSTER_SEND_METADATA": "false"}, {"CONVALESCE_DAGSTER_SEND_METADATA": False}),
        ({"CONVALESCE_ENABLED": "", "CUSTOMER_CONVALESCE_ENABLED": "true"}, {"CONVALESCE_ENABLED": False}),
        ({"CUSTOMER_CONVALESCE_ENABLED": " "}, {"CONVALESCE_ENABLED": False}),
        ({"CONVALESCE_ENABLED": "1", "CUSTOMER_CONVALESCE_ENABLED": ""}, {"CONVALESCE_ENABLED": True}),
    ],
)
def test_a_note_carries_the_switches_that_are_set(monkeypatch, environment, switches):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert notes_of(step)[0].get("switches") == switches


def switch_notes(job):
    """Each with the number of events before it."""
    with dg.DagsterInstance.ephemeral() as instance:
        entries = instance.all_logs(job.execute_in_process(QUIET, instance, raise_on_error=False).run_id)
    events = enumerate(entry.dagster_event for entry in entries)
    labels = [(at, event.event_specific_data.metadata) for at, event in events if event and event.is_engine_event]
    return [(at, one["dagspan/switches"].data) for at, one in labels if "dagspan/switches" in one]


def test_a_run_in_which_no_step_starts_has_the_switches_that_are_set(monkeypatch):
    needy = dg.op(name="needy", required_resource_keys={"db"})(lambda: None)
    job = job_of(needy, resource_defs={"db": dg.resource(lambda: 1 / 0)})
    assert switch_notes(job) == []
    monkeypatch.setenv("CONVALESCE_SEND_ARGUMENTS", "false")
    assert switch_notes(job) == [(0, {"format": 1, "switches": {"CONVALESCE_SEND_ARGUMENTS": False}})]
