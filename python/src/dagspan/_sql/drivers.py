"""Which libraries are hooked, and where each one keeps its database's name."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from .._guard import Observed
from .._imports import when_imported
from .asyncpg import hook_asyncpg
from .bigquery import hook_bigquery
from .clickhouse import hook_clickhouse_connect, hook_clickhouse_driver
from .duckdb import hook_duckdb
from .hooks import ENDINGS, GUARD, Driver, controlling, hook_family, observe_call, observe_control, plain_text
from .log import Place
from .psycopg2 import hook_psycopg2, hook_psycopg2_extras, postgres_place
from .pyodbc import hook_pyodbc
from .sessions import connection_of
from .sqlalchemy import hook_sqlalchemy
from .sqlite import hook_sqlite

_EXECUTE = ("execute", "executemany")


def hook_drivers() -> None:
    when_imported("asyncpg", hook_asyncpg)
    when_imported("clickhouse_connect.driver", hook_clickhouse_connect)
    when_imported("clickhouse_connect.driver.asyncclient", hook_clickhouse_connect)
    when_imported("clickhouse_driver", hook_clickhouse_driver)
    when_imported("databricks.sql.client", _hook_databricks)
    when_imported("duckdb", hook_duckdb)
    when_imported("google.cloud.bigquery", hook_bigquery)
    when_imported("mysql.connector", _hook_mysql_connector)
    when_imported("psycopg", _hook_psycopg)
    when_imported("psycopg2", hook_psycopg2)
    when_imported("psycopg2.extras", hook_psycopg2_extras)
    when_imported("pymysql", _hook_pymysql)
    when_imported("pyodbc", hook_pyodbc)
    when_imported("redshift_connector", _hook_redshift)
    when_imported("snowflake.connector.cursor", _hook_snowflake)
    when_imported("sqlalchemy.engine.base", hook_sqlalchemy)
    when_imported("sqlite3.dbapi2", hook_sqlite)
    when_imported("trino.dbapi", _hook_trino)


def _hook_psycopg(psycopg: Any) -> None:
    def text(cursor: Any, sql: Any) -> str:
        if hasattr(sql, "interpolations"):  # A template string holds its values.
            return "%s".join(sql.strings)
        return plain_text(cursor, sql)

    driver = Driver("psycopg", postgres_place, text)
    hook_family(psycopg.Cursor, _EXECUTE, driver)
    hook_family(psycopg.AsyncCursor, _EXECUTE, driver)
    copy, stream = psycopg.Cursor.copy, psycopg.Cursor.stream

    # The step's own code runs in the middle of these two, so they do not cover the calls inside them.
    @wraps(copy)
    @contextmanager
    def noting_copy(*args: Any, **kwargs: Any) -> Iterator[Any]:
        with Observed(GUARD, observe_call, driver, args, kwargs, False), copy(*args, **kwargs) as transfer:
            yield transfer

    @wraps(stream)
    def noting_stream(*args: Any, **kwargs: Any) -> Iterator[Any]:
        with Observed(GUARD, observe_call, driver, args, kwargs, False):
            yield from stream(*args, **kwargs)

    psycopg.Cursor.copy, psycopg.Cursor.stream = noting_copy, noting_stream
    # Commits, rollbacks and the savepoints of `transaction()` all pass here, also on an async connection.
    base = next(owner for owner in psycopg.Connection.__mro__ if "_exec_command" in vars(owner))
    run_command = base._exec_command

    @wraps(run_command)
    def run_followed(connection: Any, command: Any, *args: Any, **kwargs: Any) -> Any:
        with Observed(GUARD, observe_control, plain_text, lambda *_: connection, (connection, command)):
            return (yield from run_command(connection, command, *args, **kwargs))

    base._exec_command = run_followed


def _as_use(connection: Any, database: Any) -> str:
    return f"USE `{plain_text(connection, database)}`"


def _hook_pymysql(pymysql: Any) -> None:
    def place(cursor: Any) -> Place:
        database = connection_of(cursor).db
        return "mysql", plain_text(cursor, database) if database else None, None

    hook_family(pymysql.cursors.Cursor, _EXECUTE, Driver("pymysql", place))
    hook_family(pymysql.connections.Connection, ("select_db",), Driver("pymysql", place, _as_use))


def _hook_mysql_connector(connector: Any) -> None:
    def place(cursor: Any) -> Place:
        # The public `database` runs a query.
        return "mysql", connection_of(cursor)._database or None, None

    hook_family(connector.abstracts.MySQLCursorAbstract, _EXECUTE, Driver("mysql-connector", place))
    choosing = Driver("mysql-connector", place, _as_use)
    hook_family(connector.abstracts.MySQLConnectionAbstract, ("cmd_init_db",), choosing)


def _hook_databricks(module: Any) -> None:
    def place(cursor: Any) -> Place:
        session = getattr(cursor.connection, "session", None)  # Older versions keep neither name.
        return "databricks", getattr(session, "catalog", None), getattr(session, "schema", None)

    hook_family(module.Cursor, (*_EXECUTE, "execute_async"), Driver("databricks", place))


def _hook_redshift(module: Any) -> None:
    driver = Driver("redshift", lambda cursor: ("redshift", getattr(cursor._c, "_database", None), None))
    hook_family(module.Cursor, _EXECUTE, driver)
    for name, sql in ENDINGS.items():
        setattr(module.Connection, name, controlling(getattr(module.Connection, name), sql))


def _hook_snowflake(module: Any) -> None:
    def place(cursor: Any) -> Place:
        return "snowflake", cursor.connection.database, cursor.connection.schema

    driver = Driver("snowflake", place, connection=lambda *_: None)
    hook_family(getattr(module, "SnowflakeCursorBase", module.SnowflakeCursor), (*_EXECUTE, "execute_async"), driver)


def _hook_trino(dbapi: Any) -> None:
    driver = Driver("trino", lambda cursor: ("trino", cursor.connection.catalog, cursor.connection.schema))
    hook_family(dbapi.Cursor, _EXECUTE, driver)
