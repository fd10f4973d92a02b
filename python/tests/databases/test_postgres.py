import asyncio
import contextlib
import io
import json
import os

import asyncpg
import pandas as pd
import psycopg
import psycopg2
import psycopg2.sql
import pyodbc
import pytest
import sqlalchemy as sa
from psycopg2.extras import (
    DictConnection,
    LoggingConnection,
    RealDictCursor,
    execute_batch,
    execute_values,
    register_uuid,
)
from sqlalchemy.connectors.pyodbc import PyODBCConnector
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.postgresql.base import PGDialect
from sqlalchemy.ext.asyncio import create_async_engine

from steps import run_script, statements_of

DSN = f"postgresql://loader@127.0.0.1:{os.environ['TEST_POSTGRES_PORT']}/postgres"
CREATE = "CREATE TEMP TABLE people (email TEXT)"
INSERT = "INSERT INTO people VALUES (%s)"
ROWS = [("ada@example.com",), ("bob@example.com",)]


@pytest.mark.parametrize("driver", [psycopg2, psycopg])
def test_notes_statements_without_values_and_marks_the_failed_one(driver):
    def step():
        with driver.connect(DSN) as db, db.cursor() as cursor:
            cursor.execute("SET statement_timeout = 60000")
            cursor.execute(CREATE)
            cursor.executemany(INSERT, ROWS)
            cursor.execute(driver.sql.SQL("SELECT count(*) FROM {}").format(driver.sql.Identifier("people")))
            assert cursor.fetchall() == [(2,)]
            with pytest.raises(driver.errors.UndefinedTable):
                cursor.execute(query="SELECT * FROM missing")

    place = ("postgres", "postgres", driver.__name__)
    assert statements_of(step, "count", "failed", "dialect", "database", "via") == [
        (CREATE, 1, False, *place),
        (INSERT, 1, False, *place),
        ('SELECT count(*) FROM "people"', 1, False, *place),
        ("SELECT * FROM missing", 1, True, *place),
    ]


@pytest.mark.parametrize("driver", ["psycopg2", "psycopg"])
def test_sqlalchemy_and_pandas_count_once_and_add_no_look_ups(driver):
    def step():
        engine = sa.create_engine(DSN.replace("://", f"+{driver}://"), pool_pre_ping=True)
        pd.DataFrame({"n": [4, 5]}).to_sql(driver, engine, index=False)
        assert pd.read_sql(f"SELECT n FROM {driver}", engine).n.tolist() == [4, 5]

    found = [(sql.split()[0], *rest) for sql, *rest in statements_of(step, "count", "via", "dialect")]
    assert found == [(verb, 1, "sqlalchemy", "postgres") for verb in ("CREATE", "INSERT", "SELECT")]


@pytest.mark.parametrize("driver", [psycopg2, psycopg])
def test_follows_the_search_path(driver):
    moves = {
        "SET search_path TO sales, public": "sales",
        "SET statement_timeout = 60000": "sales",
        "RESET search_path": None,
        'set session search_path = "My Data"': "My Data",
        'SET search_path = "$user", public': None,
        "SET SCHEMA 'raw'": "raw",
        "SET LOCAL search_path = brief": None,
        "SET search_path = marts": "marts",
        "SELECT set_config('search_path', 'other', false)": None,
    }

    def step():
        cursor = driver.connect(DSN).cursor()
        for number, move in enumerate(moves, 2):
            cursor.execute(move)
            cursor.execute(f"SELECT {number}")

    found = [tuple(place) for sql, *place in statements_of(step, "database", "schema") if sql not in moves]
    assert found == [("postgres", schema) for schema in moves.values()]


SALES, RAW, BAD = "SET search_path = sales", "SET search_path = raw", "SELECT 1 / 0"
ODBC = (
    f"Driver=PostgreSQL Unicode;Server=127.0.0.1;Port={os.environ['TEST_POSTGRES_PORT']};UID=loader;Database=postgres"
)
SHOW = "SELECT current_setting('search_path'), {}"


