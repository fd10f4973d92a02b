"""pyodbc, whose C types can be neither subclassed, assigned to nor weakly referred to."""

from __future__ import annotations

import gc
import re
from typing import Any

from .._imports import rebind
from .hooks import DIALECT_NAMES, ENDINGS, GUARD, Driver, controlling, noting
from .sessions import connection_of
from .wrapping import Function, wrapping

_SETTING = re.compile(r"([^=;]*)(?:=\s*(?:\{((?:[^}]|\}\})*)\}?|([^;]*)))?")


class _Session:
    def __init__(self, system: str, database: str | None) -> None:
        self.place = DIALECT_NAMES.get(system, system), database, None
        self.autocommit = True


# By the connection's address. A connection that is given a dead one's address takes over its entry.
_sessions: dict[int, _Session] = {}


def session_of(source: Any, *_: Any) -> _Session:
    """Stands for the connection of a cursor, or for a connection."""
    connection = connection_of(source)
    session = _sessions.get(id(connection)) or _Session("other_sql", None)
    session.autocommit = getattr(connection, "closed", True) or connection.autocommit
    return session


def _on_leaving(source: Any, raised: Any, *_: Any) -> str:
    """A cursor's `with` commits too, but does not roll back."""
    if session_of(source).autocommit:
        return ""
    return "COMMIT" if raised is None else "ROLLBACK" if connection_of(source) is source else ""


def _database_in(text: str = "", *_: Any, **keywords: Any) -> str | None:
    """Some drivers would run a query if they were asked."""
    written = ((name, braced.replace("}}", "}") or bare.strip()) for name, braced, bare in _SETTING.findall(text))
    settings = (*written, *keywords.items())
    return next((str(value) for name, value in settings if name.strip().lower() == "database"), None)


def hook_pyodbc(pyodbc: Any) -> None:
    import ctypes

    connect, announce_change = pyodbc.connect, ctypes.pythonapi.PyType_Modified
    driver = Driver("pyodbc", lambda source: session_of(source).place, connection=session_of)

    # Stand-ins for connections and cursors would show in every identity and type, so the types' own tables change.
    controls: dict[str, str | Function] = {**ENDINGS, "__exit__": _on_leaving}
    for owner in (pyodbc.Connection, pyodbc.Cursor):
        [members] = gc.get_referents(vars(owner))
        members.update({name: noting(members[name], driver) for name in ("execute", "executemany") if name in members})
        members.update({name: controlling(members[name], sql, session_of) for name, sql in controls.items()})
        announce_change(ctypes.py_object(owner))

    @wrapping(connect)
    def noting_connect(*args: Any, **kwargs: Any) -> Any:
        connection = connect(*args, **kwargs)
        with GUARD:
            _sessions.pop(id(connection), None)
            system = connection.getinfo(pyodbc.SQL_DBMS_NAME).lower()
            _sessions[id(connection)] = _Session(system, _database_in(*args, **kwargs))
        return connection

    rebind("connect", connect, noting_connect)
