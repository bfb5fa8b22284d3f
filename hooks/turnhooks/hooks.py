"""A registered hook, run in the turn or from the queue."""

import inspect
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import anyio

from turnhooks import loop
from turnhooks.errors import Failure
from turnhooks.events import Event
from turnhooks.queue import Batch, Consumer, Job
from turnhooks.reporting import Origin
from turnhooks.steps import Await, Steps, result_of

DESTINATION_PREFIX = "hook:"


@dataclass(frozen=True)
class Hook:
    name: str
    function: Callable[[Event], Any]
    timeout: float | None

    def run(self, event: Event) -> Steps[None]:
        began = time.monotonic()
        try:
            if inspect.iscoroutinefunction(self.function) or self.timeout is None:
                result = self.function(event)
                if inspect.iscoroutine(result):
                    yield Await(result, self.timeout)
            else:
                # Only from another thread can a sync hook be left behind at its deadline.
                yield from result_of(self.run_on_loop(event), self.timeout)
        except TimeoutError as error:
            if self.timeout is None or time.monotonic() - began < self.timeout * 0.9:
                raise  # The hook's own.
            raise self._late() from error

    async def run_on_loop(self, event: Event) -> None:
        with anyio.move_on_after(self.timeout):
            result = await loop.in_thread(self.function, event)
            if inspect.isawaitable(result):
                await result
            return
        raise self._late()

    def _late(self) -> Failure:
        return HookTimeout(f"Hook {self.name} timed out (its deadline is {self.timeout} s).")


class HookTimeout(Failure, TimeoutError):
    pass


class BackgroundHook(Consumer):
    def __init__(self, hook: Hook) -> None:
        self.hook = hook
        self.destination = DESTINATION_PREFIX + hook.name
        self.span_name = "turnhooks.hook"
        self.span_attributes = {"turnhooks.hook.name": hook.name, "turnhooks.hook.background": True}

    async def deliver(self, batch: Batch) -> None:
        for job in batch.jobs:
            await self.hook.run_on_loop(Event.from_payload(job.payload))

    def origin(self, job: Job) -> Origin:
        return Origin("hook", job.payload["turn_id"], hook=self.hook.name)
