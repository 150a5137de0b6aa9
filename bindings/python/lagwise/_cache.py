"""Recent plans, so that repeating a call does not repeat its planning."""

import operator
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

from ._errors import ArgumentError

Plan = TypeVar("Plan")

# What any plan may hold besides its tables.
_OVERHEAD_BYTES = 64 << 10


class CacheInfo(NamedTuple):
    plans: int
    bytes: int
    limit: int


class _Cache:
    def __init__(self) -> None:
        self.limit = 128 << 20
        self.lock = threading.Lock()
        self.entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self.bytes = 0
        self._inherited: list[object] = []

    def shrink_to(self, size: int) -> None:
        while self.bytes > size:
            self.bytes -= self.entries.popitem(last=False)[1][1]

    def restart_in_child(self) -> None:
        # Another thread may have been inside a plan, and a GPU's cannot even be freed here.
        self._inherited.append(self.entries)
        self.lock, self.entries, self.bytes = threading.Lock(), OrderedDict(), 0


_cache = _Cache()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_cache.restart_in_child)


def cached(key: Hashable, table_bytes: int, build: Callable[[], Plan]) -> Plan:
    with _cache.lock:
        if entry := _cache.entries.get(key):
            _cache.entries.move_to_end(key)
            found: Plan = entry[0]
            return found
    plan = build()
    size = table_bytes + _OVERHEAD_BYTES
    with _cache.lock:
        if size <= _cache.limit and key not in _cache.entries:
            _cache.shrink_to(_cache.limit - size)
            _cache.entries[key] = plan, size
            _cache.bytes += size
    return plan


def cache_info() -> CacheInfo:
    """The number of cached plans, a generous estimate of their bytes, and the limit on that."""
    with _cache.lock:
        return CacheInfo(len(_cache.entries), _cache.bytes, _cache.limit)


def set_cache_limit(limit: int) -> None:
    """Sets the most bytes of cached plans, at first 128 MiB. 0 turns the cache off."""
    if operator.index(limit) < 0:
        raise ArgumentError(f"expected a limit of 0 bytes or more, but got {limit}")
    with _cache.lock:
        _cache.limit = limit
        _cache.shrink_to(limit)


def clear_cache() -> None:
    """Frees the cached plans. One that an object still uses lives as long as that."""
    with _cache.lock:
        _cache.shrink_to(0)
