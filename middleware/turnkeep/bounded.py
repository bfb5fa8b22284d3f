"""A dictionary that forgets its oldest entries."""

import contextlib
from collections import OrderedDict
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Bounded(OrderedDict[K, V]):
    """Takes no lock, so it is safe across fork. Threads that race may drop an entry early."""

    def __init__(self, capacity: int) -> None:
        super().__init__()
        self._capacity = capacity

    def put(self, key: K, value: V) -> None:
        self[key] = value
        with contextlib.suppress(KeyError):
            self.move_to_end(key)
            if len(self) > self._capacity:
                self.popitem(last=False)
