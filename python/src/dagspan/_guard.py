"""Keeps the companion's faults from its host. Whatever enters an import, a step, a driver call or a tick uses this."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Generator
from contextlib import ContextDecorator, suppress
from traceback import walk_tb
from typing import Any, Optional

Observer = Generator[None, Optional[type[BaseException]], None]
"""Yields once, while the host's code runs, and is then sent the type of what that code raised."""

_PACKAGE = os.path.dirname(__file__) + os.sep
_warned: set[str] = set()


class Fault(Exception):
    """Its message is all our own words, so it can be shown without masking."""


class Guard(ContextDecorator):
    """Ends a block or a function that raises, and warns once a process for each cause."""

    def __init__(self, consequence: str) -> None:
        self._consequence = consequence
        self.message = ""

    def __enter__(self) -> Guard:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if not isinstance(error, Exception):
            return False
        self.warn(error)
        return True

    def warn(self, error: Exception) -> None:
        cause = cause_of(error)
        self.message = message = f"{self._consequence}: {cause}."
        if cause not in _warned:
            _warned.add(cause)
            with suppress(Exception):  # The host's log handlers may raise too.
                logging.getLogger("dagspan").warning(message)


class Observed:
    """Runs an observer's two halves around the host's code, which stays outside the guard and so runs exactly once."""

    # Every SQL statement passes here, and a `try` costs nothing where a `with` costs two calls.
    __slots__ = ("_guard", "_is_waiting", "_observer")

    def __init__(self, guard: Guard, observe: Callable[..., Observer], *args: Any) -> None:
        self._guard, self._observer, self._is_waiting = guard, observe(*args), False

    def __enter__(self) -> None:
        try:
            self._is_waiting = next(self._observer, False) is None
        except Exception as error:
            self._guard.warn(error)

    def __exit__(self, kind: type[BaseException] | None, _: object, __: object) -> None:
        try:
            if self._is_waiting:
                self._observer.send(kind)
        except StopIteration:
            pass
        except Exception as error:
            self._guard.warn(error)


def cause_of(error: Exception) -> str:
    """Another error's text may hold a secret, and masking may be what failed, so only its type and place are given."""
    if isinstance(error, Fault):
        return str(error)
    places = [(frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__)]
    ours = [f" at dagspan/{file.removeprefix(_PACKAGE)}:{line}" for file, line in places if file.startswith(_PACKAGE)]
    return type(error).__name__ + "".join(ours[-1:])