def assert_agrees_with_the_server(step):
    """`step` is given a function to call with one that runs a query and gives its first value."""
    told = []
    found = statements_of(lambda: step(lambda ask: told.append(ask(SHOW.format(len(told))))), "schema")
    assert len(set(told)) > 1
    assert [schema for sql, schema in found if "current_setting" in sql] == [
        None if "$user" in path else path for path in told
    ]


def asking(cursor):
    def ask(sql):
        cursor.execute(sql)
        return cursor.fetchone()[0]

    return ask


@pytest.mark.parametrize("connect", [psycopg2.connect, psycopg.connect, lambda _: pyodbc.connect(ODBC)])
@pytest.mark.parametrize(
    ("autocommit", "moves"),
    [
        (False, [SALES, ".rollback", RAW, ".commit", ".rollback", SALES, "RESET ALL", ".rollback"]),
        (False, [SALES, "SAVEPOINT a", RAW, "SAVEPOINT b", "ROLLBACK TO a", "RELEASE a", "-- undo\nROLLBACK"]),
        (False, ["SAVEPOINT a", SALES, "SAVEPOINT a", RAW, "RELEASE a", "ROLLBACK TO SAVEPOINT a"]),
        (True, [SALES, ".rollback", "BEGIN", RAW, "ABORT", "START TRANSACTION", RAW, "END", "ROLLBACK"]),
    ],
)
def test_a_rollback_undoes_the_search_path(connect, autocommit, moves):
    def step(check):
        db = connect(DSN)
        db.autocommit = autocommit
        cursor = db.cursor()
        for move in moves:
            getattr(db, move[1:])() if move[0] == "." else cursor.execute(move)
            check(asking(cursor))

    assert_agrees_with_the_server(step)


@pytest.mark.parametrize(
    ("connect", "block"),
    [
        (psycopg2.connect, lambda db: db),
        (psycopg.connect, lambda db: db.transaction()),
        (lambda _: pyodbc.connect(ODBC), lambda db: db),
    ],
)
def test_a_block_that_raises_undoes_the_search_path(connect, block):
    def step(check):
        db = connect(DSN)
        cursor = db.cursor()
        with block(db):
            cursor.execute(SALES)
        with contextlib.suppress(KeyError), block(db):
            cursor.execute(RAW)
            check(asking(cursor))
            raise KeyError
        check(asking(cursor))

    assert_agrees_with_the_server(step)


@pytest.mark.parametrize("driver", [psycopg2, psycopg])
@pytest.mark.parametrize(
    "spoil", [BAD, "CREATE TEMP TABLE t (n INT UNIQUE INITIALLY DEFERRED); INSERT INTO t VALUES (1), (1)"]
)
def test_a_commit_that_does_not_hold_undoes_the_search_path(driver, spoil):
    def step(check):
        db = driver.connect(DSN)
        cursor = db.cursor()
        cursor.execute(SALES)
        check(asking(cursor))
        for act in (lambda: cursor.execute(spoil), db.commit):
            with contextlib.suppress(driver.Error):
                act()
        check(asking(cursor))

    assert_agrees_with_the_server(step)


class OverOdbc(PyODBCConnector, PGDialect):
    supports_statement_cache = True


registry.register("postgresql.pyodbc", __name__, "OverOdbc")


@pytest.mark.parametrize("driver", ["psycopg2", "psycopg", "pg8000", "pyodbc"])
def test_sqlalchemys_pool_undoes_the_search_path(driver):
    def step(check):
        creator = {"creator": lambda: pyodbc.connect(ODBC)} if driver == "pyodbc" else {}
        engine = sa.create_engine(DSN.replace("postgresql", f"postgresql+{driver}"), **creator)
        for opened, move in [(engine.connect, SALES), (engine.begin, RAW), (engine.connect, SALES)]:
            with opened() as db:
                db.exec_driver_sql(move)
                check(lambda sql: db.exec_driver_sql(sql).scalar())
            with engine.connect() as db:
                check(lambda sql: db.exec_driver_sql(sql).scalar())

    assert_agrees_with_the_server(step)


