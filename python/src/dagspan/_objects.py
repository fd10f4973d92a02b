"""Reads live objects and frames as plain data, within bounds, and without running any of their code."""

from __future__ import annotations

import logging
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from inspect import CO_OPTIMIZED
from itertools import dropwhile, islice, takewhile
from traceback import walk_stack, walk_tb
from types import FrameType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

MAX_VALUES = 3000
MAX_CHARS = 200_000
MAX_TEXT_CHARS = 16_000
MAX_FIELDS = 500
MAX_ITEMS = 20
MAX_DEPTH = 8
MAX_ERRORS = 10
MAX_FRAMES = 100
MAX_CALLERS = 8

# These lead to the whole process, and so do Dagster's own objects.
_CLOSED = (type, ModuleType, FrameType, logging.Logger, logging.Handler)
_FRAMEWORK = ("dagster", "dagster_shared", "dagspan")
_GO_BETWEENS = ("logging", "contextlib", "sqlalchemy", "pandas", "convalesce_emit")
_PYTHONS_OWN_DICT = "dictionary for instance variables"
_ancestors = type.__dict__["__mro__"].__get__
_namespace = type.__dict__["__dict__"].__get__


def plain(roots: Iterable[Any]) -> list[Any]:
    """Maps, lists, texts and whole numbers. Breadth first, so that what the bounds leave out is what lies deepest."""
    result: list[Any] = []
    queue: deque[tuple[Any, Any, Any, int]] = deque((result, None, root, 0) for root in roots)
    seen: dict[int, Any] = {}
    values, chars = MAX_VALUES, MAX_CHARS
    while queue:
        parent, name, value, depth = queue.popleft()
        read: Any = _scalar(value)
        if isinstance(read, str):
            if len(read) > min(chars, MAX_TEXT_CHARS):
                continue
            chars -= len(read)
        elif read is None:
            if id(value) in seen or depth > MAX_DEPTH or values <= 0:
                continue
            seen[id(value)] = value
            if not (members := _members(value)[:values]):
                continue
            values -= len(members)
            read = [] if members[0][0] is None else {}
            queue.extend((read, key, member, depth + 1) for key, member in members)
        if name is None:
            parent.append(read)
        else:
            parent[name] = read
    return result


def variables_at(error: BaseException) -> list[Any]:
    """The error and its causes, and the variables of the frames that they passed, the outermost first."""
    errors = [error]
    for one in errors:
        for link in (BaseException.__cause__, BaseException.__context__):
            linked = link.__get__(one)  # type: ignore[union-attr]
            if linked is not None and len(errors) < MAX_ERRORS and all(linked is not other for other in errors):
                errors.append(linked)
    traces = (BaseException.__traceback__.__get__(one) for one in errors)  # type: ignore[union-attr]
    frames = dict.fromkeys(frame for trace in traces for frame, _ in walk_tb(trace) if not _is_ours(frame.f_globals))
    return [*map(_variables, islice(frames, MAX_FRAMES)), *errors]


def variables_in(text: str) -> Iterator[tuple[str, str]]:
    """The running code's variables, and their members, whose values are a part of the text."""
    frames = (frame for frame, _ in walk_stack(sys._getframe()) if _package_of(frame.f_globals) not in _GO_BETWEENS)
    # From the code that made the call, up to where Dagster called that.
    callers = dropwhile(lambda frame: _is_ours(frame.f_globals), frames)
    for frame in islice(takewhile(lambda frame: not _is_ours(frame.f_globals), callers), MAX_CALLERS):
        for variable, held in _variables(frame).items():
            for name, member in [(None, held), *_members(held)[:MAX_ITEMS]]:
                if type(member) is str and member and member in text:
                    yield name or variable, member


def _variables(frame: FrameType) -> dict[str, Any]:
    code = frame.f_code
    used = {name: frame.f_globals[name] for name in code.co_names if name in frame.f_globals}
    if not code.co_flags & CO_OPTIMIZED:
        return used
    snapshot = frame.f_locals
    used.update(snapshot)
    # Before Python 3.13 the frame keeps this snapshot, and with it whatever a function that goes on lets go of later.
    # Three references are the frame's, ours and the call's: a fourth is that of a `locals()` in the function.
    if type(snapshot) is dict and frame.f_trace is None and sys.getrefcount(snapshot) <= 3:
        for name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
            snapshot.pop(name, None)
    return used


def _is_ours(namespace: Mapping[str, Any], key: str = "__name__") -> bool:
    return _package_of(namespace, key) in _FRAMEWORK


def _package_of(namespace: Mapping[str, Any], key: str = "__name__") -> str:
    module = namespace.get(key)
    return module.partition(".")[0] if type(module) is str else ""


def _scalar(value: Any) -> str | int | None:
    # `isinstance` would ask the object for its `__class__`.
    kind = type(value)
    if kind is str or (kind is int and value.bit_length() < 64):
        return value  # type: ignore[no-any-return]
    if kind is bytes and len(value) <= MAX_TEXT_CHARS:
        return str(value, errors="replace")
    # Dagster's `EnvVar` is a text too, but holds a name.
    return str.__str__(value) if issubclass(kind, str) and not _is_ours(_namespace(kind), "__module__") else None


def _members(value: Any) -> list[tuple[str | None, Any]]:
    """All with names, or all without."""
    kind = type(value)
    if issubclass(kind, dict):
        return _named(value)
    if issubclass(kind, _CLOSED) or _is_ours(_namespace(kind), "__module__"):
        return []
    for sequence in (list, tuple):
        if issubclass(kind, sequence):
            items = list(islice(sequence.__iter__(value), MAX_ITEMS))
            names = next((_namespace(one)["_fields"] for one in _ancestors(kind) if "_fields" in _namespace(one)), None)
            is_named = type(names) is tuple and all(type(name) is str for name in names)
            return list(zip(names if is_named else [None] * len(items), items))  # type: ignore[arg-type]
    return list(islice(_attributes(value), MAX_FIELDS))


def _named(mapping: Any) -> list[tuple[str | None, Any]]:
    return [(name, item) for name, item in list(islice(dict.items(mapping), MAX_FIELDS)) if type(name) is str]


def _attributes(value: Any) -> Iterator[tuple[str | None, Any]]:
    for owner in _ancestors(type(value)):
        namespace = _namespace(owner)
        for name, slot in list(namespace.items()) if "__slots__" in namespace else ():
            if type(slot) is MemberDescriptorType and slot.__objclass__ is owner:
                try:
                    yield name, slot.__get__(value)
                except AttributeError:
                    continue  # Not set.
        # A proxy has a `__dict__` of its own making, which loads what it stands for.
        slot = namespace.get("__dict__")
        is_pythons = type(slot) is GetSetDescriptorType and (slot.__doc__ or "").startswith(_PYTHONS_OWN_DICT)
        is_stored = is_pythons or type(slot) is MemberDescriptorType or owner is BaseException
        if is_stored and slot.__objclass__ is owner:
            yield from _named(slot.__get__(value))
