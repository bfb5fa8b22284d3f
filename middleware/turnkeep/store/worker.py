"""Running background work.

What is left to do is read from the database, so a process may stop at any point, and the next one
carries on. Nothing here runs on a timer: use of the store wakes it.
"""

import asyncio
import contextvars
import time
from collections.abc import Awaitable, Callable

Report = Callable[[Exception], None]
Step = Callable[[Report], Awaitable[bool]]
"""Does a little work, and says whether it found any."""

LOOK_EVERY = 60.0
REST_AFTER_FAULT = 5.0


class Worker:
    """Repeats a step for as long as it finds work. Use it only on the library's loop."""

    def __init__(self, step: Step) -> None:
        self._step = step
        self._run: asyncio.Future[Exception | None] | None = None
        self._again = False
        self._awaited = 0
        self._look_at = self._resting_until = 0.0

    def wake(self, report: Report, has_work: bool) -> None:
        """Start if there is known to be work, or it is time to look for some."""
        now = time.monotonic()
        if (has_work or now >= self._look_at) and now >= self._resting_until:
            self._start(report)

    async def finish(self, report: Report) -> None:
        """Wait until no work is left, and raise what stopped it short."""
        self._awaited += 1
        try:
            run = self._start(report)
            await asyncio.wait([run])
        finally:
            self._awaited -= 1
        if not run.cancelled() and (fault := run.result()):
            raise fault

    async def stop(self) -> None:
        if self._run:
            self._run.cancel()
            await asyncio.wait([self._run])

    def _start(self, report: Report) -> "asyncio.Future[Exception | None]":
        self._again = True
        if not self._run or self._run.done():
            self._run = asyncio.create_task(self._work(report), context=contextvars.Context())
        return self._run

    async def _work(self, report: Report) -> Exception | None:
        try:
            while self._again:
                self._again = False
                self._look_at = time.monotonic() + LOOK_EVERY
                while await self._step(report):
                    pass
        except Exception as fault:
            self._look_at = self._resting_until = time.monotonic() + REST_AFTER_FAULT
            if not self._awaited:
                report(fault)
            return fault
        self._resting_until = 0.0
        return None