def test_asyncpg_undoes_the_search_path():
    def step(check):
        with contextlib.closing(asyncio.new_event_loop()) as loop:
            wait = loop.run_until_complete
            db = wait(asyncpg.connect(DSN))
            outer, inner = db.transaction(), db.transaction()
            moves = [db.execute(RAW), outer.start(), db.execute(SALES), inner.start(), db.execute("RESET ALL")]
            for move in [*moves, inner.rollback(), outer.rollback()]:
                wait(move)
                check(lambda sql: wait(db.fetchval(sql)))
            wait(db.close())

    assert_agrees_with_the_server(step)


def test_psycopg2_helpers_that_fill_in_values_do_not_show_them():
    def step():
        cursor = psycopg2.connect(DSN).cursor()
        cursor.execute(CREATE)
        execute_values(cursor, "INSERT INTO people VALUES %s", ROWS, page_size=1)
        execute_batch(cursor, INSERT, ROWS)
        cursor.execute(cursor.mogrify("DELETE FROM people WHERE email = %s OR 1 = %s", ["o'neil@example.com", 42]))
        cursor.copy_expert("COPY people FROM STDIN", io.StringIO("eve@example.com\n"))

    assert statements_of(step, "count")[1:] == [
        ("INSERT INTO people VALUES %s", 1),
        (INSERT, 1),
        ("DELETE FROM people WHERE email = ? OR ? = ?", 1),
        ("COPY people FROM STDIN", 1),
    ]


def test_psycopg2_objects_stay_what_the_user_asked_for():
    def fetch(cursor):
        cursor.execute("SELECT 2 AS n")
        return cursor.fetchone()

    def step():
        db = psycopg2.connect(DSN)
        assert isinstance(db, psycopg2.extensions.connection)
        register_uuid(conn_or_curs=db)
        assert fetch(db.cursor("named", withhold=True)) == (2,)
        assert fetch(db.cursor(cursor_factory=RealDictCursor)) == {"n": 2}
        assert fetch(psycopg2.connect(DSN, cursor_factory=RealDictCursor).cursor()) == {"n": 2}
        assert fetch(psycopg2.connect(DSN, connection_factory=DictConnection).cursor())["n"] == 2
        logged, log = psycopg2.connect(DSN, connection_factory=LoggingConnection), io.StringIO()
        logged.initialize(log)
        fetch(logged.cursor())
        assert log.getvalue() == "SELECT 2 AS n\n"

    assert statements_of(step, "count") == [("SELECT 2 AS n", 5)]


def test_psycopg_copy_stream_server_cursors_and_async():
    async def query():
        async with await psycopg.AsyncConnection.connect(DSN) as db:
            assert await (await db.execute("SELECT 4")).fetchall() == [(4,)]

    def step():
        with psycopg.connect(DSN) as db:
            db.execute(CREATE)
            with db.cursor().copy("COPY people FROM STDIN") as copy:
                copy.write_row(ROWS[0])
            with db.cursor("named") as cursor:
                assert cursor.execute("SELECT * FROM people").fetchall() == ROWS[:1]
            for _ in db.cursor().stream("SELECT 2"):
                psycopg.connect(DSN).execute("SELECT 3")
                break
        asyncio.run(query())

    found = dict(statements_of(step, "failed"))
    expected = [CREATE, "COPY people FROM STDIN", "SELECT * FROM people", "SELECT 2", "SELECT 3", "SELECT 4"]
    assert found == dict.fromkeys(expected, False)


