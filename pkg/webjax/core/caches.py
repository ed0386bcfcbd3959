"""Bounded caches that `clear_caches` can reach."""

import functools
import weakref
from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_clearable: weakref.WeakSet[Any] = weakref.WeakSet()


class Cache(dict[Any, Any]):
    """A dict that forgets its older half when full. Reading costs no more than a plain dict's."""

    __slots__ = ("__weakref__", "limit")
    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__

    def __init__(self, limit: int = 2048) -> None:
        self.limit = limit
        _clearable.add(self)

    def store(self, key: Any, value: Any) -> Any:
        if len(self) >= self.limit:
            for old in list(self)[: (self.limit + 1) // 2]:
                self.pop(old, None)
        self[key] = value
        return value


def memoize(function: F) -> F:
    """Remembers the results of a pure function of hashable arguments."""
    return cast(F, functools.lru_cache(maxsize=8192)(function))


def clear_caches() -> None:
    """Forgets every traced and compiled function."""
    for cache in list(_clearable):
        cache.clear()
