"""State that a forked child must not share with its parent."""

import os
from collections.abc import Callable
from typing import Generic, TypeVar

from turnhooks.loop import keep_after_fork

T = TypeVar("T")


class PerProcess(Generic[T]):
    """A value made on first use, and made again in a forked child.

    Use it for connections, locks and anything tied to the loop. `make` should only construct:
    threads that race may each call it, and all get the first result.
    """

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._values: dict[int, T] = {}

    def get(self) -> T:
        pid = os.getpid()
        if pid not in self._values:
            for ancestor in [other for other in list(self._values) if other != pid]:
                keep_after_fork(self._values.pop(ancestor, None))
            return self._values.setdefault(pid, self._make())
        return self._values[pid]

    def peek(self) -> T | None:
        """This process's value, if it has made one."""
        return self._values.get(os.getpid())

    def pop(self) -> T | None:
        """Hand over this process's value for closing. The next `get` makes a new one."""
        return self._values.pop(os.getpid(), None)
