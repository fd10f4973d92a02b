"""In Postgres and its kin, a rollback undoes `SET search_path` too."""

from __future__ import annotations

import re
from typing import Any

from .log import Place

DIALECTS = ("postgres", "redshift", "cockroachdb")

_CONTROL = r"""(?ix)
    (?: (?P<begin> begin | start\s+transaction) | (?P<commit> commit | end | prepare\s+transaction)
      | (?P<back> rollback (?:\s+work|\s+transaction)? \s+ to) | (?P<rollback> rollback | abort)
      | (?P<save> savepoint) | (?P<release> release) ) \b"""
# libpq's numbers for a transaction that is open, and for one that has failed.
_OPEN = (2, 3)


class Transaction:
    """Is followed from `BEGIN` or from its first move. A place is None while the session has not moved."""

    def __init__(self, start: Place | None) -> None:
        self._start = start
        self._savepoints: list[tuple[str, Place | None]] = []
        self._is_begun = self.has_failure = False

    def control(self, kind: str, statement: str, place: Place | None) -> Place | None:
        """The place after a statement of one of the kinds that `control_in` gives."""
        name = statement.split()[-1].strip('"').lower()
        # A savepoint that is not listed is older than all that are, and than the first move.
        at = max((at for at, (other, _) in enumerate(self._savepoints) if other == name), default=-1)
        self._is_begun |= kind == "begin"
        if kind == "save":
            self._savepoints.append((name, place))
        elif kind == "release":
            del self._savepoints[max(at, 0) :]
        elif kind == "back":
            del self._savepoints[at + 1 :]
            self.has_failure = False
            return self._savepoints[-1][1] if self._savepoints else self._start
        elif kind == "rollback":
            return self._start
        elif kind == "commit" and self.has_failure and place and place != self._start:
            # The server has rolled back instead, if the failure was its own and not the driver's.
            return place[0], place[1], None
        return place

    def is_open(self, connection: Any) -> bool:
        """Drivers begin transactions unseen. None of these asks the server."""
        if hasattr(connection, "is_in_transaction"):
            return bool(connection.is_in_transaction())
        status = getattr(getattr(connection, "info", None), "transaction_status", None)
        return self._is_begun or status in _OPEN or not getattr(connection, "autocommit", True)


def control_in(statement: str) -> str | None:
    """The kind of transaction control that a statement is, if any."""
    found = re.match(_CONTROL, statement)
    return found.lastgroup if found else None
