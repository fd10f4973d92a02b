"""The CPU time and memory that one attempt of a step took, with its child processes."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ._guard import Guard
from ._running import RunningStep

COST_LABEL = "dagspan/cost"

_GUARD = Guard("dagspan could not measure a step")
# By process id, since a fork starts afresh. None once a process has run a second step.
_only_step: dict[int, str | None] = {}


@contextmanager
def measuring(step: RunningStep, *, is_here: bool) -> Iterator[dict[str, float]]:
    """Gives the figures, which are filled in at the end. Those that would be partly another step's are left out."""
    pid, before = os.getpid(), None
    _only_step[pid] = step.span_id if _only_step.get(pid, step.span_id) == step.span_id else None
    with _GUARD:
        before = _usage(with_peak=False) if is_here else None
    cost: dict[str, float] = {}
    yield cost
    with _GUARD:
        if before and not step.has_company and (after := _usage(with_peak=bool(_only_step[pid]))):
            # A child that is orphaned takes its time out of the total.
            if after[0] >= before[0]:
                cost["cpu_seconds"] = round(after[0] - before[0], 3)
            # A process's peak never falls, and it keeps what earlier steps left.
            if _only_step[pid]:
                cost["peak_memory_bytes"] = after[1]


def _usage(*, with_peak: bool) -> tuple[float, int] | None:
    """The CPU seconds of this process and its descendants so far, and the peak bytes of the largest of them."""
    if sys.platform == "win32":
        return None
    from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage

    own, ended = getrusage(RUSAGE_SELF), getrusage(RUSAGE_CHILDREN)
    unit = 1 if sys.platform == "darwin" else 1024
    seconds = own.ru_utime + own.ru_stime + ended.ru_utime + ended.ru_stime
    descendants = list(_descendants("self")) if _may_have_children() else []
    for pid in descendants:
        ticks = _read(f"/proc/{pid}/stat").rpartition(")")[2].split()[11:15]
        seconds += sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    if not with_peak:
        return seconds, 0
    # On Linux, `ru_maxrss` starts at the size of the process that launched this one.
    return seconds, max(_peak_of("self") or own.ru_maxrss * unit, ended.ru_maxrss * unit, *map(_peak_of, descendants))


def _may_have_children() -> bool:
    """Asking costs far less than reading /proc. It neither waits for a child nor takes its exit status."""
    if sys.platform == "linux":
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except OSError as error:
            return not isinstance(error, ChildProcessError)
    return True


def _descendants(pid: str) -> Iterator[str]:
    """`getrusage` knows only of children that were waited for, and a pool of workers can outlive the step."""
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except OSError:
        return
    for thread in threads:
        for child in _read(f"/proc/{pid}/task/{thread}/children").split():
            yield child
            yield from _descendants(child)


def _peak_of(pid: str) -> int:
    found = re.search(r"^VmHWM:\s*(\d+) kB", _read(f"/proc/{pid}/status"), re.MULTILINE)
    return int(found[1]) * 1024 if found else 0


def _read(path: str) -> str:
    """Empty where there is no /proc, or the process has just ended."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode("latin-1")
    except OSError:
        return ""
