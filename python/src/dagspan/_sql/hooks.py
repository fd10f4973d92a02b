"""Wrappers that time a driver's call, and pass its arguments, result and errors through untouched."""

from __future__ import annotations

import inspect
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from .._guard import Guard, Observed, Observer
from .chatter import is_housekeeping
from .log import Call, Place, StatementLog, current_log
from .sessions import connection_of, follow, follow_control, may_move
from .wrapping import Function, wrapping

GUARD = Guard("dagspan could not note some SQL")
DIALECT_NAMES = {
    "postgresql": "postgres",
    "mariadb": "mysql",
    "microsoft sql server": "mssql",
    "clickhousedb": "clickhouse",
}

ENDINGS = {"commit": "COMMIT", "rollback": "ROLLBACK"}

_SQL_KEYWORDS = ("query", "operation", "sql", "statement", "command", "cmd", "db", "database")

# Set while a hooked call runs. The hooks below it see the same statement again, often with its values filled in.
_inside: ContextVar[bool] = ContextVar("dagspan_inside_sql", default=False)
_unfetched: WeakKeyDictionary[Any, tuple[StatementLog, Call]] = WeakKeyDictionary()


def plain_text(cursor: Any, sql: Any) -> str:
    if hasattr(sql, "as_string"):  # Composed with either psycopg's `sql` module.
        sql = sql.as_string(cursor)
    return sql.decode(errors="replace") if isinstance(sql, bytes) else str.__str__(sql)


class Driver(NamedTuple):
    """How to read a call. `place` and `text` are given its first argument, and must not talk to the server."""

    via: str
    place: Callable[[Any], Place]
    text: Callable[[Any, Any], str] = plain_text
    sql_position: int = 1
    #: Given all the arguments. None where the driver itself follows `USE`.
    connection: Callable[..., Any] = connection_of
    #: The methods in which a statement may still run, and fail.
    fetches: tuple[str, ...] = ()
    #: Given all the arguments, for a call in which none of them is the statement.
    statement: Function | None = None


def observe_call(
    driver: Driver, args: tuple[Any, ...], kwargs: Mapping[str, Any], covers: bool = True, results: Sequence[Any] = ()
) -> Observer:
    """Notes one call when it ends. With `covers`, calls made inside it are parts of it, and are not noted.

    `results` then holds what its rows are fetched from, if that is not its first argument.
    """
    if _inside.get() or is_housekeeping(sys._getframe(2)):
        return
    log, started_at, clock = current_log(), time.time(), time.perf_counter()
    _inside.set(covers)
    failed = (yield) not in (None, GeneratorExit)
    seconds = time.perf_counter() - clock
    try:
        via, place_of, text_of, at, session_of, fetches, statement = driver
        if statement:
            given = statement(*args, **kwargs)
        else:
            given = args[at] if len(args) > at else next(kwargs[key] for key in _SQL_KEYWORDS if key in kwargs)
        sql = text_of(args[0], given)
        # A resource chooses its database before the step starts.
        if log or may_move(sql):
            place = follow(session_of(*args), place_of(args[0]), sql, failed)
        if log:
            call = sql, place, via, started_at
            log.add(call, seconds, failed)
            if fetches and (source := (results or args)[0]) is not None:
                _unfetched[source] = log, call
    except Exception:
        if log:
            log.unreadable += 1
            if not failed:  # A call that the driver refused too was the caller's fault.
                raise
    finally:
        _inside.set(False)


def observe_fetch(source: Any, runs: bool = True, results: Sequence[Any] = ()) -> Observer:
    """Adds to the statement that `source` came from. A result of its own type, such as a filter, inherits that."""
    if _inside.get() or source not in _unfetched:
        return
    (log, call), clock = _unfetched[source], time.perf_counter()
    _inside.set(True)
    raised = yield
    _inside.set(False)
    if runs:
        log.add(call, time.perf_counter() - clock, raised is not None, is_fetch=True)
    if results and type(results[0]) is type(source):
        _unfetched[results[0]] = log, call


def observe_control(sql: str | Function, connection: Function, args: tuple[Any, ...]) -> Observer:
    """Each function is given the call's arguments. It is followed whoever makes it: a pool rolls back too."""
    failed = (yield) is not None
    follow_control(connection(*args), sql if isinstance(sql, str) else sql(*args), failed)


def controlling(function: Function, sql: str | Function, connection: Function = lambda given, *_: given) -> Function:
    """For a method that does what `sql` does to a transaction."""

    @wrapping(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        with Observed(GUARD, observe_control, sql, connection, args):
            return function(*args, **kwargs)

    return call


def noting_fetch(function: Function) -> Function:
    @wrapping(function)
    def call(cursor: Any, /, *args: Any, **kwargs: Any) -> Any:
        with Observed(GUARD, observe_fetch, cursor):
            return function(cursor, *args, **kwargs)

    return call


def noting(function: Function, driver: Driver) -> Function:
    @wrapping(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if _inside.get():
            return function(*args, **kwargs)
        with Observed(GUARD, observe_call, driver, args, kwargs):
            return function(*args, **kwargs)

    @wrapping(function)
    async def call_async(*args: Any, **kwargs: Any) -> Any:
        with Observed(GUARD, observe_call, driver, args, kwargs):
            return await function(*args, **kwargs)

    return call_async if inspect.iscoroutinefunction(function) else call


@cache
def hook_class(member: type, methods: tuple[str, ...], driver: Driver) -> None:
    """Hooks those of the methods that the class itself defines, once."""
    for name in methods:
        if inspect.isfunction(vars(member).get(name)):
            setattr(member, name, noting(vars(member)[name], driver))


def hook_family(base: Any, methods: tuple[str, ...], driver: Driver) -> None:
    hook_class(base, methods, driver)
    for child in base.__subclasses__():
        hook_family(child, methods, driver)


@cache
def noting_cursor(factory: type, methods: tuple[str, ...], driver: Driver) -> type:
    """C types cannot be patched, so their cursors come from a subclass."""
    fetches = {name: noting_fetch(getattr(factory, name)) for name in driver.fetches}
    return lookalike(factory, **fetches, **{name: noting(getattr(factory, name), driver) for name in methods})


@cache
def noting_connection(factory: type, ours: type) -> type:
    """Puts our connection class below the user's own, where it sees the cursor class that theirs chose."""
    return ours if issubclass(ours, factory) else lookalike(factory, ours)


def lookalike(*bases: type, **members: Any) -> type:
    """A subclass under its first base's name, since libraries such as Polars tell drivers apart by it."""
    base = bases[0]
    names = {"__module__": base.__module__, "__qualname__": base.__qualname__, "__doc__": base.__doc__}
    return type(base.__name__, bases, {**names, "__class__": base, **members})


def extends(factory: object, base: type) -> bool:
    return isinstance(factory, type) and issubclass(factory, base)
