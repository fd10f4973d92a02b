"""Makes a wrapper pass for the function that it wraps."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, wraps
from types import FunctionType
from typing import Any

Function = Callable[..., Any]


def wrapping(original: Function) -> Callable[[Function], Function]:
    """`functools.wraps`, but also for C functions, which bind, copy and pickle in ways of their own."""

    def decorate(wrapper: Function) -> Function:
        if type(original) is FunctionType:
            return wraps(original)(wrapper)
        proxy = _Proxy(wrapper)
        proxy.__wrapped__ = original
        return proxy

    return decorate


class _Proxy(partial):  # type: ignore[type-arg]
    # A partial, because calling one adds no frame between the wrapper and its caller.

    __wrapped__: Any
    __class__ = property(lambda self: self.__wrapped__.__class__)
    __doc__ = property(lambda self: self.__wrapped__.__doc__)
    __module__ = property(lambda self: self.__wrapped__.__module__)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None or self.args or (bind := getattr(self.__wrapped__, "__get__", None)) is None:
            return self
        bound = _Proxy(self.func, instance)
        bound.__wrapped__ = bind(instance, owner or type(instance))
        return bound

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __eq__(self, other: object) -> bool:
        return bool(self.__wrapped__ == (other.__wrapped__ if type(other) is _Proxy else other))

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.__wrapped__.__reduce_ex__(protocol)

    def __copy__(self) -> _Proxy:
        return self

    def __deepcopy__(self, _: object) -> _Proxy:
        return self
