"""Prints what user code can see of each driver, after importing the modules that its arguments name."""

import atexit
import copy
import importlib
import inspect
import json
import os
import pickle
import re
import sys
from contextlib import suppress

for first in sys.argv[1:]:
    importlib.import_module(first)

NAMES = {}
for module in (
    *("duckdb", "sqlite3", "sqlalchemy", "psycopg", "psycopg2.extras", "pymysql", "mysql.connector.cursor"),
    *("redshift_connector", "snowflake.connector.cursor", "trino.dbapi", "pyodbc", "asyncpg", "clickhouse_driver"),
    *("clickhouse_connect.driver.asyncclient", "databricks.sql.client", "google.cloud.bigquery"),
):
    importlib.import_module(module)
    NAMES[module.split(".")[0]] = sys.modules[module.split(".")[0]]

NAMES["DSN"] = f"postgresql://loader@127.0.0.1:{os.environ['TEST_POSTGRES_PORT']}/postgres"
NAMES["ODBC"] = f"Driver=PostgreSQL Unicode;Server=127.0.0.1;Port={os.environ['TEST_POSTGRES_PORT']};UID=loader"
OPENED = {
    "duck": "duckdb.connect()",
    "relation": "duck.sql('SELECT 2 AS n')",
    "lite": "sqlite3.connect(':memory:')",
    "lite_cursor": "lite.cursor()",
    "pg2": "psycopg2.connect(DSN)",
    "pg2_cursor": "pg2.cursor()",
    "pg2_dicts": "pg2.cursor(cursor_factory=psycopg2.extras.RealDictCursor)",
    "pg3_cursor": "psycopg.connect(DSN).cursor()",
    "odbc": "pyodbc.connect(ODBC, database='postgres')",
    "odbc_cursor": "odbc.cursor()",
    "alchemy": "sqlalchemy.create_engine('sqlite://').connect()",
}
for name, expression in OPENED.items():
    NAMES[name] = eval(expression, NAMES)

EXECUTE, DUCK = "execute executemany", "execute executemany sql query from_query cursor duplicate"
MEMBERS = {
    "duckdb": f"{DUCK} connect",
    "duckdb.DuckDBPyConnection": DUCK,
    "duck": f"{DUCK} fetchall df",
    "duckdb.DuckDBPyRelation": "fetchall df to_df filter __len__",
    "relation": "fetchall df to_df filter",
    "sqlite3": "connect",
    "lite": f"{EXECUTE} executescript cursor __class__",
    "lite_cursor": f"{EXECUTE} executescript fetchall __class__",
    "psycopg2": "connect",
    "psycopg2.extras": "execute_batch execute_values",
    "pg2": "commit rollback reset cursor __class__",
    "pg2_cursor": f"{EXECUTE} copy_expert __class__",
    "pg2_dicts": f"{EXECUTE} __class__",
    "psycopg.Cursor": f"{EXECUTE} copy stream",
    "psycopg.AsyncCursor": EXECUTE,
    "pymysql.cursors.Cursor": EXECUTE,
    "mysql.connector.cursor.MySQLCursor": EXECUTE,
    "redshift_connector.Cursor": EXECUTE,
    "snowflake.connector.cursor.SnowflakeCursor": f"{EXECUTE} execute_async",
    "trino.dbapi.Cursor": EXECUTE,
    "pyodbc": "connect",
    "pyodbc.Cursor": EXECUTE,
    "odbc": "execute cursor commit rollback __exit__ __class__",
    "odbc_cursor": f"{EXECUTE} __class__",
    "asyncpg.Connection": f"{EXECUTE} fetch fetchrow fetchval copy_from_query copy_records_to_table reset",
    "asyncpg.pool.PoolConnectionProxy": EXECUTE,
    "clickhouse_connect.driver.HttpClient": "__init__ query command raw_query raw_insert",
    "clickhouse_connect.driver.asyncclient.AsyncClient": "__init__ query command raw_query raw_insert",
    "clickhouse_driver.Client": "execute execute_iter insert_dataframe",
    "databricks.sql.client.Cursor": f"{EXECUTE} execute_async",
    "google.cloud.bigquery.Client": "query query_and_wait",
    "google.cloud.bigquery.QueryJob": "result",
    "sqlalchemy.Connection": "__init__",
    "type(alchemy.dialect)": "do_execute do_executemany do_execute_no_params",
}
LOOKS = {
    "name": lambda it: it.__name__,
    "module": lambda it: it.__module__,
    "doc": lambda it: it.__doc__,
    "signature": lambda it: re.sub("0x[0-9a-f]+", "", str(inspect.signature(it))),
    "kind": lambda it: [inspect.iscoroutinefunction(it), inspect.isgeneratorfunction(it)],
    "class": lambda it: str(it.__class__),
    "pickled": lambda it: pickle.loads(pickle.dumps(it)) == it,
    "copied": lambda it: copy.copy(it) == it,
    "deep-copied": lambda it: copy.deepcopy(it) == it,
    "as a class's attribute": lambda it: type("Holder", (), {"it": it})().it == it,
}
OBJECT_LOOKS = {
    "type": lambda it: repr(type(it)),
    "repr": lambda it: re.sub("0x[0-9a-f]+", "", repr(it)),
    "attributes": lambda it: [name for name in dir(it) if not name.startswith("_")],
    "pickled": lambda it: bool(pickle.dumps(it)),
    "copied": lambda it: bool(copy.copy(it)),
}
FACTS = [
    "isinstance(lite, sqlite3.Connection) and isinstance(lite_cursor, sqlite3.Cursor)",
    "isinstance(pg2, psycopg2.extensions.connection) and isinstance(pg2_dicts, psycopg2.extras.RealDictCursor)",
    "type(duck) is duckdb.DuckDBPyConnection",
    "type(odbc) is pyodbc.Connection and odbc_cursor.connection is odbc",
    "odbc_cursor.execute('SELECT 2') is odbc_cursor",
    "pyodbc.Cursor.execute(odbc_cursor, 'SELECT ?::int', 2).fetchval()",
    "lite.__class__ is sqlite3.Connection",
    "pg2.__class__ is psycopg2.extensions.connection",
    "lite.cursor(factory=sqlite3.Cursor).execute('SELECT 2').fetchall()",
    "duckdb.sql('SELECT 2', connection=duck).fetchall()",
    "[len(relation), str(relation), relation.shape, relation.n.fetchall(), relation.query('r', 'FROM r').fetchall()]",
]
AT_EXIT = ["duckdb", *(name for name in OPENED if name not in ("pg2", "alchemy", "relation"))]
seen = {"is hooked": hasattr(NAMES["pymysql"].cursors.Cursor.execute, "__wrapped__")}


def look(label, function, *args):
    """What raises is left out."""
    with suppress(Exception):
        seen[label] = function(*args)


for owner, members in MEMBERS.items():
    for member in members.split():
        for how, function in LOOKS.items():
            look(f"{owner}.{member}: {how}", function, getattr(eval(owner, NAMES), member))
for name in OPENED:
    for how, function in OBJECT_LOOKS.items():
        look(f"{name}: {how}", function, NAMES[name])
for fact in FACTS:
    look(fact, eval, fact, NAMES)

atexit.register(lambda: print(json.dumps(seen)))
for name in AT_EXIT:
    # With no Python code below the call. An error goes to stderr.
    atexit.register(NAMES[name].execute, "SELECT 2")
atexit.register(NAMES["alchemy"].exec_driver_sql, "SELECT 2")
