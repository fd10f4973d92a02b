"""The statements of one attempt of a step."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Optional

from .chatter import is_chatter

MAX_STATEMENTS = 500
MAX_STATEMENT_CHARS = 20_000
MAX_TOTAL_CHARS = 500_000
# Text is masked before it is cut, since half a secret no longer looks like one. This much more is kept until then.
_MARGIN_CHARS = 10_000

Place = tuple[str, Optional[str], Optional[str]]
"""Dialect, database and schema."""

Call = tuple[str, Place, str, float]
"""The text, its place, the library and the start. Not a named tuple, which takes ten times as long to make."""


class StatementLog:
    def __init__(self, on_new: Callable[[str], None]) -> None:
        """`on_new` is given each text that is kept, while the code that ran it is still on the stack."""
        self._on_new = on_new
        self.thread = threading.get_ident()
        self.unreadable = 0
        self._dropped = 0
        self._chars = 0
        self._entries: dict[tuple[str, Place], dict[str, Any]] = {}
        # Re-entrant, because a finaliser or a signal handler can run SQL at any point.
        self._lock = threading.RLock()

    def add(self, call: Call, seconds: float, failed: bool, is_fetch: bool = False) -> None:
        """A fetch goes on with a call that has been counted."""
        sql, place, via, started_at = call
        key = (sql[: MAX_STATEMENT_CHARS + _MARGIN_CHARS], place)
        with self._lock:
            entry = self._entries.get(key)
            if entry is not None:
                entry["count"] += not is_fetch
                entry["duration_seconds"] += seconds
                entry["failed"] |= failed
            elif is_chatter(key[0]):
                return
            elif self._is_full(key[0]) and not failed:
                self._dropped += not is_fetch
            else:
                while self._is_full(key[0]):
                    self._drop_latest()
                self._dropped -= is_fetch
                self._chars += len(key[0])
                self._entries[key] = {
                    "via": via,
                    "count": 1,
                    "started_at": started_at,
                    "duration_seconds": seconds,
                    "failed": failed,
                }
                self._on_new(key[0])

    def _is_full(self, sql: str) -> bool:
        return len(self._entries) >= MAX_STATEMENTS or self._chars + len(sql) > MAX_TOTAL_CHARS

    def _drop_latest(self) -> None:
        """Makes room for a statement that failed, at the cost of one that passed if there is any."""
        key = min(reversed(self._entries), key=lambda key: self._entries[key]["failed"])
        self._chars -= len(key[0])
        self._dropped += self._entries.pop(key)["count"]

    def summary(self, mask: Callable[[str, str], str]) -> dict[str, Any] | None:
        """The `sql` part of a note. `mask` is given each text and its path."""
        with self._lock:
            entries = list(self._entries.items())
        statements = []
        for index, ((sql, (dialect, database, schema)), entry) in enumerate(entries):
            path = f"sql.statements[{index}]"
            text = mask(sql, f"{path}.statement")
            if len(sql) == MAX_STATEMENT_CHARS + _MARGIN_CHARS:
                text = text[:-_MARGIN_CHARS]
            statements.append(
                {
                    "statement": text[:MAX_STATEMENT_CHARS],
                    "dialect": dialect,
                    "database": database and mask(database, f"{path}.database"),
                    "schema": schema and mask(schema, f"{path}.schema"),
                    **entry,
                    **({"truncated": True} if len(sql) > MAX_STATEMENT_CHARS else {}),
                }
            )
        if not statements and not self.unreadable:
            return None
        return {"statements": statements, "dropped": self._dropped, "failures": self.unreadable}


_open: list[StatementLog] = []
if hasattr(os, "register_at_fork"):
    # A forked child cannot add to its parent's note, and might inherit a log's lock while it is held.
    os.register_at_fork(after_in_child=_open.clear)


@contextmanager
def recording(on_new: Callable[[str], None]) -> Iterator[StatementLog]:
    log = StatementLog(on_new)
    _open.append(log)
    try:
        yield log
    finally:
        with suppress(ValueError):
            _open.remove(log)


def current_log() -> StatementLog | None:
    """The log of the step on this thread. Other threads get it too, unless several threads are running steps."""
    logs = _open[:]
    if len(logs) <= 1:
        return logs[0] if logs else None
    own = [log for log in logs if log.thread == threading.get_ident()]
    if own:
        return own[-1]
    return logs[-1] if len({log.thread for log in logs}) == 1 else None
