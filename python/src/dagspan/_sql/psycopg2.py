"""psycopg2, whose C types are swapped for subclasses when a connection opens."""

from __future__ import annotations

import re
from typing import Any

from .._imports import rebind
from .hooks import (
    ENDINGS,
    GUARD,
    Driver,
    controlling,
    extends,
    lookalike,
    noting,
    noting_connection,
    noting_cursor,
    plain_text,
)
from .log import Place
from .wrapping import wrapping

_METHODS = ("execute", "executemany", "copy_expert")
_CONTROLS = {**ENDINGS, "tpc_commit": "COMMIT", "tpc_rollback": "ROLLBACK", "reset": "ROLLBACK; RESET ALL"}
_LITERAL = re.compile(r"(?:'[^']*(?:'|\Z))+|\b\d[\d.]*")


def _text(cursor: Any, sql: Any) -> str:
    if isinstance(sql, bytes):
        # Bytes come from `mogrify`, which has filled the values in.
        return _LITERAL.sub("?", plain_text(cursor, sql))
    return plain_text(cursor, sql)


def postgres_place(cursor: Any) -> Place:
    return "postgres", cursor.connection.info.dbname, None


_DRIVER = Driver("psycopg2", postgres_place, _text)


def hook_psycopg2(psycopg2: Any) -> None:
    connect, c_connection, c_cursor = psycopg2._connect, psycopg2.extensions.connection, psycopg2.extensions.cursor

    @wrapping(c_connection.cursor)
    def cursor(self: Any, name: Any = None, cursor_factory: Any = None, *args: Any, **kwargs: Any) -> Any:
        factory = cursor_factory or self.cursor_factory or c_cursor
        with GUARD:
            if extends(factory, c_cursor):
                factory = noting_cursor(factory, _METHODS, _DRIVER)
        return c_connection.cursor(self, name, factory, *args, **kwargs)

    controls = {name: controlling(getattr(c_connection, name), sql) for name, sql in _CONTROLS.items()}
    ours = lookalike(c_connection, cursor=cursor, **controls)

    def noting_connect(dsn: Any, connection_factory: Any = None, **kwargs: Any) -> Any:
        factory = connection_factory or c_connection
        with GUARD:
            if extends(factory, c_connection):
                factory = noting_connection(factory, ours)
        return connect(dsn, connection_factory=factory, **kwargs)

    # `connect` looks this up on every call, so copies of `connect` that were imported earlier are hooked too.
    psycopg2._connect = noting_connect


def hook_psycopg2_extras(extras: Any) -> None:
    """These two fill in the values themselves, so their template is what is noted."""
    for name in ("execute_batch", "execute_values"):
        function = getattr(extras, name)
        rebind(name, function, noting(function, _DRIVER))
