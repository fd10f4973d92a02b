"""Follows `USE` and `SET search_path`, since asking a server where a session stands would disturb it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import lru_cache
from typing import Any
from weakref import ProxyType, WeakKeyDictionary

from .log import MAX_STATEMENT_CHARS, Place
from .transactions import DIALECTS, Transaction, control_in

# For lower case after a `;`. A pattern that starts with a set of marks is not tried at the other characters.
_MAY_MOVE = re.compile(
    r"""[;\n/] [ \t]* (?: use\b | set\s+(?:se|sc|lo) | reset | discard | select\s+(?:pg_catalog\.)?set_config
      | (?:begin|start|commit|rollback|abort|savepoint|release)\b | end\s*(?:;|\Z|work|transaction) )""",
    re.VERBOSE,
)
# Most steps need none of these, so they are compiled when they are used.
_TOKEN = r"""(?xs) (?P<comment> --[^\n]* | /\*.*?(?:\*/|\Z) )
    | '[^']*'? | "[^"]*"? | `[^`]*`? | \$(?P<tag>\w*)\$.*?(?:\$(?P=tag)\$|\Z) | \w+ | ."""
_NAME = r"""(?: "[^"$]+" | `[^`]+` | \[[^]]+] | [\w-]+ )"""
_USE = rf"(?ix) use\b \s* (?:(database|catalog|schema)\s+)? ({_NAME}) (?:\.({_NAME}))?"
_SET = r"(?is)set\s+(?:session\s+|(local)\s+)?(?:search_path|schema)\b\s*(?:to\b|=)?\s*(.*)"
_SET_CONFIG = r"(?i)select\s+(?:pg_catalog\.)?set_config\s*\(\s*'search_path'"
_FIRST_ON_PATH = rf"(?ix) (?!default\b) '? ({_NAME}) (?:\.({_NAME}))? \s* (?:[',]|\Z)"
_RESET = r"(?i)reset\s+(?:search_path|schema|all)|discard\s+all"
_USE_NAMES_SCHEMA = ("trino", "databricks", "hive")


class _Session:
    def __init__(self, opened: Place) -> None:
        self.opened = opened
        self.moved: Place | None = None
        self.transaction: Transaction | None = None

    def run(self, statement: str, connection: Any) -> bool:
        """Takes in a statement, and tells whether it only moves the session or controls its transaction."""
        can_undo = self.opened[0] in DIALECTS
        kind = control_in(statement) if can_undo else None
        after = None if kind else _place_after(statement, self.moved or self.opened, self.opened, connection)
        if self.transaction is None and (after or kind == "begin") and can_undo:
            self.transaction = Transaction(self.moved)
        if kind and self.transaction:
            self.moved = self.transaction.control(kind, statement, self.moved)
        if kind in ("commit", "rollback"):
            self.transaction = None
        self.moved = after or self.moved
        return bool(kind or after)


_sessions: WeakKeyDictionary[Any, _Session] = WeakKeyDictionary()


def connection_of(cursor: Any, *_: Any) -> Any:
    """A DuckDB connection is its own cursor."""
    for name in ("_c", "connection", "_connection", "_cnx"):  # Redshift warns whoever reads its `connection`.
        if (connection := getattr(cursor, name, None)) is not None:
            # mysql-connector's cursors hold a proxy, which cannot be a key.
            return connection.close.__self__ if type(connection) is ProxyType else connection
    return cursor


def may_move(sql: str) -> bool:
    return _may_move(sql[:MAX_STATEMENT_CHARS])


@lru_cache(maxsize=64)
def _may_move(sql: str) -> bool:
    return _MAY_MOVE.search(f";{sql.lower()}") is not None


def follow(connection: Any, opened: Place, sql: str, failed: bool) -> Place:
    """Takes in the moves of `sql`, which has run, and gives the place of its last other statement."""
    moves = connection is not None and may_move(sql)
    if connection in _sessions:  # `get` needs a weak reference.
        session = _sessions[connection]
        session.opened = opened
    elif moves:
        session = _Session(opened)
        with suppress(TypeError):
            _sessions[connection] = session
    else:
        return opened
    worked = session.moved
    for statement in _statements(sql[:MAX_STATEMENT_CHARS]) if moves else ():
        if failed:
            if session.transaction and control_in(statement) == "commit":
                session.run("ROLLBACK", connection)
        elif not session.run(statement, connection):
            worked = session.moved
    if session.transaction:
        session.transaction.has_failure |= failed
        if not session.transaction.is_open(connection):
            session.transaction = None
    return worked or opened


def follow_control(connection: Any, sql: str, failed: bool) -> None:
    """For a driver's own way of ending a transaction, which matters only to a session that has moved."""
    if connection in _sessions:
        follow(connection, _sessions[connection].opened, sql, failed)


def _statements(sql: str) -> Iterator[str]:
    tokens = (" " if token["comment"] else "\0" if token[0] == ";" else token[0] for token in re.finditer(_TOKEN, sql))
    return filter(None, map(str.strip, "".join(tokens).split("\0")))


def _place_after(statement: str, place: Place, opened: Place, connection: Any) -> Place | None:
    dialect, database, _ = place
    if re.fullmatch(_RESET, statement):
        return opened
    if re.match(_SET_CONFIG, statement):
        return dialect, database, None
    if use := re.fullmatch(_USE, statement):
        word, first, second = use.groups("")
        is_schema = word.lower() != "catalog" if dialect in _USE_NAMES_SCHEMA else word.lower() == "schema"
    elif setting := re.fullmatch(_SET, statement):
        path = re.match(_FIRST_ON_PATH, setting[2])
        # A bound value is not seen, and `SET LOCAL` does nothing outside a transaction.
        if not path or setting[1]:
            return dialect, database, None
        (first, second), is_schema = path.groups(""), True
    else:
        return None
    first, second = (name.strip('"`[]') for name in (first, second))
    if dialect == "duckdb" and not second:
        is_schema = not _is_attached(connection, first)
    if is_schema and not second:
        return dialect, database, first
    return dialect, first, second or ("default" if dialect == "databricks" else opened[2])


def _is_attached(connection: Any, name: str) -> bool:
    """DuckDB takes a database's name or a schema's. A second cursor leaves the first one's result alone."""
    with closing(connection.cursor()) as cursor:
        names = cursor.execute("SELECT lower(database_name) FROM duckdb_databases()").fetchall()
    return (name.lower(),) in names
