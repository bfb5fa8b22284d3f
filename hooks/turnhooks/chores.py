"""Short background work that can be waited for, or called off."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from turnhooks import loop
from turnhooks.process import PerProcess

T = TypeVar("T")


class Chores:
    def __init__(self) -> None:
        self._running: PerProcess[set[Future[Any]]] = PerProcess(set)

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        running, future = self._running.get(), loop.submit(work)
        running.add(future)
        future.add_done_callback(running.discard)
        return future

    def cancel(self) -> None:
        for future in list(self._running.get()):
            future.cancel()

    async def finish(self, timeout: float | None = None) -> None:
        if running := list(self._running.get()):
            await asyncio.wait(map(asyncio.wrap_future, running), timeout=timeout)
