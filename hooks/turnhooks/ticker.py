"""Handing the loop work that is not urgent, without waking it.

Waking the loop's thread costs a turn more than its commit does. So while work keeps coming, the
loop looks for it at intervals instead.
"""

import asyncio
import collections
import contextvars
from collections.abc import Callable

from turnhooks import loop
from turnhooks.process import PerProcess

INTERVAL = 0.05
_IDLE_TICKS = 1200


class _Ticker:
    def __init__(self) -> None:
        self._waiting: collections.deque[Callable[[], object]] = collections.deque()
        self._ticks_left = 0
        self._timer: asyncio.TimerHandle | None = None

    def add(self, callback: Callable[[], object]) -> None:
        self._waiting.append(callback)
        if not self._ticks_left:
            self._ticks_left = _IDLE_TICKS
            contextvars.Context().run(loop.call_soon, self._arm)

    def _arm(self) -> None:
        self._timer = self._timer or asyncio.get_running_loop().call_later(INTERVAL, self._tick)

    def _tick(self) -> None:
        # Counted down before looking, so that `add` sees a stop or its callback is seen.
        self._timer, self._ticks_left = None, max(0, self._ticks_left - 1)
        while self._waiting:
            self._ticks_left = _IDLE_TICKS
            asyncio.get_running_loop().call_soon(self._waiting.popleft())
        if self._ticks_left:
            self._arm()


_ticker = PerProcess(_Ticker)


def call_shortly(callback: Callable[[], object]) -> None:
    """Run a callback on the loop within `INTERVAL`, in none of the caller's context."""
    _ticker.get().add(callback)
