"""sqlite3, whose C types are swapped for subclasses when a connection opens."""

from __future__ import annotations

import os
import sys
from typing import Any

from .._imports import rebind
from .hooks import GUARD, Driver, extends, lookalike, noting_connection, noting_cursor
from .wrapping import Function, wrapping

_METHODS = ("execute", "executemany", "executescript")
_FACTORY_POSITION = 5
# Timing each `fetchone` would cost more than the fetch.
_DRIVER = Driver(
    "sqlite3", lambda cursor: ("sqlite", cursor.connection._dagspan_database, None), fetches=("fetchall", "fetchmany")
)


def hook_sqlite(sqlite3: Any) -> None:
    connect, c_connection, c_cursor = sqlite3.connect, sqlite3.Connection, sqlite3.Cursor

    usual_cursor = noting_cursor(c_cursor, _METHODS, _DRIVER)

    @wrapping(c_connection.cursor)
    def cursor(self: Any, factory: Any = c_cursor) -> Any:
        if factory is c_cursor:
            return c_connection.cursor(self, usual_cursor)
        with GUARD:
            if extends(factory, c_cursor):
                factory = noting_cursor(factory, _METHODS, _DRIVER)
        return c_connection.cursor(self, factory)

    def shortcut(name: str) -> Function:
        return wrapping(getattr(c_connection, name))(lambda self, *args: getattr(cursor(self), name)(*args))

    # From Python 3.11 a connection's shortcuts no longer go through its `cursor` method.
    shortcuts = {name: shortcut(name) for name in _METHODS} if sys.version_info >= (3, 11) else {}
    ours = lookalike(c_connection, cursor=cursor, _dagspan_database=None, **shortcuts)

    def with_ours(factory: Any) -> Any:
        return noting_connection(factory, ours) if extends(factory, c_connection) else factory

    @wrapping(connect)
    def noting_connect(*args: Any, **kwargs: Any) -> Any:
        with GUARD:
            if len(args) > _FACTORY_POSITION:
                args = tuple(with_ours(arg) if at == _FACTORY_POSITION else arg for at, arg in enumerate(args))
            else:
                kwargs["factory"] = with_ours(kwargs.get("factory", c_connection))
        connection = connect(*args, **kwargs)
        with GUARD:
            if hasattr(connection, "_dagspan_database"):
                connection._dagspan_database = os.fsdecode(args[0] if args else kwargs["database"]) or None
        return connection

    rebind("connect", connect, noting_connect)
