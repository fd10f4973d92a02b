"""SQLAlchemy, hooked at its dialects: event listeners would put every engine, Dagster's too, on a slower path."""

from __future__ import annotations

from functools import cache, wraps
from typing import Any
from weakref import WeakKeyDictionary

from .hooks import DIALECT_NAMES, ENDINGS, GUARD, Driver, controlling, hook_class
from .log import Place
from .pyodbc import session_of
from .sessions import connection_of
from .transactions import DIALECTS

_METHODS = ("do_execute", "do_executemany", "do_execute_no_params")

_places: WeakKeyDictionary[Any, Place] = WeakKeyDictionary()


def _place(dialect: Any) -> Place:
    return _places.get(dialect) or (DIALECT_NAMES.get(dialect.name, dialect.name), None, None)


def _text(dialect: Any, sql: str) -> str:
    # These hand each statement to a hooked driver on another thread, where it is noted. Empty text is left out.
    return "" if dialect.driver in ("aiosqlite", "aioodbc") else sql


def _connection(dialect: Any, cursor: Any, *_: Any) -> Any:
    return session_of(cursor) if dialect.driver == "pyodbc" else connection_of(cursor)


_DRIVER = Driver("sqlalchemy", _place, _text, sql_position=2, connection=_connection)


@cache
def _hook_endings(dialect: type) -> None:
    """The driver below may have no hooks of its own."""
    for verb, sql in ENDINGS.items():
        end = getattr(dialect, f"do_{verb}")
        setattr(dialect, f"do_{verb}", controlling(end, sql, lambda _, held: getattr(held, "driver_connection", held)))


def hook_sqlalchemy(base: Any) -> None:
    connect = base.Connection.__init__

    # Dialects are loaded on demand, so each is hooked when an engine first connects with it.
    @wraps(connect)
    def hooking_connect(self: Any, *args: Any, **kwargs: Any) -> None:
        connect(self, *args, **kwargs)
        with GUARD:
            if self.dialect not in _places:
                for member in type(self.dialect).__mro__:
                    hook_class(member, _METHODS, _DRIVER)
                name = _place(self.dialect)[0]
                if name in DIALECTS:
                    _hook_endings(self.dialect.__class__)
                _places[self.dialect] = name, self.engine.url.database, None

    base.Connection.__init__ = hooking_connect
