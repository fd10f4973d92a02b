"""What a step learns, and the copies that it writes. test/slow/dagster/leaky-suite.ts follows them to the readers."""

import gc
import json
import os
import sqlite3
import weakref
from collections import namedtuple
from types import SimpleNamespace

import dagster as dg
import pytest
import sqlalchemy as sa
from pydantic import SecretStr

from dagspan._objects import MAX_VALUES, plain
from dagspan._run_capture import _captures
from steps import QUIET, job_of, notes_in, notes_of

# Not written out, so that no source in a note holds it.
SECRET = "planted" + "otter52"


def logged(op, config=None, **options):
    """The run's entries, and the copies among them."""
    run_config = {**QUIET, **({"ops": {op.name: {"config": config}}} if config else {})}
    with dg.DagsterInstance.ephemeral() as instance:
        run_id = job_of(op, **options).execute_in_process(run_config, instance, raise_on_error=False).run_id
        assert SECRET not in json.dumps(notes_in(instance, run_id))
        assert not _captures[instance]
        entries = instance.all_logs(run_id)
    return entries, [copy for entry in entries for copy in copies_in(entry)]


def copies_in(entry):
    event = entry.dagster_event
    note = event and event.is_engine_event and event.event_specific_data.metadata.get("dagspan/masked")
    return note.data["copies"] if note else []


def lines_of(copies):
    return [copy["texts"]["user_message"] for copy in copies if copy["texts"].keys() == {"user_message"}]


def test_a_run_whose_texts_hold_no_secret_gets_no_copy(monkeypatch):
    @dg.op
    def step(context):
        context.log.info("signing in")
        context.log_event(dg.AssetMaterialization("orders", metadata={"rows": 3, "by": {"key": "id"}}))
        raise ValueError("refused")

    monkeypatch.setenv("DB_PASSWORD", SECRET)
    assert logged(step)[1] == []


@pytest.mark.parametrize("password", ["load_orders", "mart_reader", "dagster"])
def test_a_password_that_is_also_a_name_gets_a_copy_only_of_what_the_step_says(monkeypatch, password):
    @dg.op(required_resource_keys={"mart_reader"})
    def load_orders(context):
        context.log.info(f"trying {password} now")

    monkeypatch.setenv("DB_PASSWORD", password)
    copies = logged(load_orders, resource_defs={"mart_reader": dg.resource(lambda: None)})[1]
    assert [copy["texts"] for copy in copies] == [{"user_message": "trying *** now"}]


@pytest.mark.parametrize(
    "connect", [lambda: sqlite3.connect("").execute, lambda: sa.create_engine("sqlite://").connect().exec_driver_sql]
)
def test_a_secret_that_only_a_variable_holds_is_masked_in_the_sql_of_a_step_that_succeeds(connect):
    def run(sql):
        connect()(sql)

    @dg.op
    def step():
        password, login, city = SECRET[:-1] + "3", {"api_token": SECRET[:-1] + "4"}, "Lisbon2"
        run(f"SELECT '{password}', '{login['api_token']}', '{city}'")

    assert notes_of(step)[0]["sql"]["statements"][0]["statement"] == "SELECT '***', '***', 'Lisbon2'"


def test_a_secret_that_only_a_variable_holds_is_masked_in_the_line_that_shows_it():
    @dg.op
    def step(context):
        client = SimpleNamespace(password=SECRET[:-1] + "3", user="loader77")
        context.log.info(f"trying {client.user} and {client.password}")

    assert lines_of(logged(step)[1]) == ["trying loader77 and ***"]


def test_a_copy_is_stored_before_its_event_also_for_a_variable_that_the_step_sets(monkeypatch):
    @dg.op
    def step(context):
        monkeypatch.setenv("DB_PASSWORD", SECRET)
        context.log.info(f"trying {os.environ['DB_PASSWORD']}")

    entries, copies = logged(step)
    at = next(index for index, entry in enumerate(entries) if SECRET in entry.user_message)
    expected = {"step_key": "step", "timestamp": entries[at].timestamp, "texts": {"user_message": "trying ***"}}
    assert copies == copies_in(entries[at - 1]) == [expected]


def test_lines_get_one_copy_for_each_wording_and_only_so_many(monkeypatch):
    @dg.op
    def step(context):
        for number in [0] * 5 + list(range(150)):
            context.log.info(f"{number} {SECRET}")

    monkeypatch.setenv("DB_PASSWORD", SECRET)
    copies = logged(step)[1]
    assert lines_of(copies) == [f"{number} ***" for number in range(101)]
    assert [copy.get("withholds_later_lines", False) for copy in copies] == [False] * 100 + [True]


@pytest.mark.parametrize(("field", "shown"), [("hec", "***"), ("login", "***"), ("db_host", None), ("bucket", None)])
def test_a_value_from_a_variable_is_a_secret_unless_its_field_is_an_ordinary_setting(monkeypatch, field, shown):
    @dg.op(config_schema={field: dg.StringSource})
    def step(context):
        context.log.info(context.op_config[field])

    monkeypatch.setenv("SPLUNK_HEC", SECRET)
    assert lines_of(logged(step, {field: {"env": "SPLUNK_HEC"}})[1]) == ([shown] if shown else [])