@pytest.mark.parametrize("order", ["dagspan, convalesce_emit_dagster", "convalesce_emit_dagster, dagspan"])
def test_beside_the_reference_client_each_note_counts_a_statement_once(order):
    script = f"""
        import {order}
        import json, psycopg, psycopg2, dagster as dg
        from steps import notes_of

        @dg.op
        def step():
            psycopg2.connect("{DSN}").cursor().execute("CREATE TEMP TABLE a (n INTEGER)")
            psycopg.connect("{DSN}").execute("CREATE TEMP TABLE b (n INTEGER)")

        fields = lambda note: [[s["count"], s["dialect"]] for s in note["sql"]["statements"]]
        print(json.dumps([fields(note) for note in notes_of(step)]))
    """
    assert json.loads(run_script(script).stdout) == [[[1, "postgres"]] * 2] * 2


def test_asyncpg_notes_each_way_to_run_a_statement_without_its_values():
    insert, select = "INSERT INTO people VALUES ($1)", "SELECT email FROM people WHERE email > $1"

    async def work():
        async with asyncpg.create_pool(DSN, min_size=1, max_size=1) as pool:
            async with pool.acquire() as db, db.transaction():
                await db.execute(CREATE)
                await db.executemany(insert, ROWS)
                await db.copy_records_to_table("people", records=ROWS, schema_name="pg_temp")
                assert await db.fetchval(select, "b") == "bob@example.com"
                assert len(await (await db.prepare(select)).fetch("b")) == 2
                assert len([row async for row in db.cursor(select, "a", prefetch=1)]) == 4
                await db.copy_from_query(select, "ada@example.com", output=io.BytesIO())
                await db.execute("SET search_path = sales")
                await db.fetchrow("SELECT 2")
            with pytest.raises(asyncpg.UndefinedTableError):
                await pool.fetch("SELECT * FROM missing")

    assert statements_of(lambda: asyncio.run(work()), "count", "failed", "dialect", "database", "schema") == [
        (CREATE, 1, False, "postgres", "postgres", None),
        (insert, 1, False, "postgres", "postgres", None),
        ('COPY "pg_temp"."people" FROM STDIN', 1, False, "postgres", "postgres", None),
        (select, 4, False, "postgres", "postgres", None),
        ("SELECT 2", 1, False, "postgres", "postgres", "sales"),
        ("SELECT * FROM missing", 1, True, "postgres", "postgres", None),
    ]


def test_asyncpg_under_sqlalchemy_counts_once():
    async def work():
        engine = create_async_engine(DSN.replace("postgresql", "postgresql+asyncpg"), pool_pre_ping=True)
        async with engine.begin() as db:
            await db.execute(sa.text(CREATE))
            assert await (await db.stream(sa.text("SELECT 2"))).all() == [(2,)]
        await engine.dispose()

    found = statements_of(lambda: asyncio.run(work()), "count", "via")
    assert found == [(CREATE, 1, "sqlalchemy"), ("SELECT 2", 1, "sqlalchemy")]


def test_pyodbc_notes_the_system_behind_it_and_no_value():
    address = f"Driver=PostgreSQL Unicode;Server=127.0.0.1;Port={os.environ['TEST_POSTGRES_PORT']};UID=loader"
    insert = "INSERT INTO people VALUES (?)"

    def step():
        db = pyodbc.connect(address + ";PWD={a}};Database=hidden};Database=postgres")
        cursor = db.execute(CREATE)
        cursor.executemany(insert, ROWS)
        db.execute("SET search_path = sales")
        assert cursor.execute("SELECT count(*) FROM people").fetchval() == 2
        with pytest.raises(pyodbc.ProgrammingError):
            cursor.execute("SELECT * FROM missing")
        db.close()

    assert statements_of(step, "count", "failed", "dialect", "database", "schema") == [
        (CREATE, 1, False, "postgres", "postgres", None),
        (insert, 1, False, "postgres", "postgres", None),
        ("SELECT count(*) FROM people", 1, False, "postgres", "postgres", "sales"),
        ("SELECT * FROM missing", 1, True, "postgres", "postgres", "sales"),
    ]