def test_a_variable_that_the_step_asks_for_itself_is_judged_by_its_name(monkeypatch):
    @dg.op
    def step(context):
        context.log.info(f"{dg.EnvVar('HEC').get_value()} at {dg.EnvVar('HEC_HOST').get_value()}")

    monkeypatch.setenv("HEC", SECRET)
    monkeypatch.setenv("HEC_HOST", "collector7")
    assert lines_of(logged(step)[1]) == ["*** at collector7"]


def test_a_value_from_a_variable_is_noted_by_the_variables_name(monkeypatch):
    schema = {"hec": dg.Field(dg.StringSource, default_value={"env": "HEC"}), "port": dg.IntSource, "rows": int}
    monkeypatch.setenv("HEC", SECRET)
    monkeypatch.setenv("PORT", "5")
    step = dg.op(name="step", config_schema=schema)(lambda: None)
    [note] = notes_of(step, {"port": {"env": "PORT"}, "rows": 5})
    assert note["config"] == {"hec": {"env": "HEC"}, "port": {"env": "PORT"}, "rows": 5}


def test_a_value_from_a_variable_is_not_noted_for_a_configured_op(monkeypatch):
    monkeypatch.setenv("HEC", SECRET)
    step = dg.op(name="step", config_schema={"hec": dg.StringSource})(lambda: None)
    [note] = notes_of(step.configured({"hec": {"env": "HEC"}}, name="set"))
    assert note["config"] == {"hec": {"env": "HEC"}}


class Slotted:
    __slots__ = ("password", "unset")

    def __init__(self, password):
        self.password = password


@pytest.mark.parametrize(
    "hold",
    [
        Slotted,
        lambda secret: SimpleNamespace(session=SimpleNamespace(headers={"Authorization": f"Bearer {secret}"})),
        lambda secret: namedtuple("Login", "user password")("etl", secret),
        lambda secret: {"auth": ("etl", secret)},
        lambda secret: {"api_token": secret.encode()},
        lambda secret: {"password": SecretStr(secret)},
        lambda secret: f"postgresql://etl:{secret}@db/shop",
    ],
)
def test_learns_what_a_resource_comes_to_hold_while_the_step_runs(hold):
    @dg.op(required_resource_keys={"client"})
    def step(context):
        context.resources.client.state = hold(SECRET)
        context.log.info(f"trying {SECRET}")

    resources = {"client": dg.resource(lambda: SimpleNamespace())}
    assert lines_of(logged(step, resource_defs=resources)[1]) == ["trying ***"]


def test_learns_from_an_error_that_is_caught_and_logged_and_keeps_no_variable_alive():
    alive = []

    @dg.op
    def step(context):
        password, rows = SECRET, Exception.__new__(type("Rows", (Exception,), {}))
        watched = weakref.ref(rows)
        try:
            int(password)
        except ValueError as error:
            context.log.warning(str(error))
        del rows
        gc.collect()
        alive.append(watched())

    assert lines_of(logged(step)[1]) == ["invalid literal for int() with base 10: '***'"]
    assert alive == [None]


def test_learning_runs_none_of_the_users_code():
    calls = []

    def spy(name):
        return lambda *_: calls.append(name)

    hooks = ("__getattribute__", "__getattr__", "__repr__", "__str__", "__iter__", "__len__", "__bool__", "__eq__")
    members = {name: spy(name) for name in (*hooks, "__hash__", "__getitem__", "items", "keys", "values")}
    properties = {name: property(spy(name)) for name in ("password", "__class__", "__dict__", "_fields")}
    meta = type("Meta", (type,), members)
    values = [meta("Odd", (base,), {**members, **properties})() for base in (object, dict, list, tuple, str, int)]

    @dg.op(required_resource_keys={"odd"})
    def step():
        held, password = values, SECRET
        raise ValueError(password if held else "")

    copies = logged(step, resource_defs={"odd": dg.resource(lambda: SimpleNamespace(password=values))})[1]
    assert "ValueError: ***\n" in copies[0]["texts"].values()
    assert calls == []


def test_reading_objects_is_bounded_and_reaches_what_is_near_first():
    wide = {str(row): {str(column): "x" for column in range(600)} for row in range(600)}
    wide["0"]["0"] = wide
    [read] = plain([{"rows": wide, "text": "x" * 10**6, "password": SECRET}])
    assert read["password"] == SECRET
    assert json.dumps(read).count(":") <= MAX_VALUES


def test_a_secret_that_is_learnt_late_gets_copies_for_the_first_lines_that_a_reader_may_send():
    class Vault(dg.ConfigurableResource):
        def sign_in(self):
            self._token = SECRET

    @dg.op
    def step(context, vault: Vault):
        context.log.warning(f"signed in with planted{'otter'}52 at first")
        for number in range(210):
            context.log.info(f"batch {number}")
        vault.sign_in()

    copies = logged(step, resource_defs={"vault": Vault()})[1]
    assert (lines_of(copies), copies[0]["alone"]) == (["signed in with *** at first"], True)
