"""The hook runner: registering hooks, starting turns, and shutting down."""

import contextlib
import os
import time
from collections.abc import Callable
from pathlib import Path
from types import EllipsisType
from typing import Any, Self, TypeVar

import anyio

from turnhooks.chores import Chores
from turnhooks.errors import UsageError
from turnhooks.events import EVENT_NAMES, Event, EventName
from turnhooks.exit import ExitHandler
from turnhooks.hooks import BackgroundHook, Hook
from turnhooks.queue import Queue
from turnhooks.reporting import OnError, Reporter, accepts
from turnhooks.steps import Steps, result_of, run_async, run_sync
from turnhooks.turn import Turn

HookFunction = TypeVar("HookFunction", bound=Callable[[Event], Any])

HOOK_TIMEOUT = 2.0
BACKGROUND_HOOK_TIMEOUT = 30.0
FLUSH_TIMEOUT = 60.0
CLOSE_TIMEOUT = 5.0
# Time for stopping workers and reporting, beyond a caller's own timeout.
_GRACE = 3.0


class BaseRunner:
    """Everything but the shape of a turn, which `Runner` and `Memory` each give."""

    def __init__(
        self,
        data_dir: str | os.PathLike[str] = ".turnkeep",
        on_error: OnError | None = None,
        database_url: str | None = None,
    ) -> None:
        self.data_dir = Path(data_dir).expanduser().absolute()
        self.chores = Chores()
        self.report = Reporter(on_error, self.chores)
        self.queue = Queue(self.data_dir, database_url, self.report, self.chores)
        self.hooks: dict[EventName, list[Hook]] = {name: [] for name in EVENT_NAMES}
        self.background_hooks: dict[EventName, list[Hook]] = {name: [] for name in EVENT_NAMES}
        self.streaming: set[Turn] = set()
        """Turns whose streams have outlived their blocks."""
        self._closed = self._drained = False

    def on(
        self,
        event: EventName,
        background: bool = False,
        *,
        name: str | None = None,
        timeout: float | EllipsisType | None = ...,
    ) -> Callable[[HookFunction], HookFunction]:
        """Register the decorated function, sync or async. Hooks run in the order registered.

        A background hook runs from the queue, at least once, under `name` (by default its module
        and qualified name). With `timeout=None` a sync hook runs in the caller's own thread.
        """
        if event not in EVENT_NAMES:
            raise UsageError(f"No event is named {event!r}. Use one of: {', '.join(EVENT_NAMES)}.")
        if timeout is ...:
            timeout = BACKGROUND_HOOK_TIMEOUT if background else HOOK_TIMEOUT
        check_timeout(timeout)

        def register(function: HookFunction) -> HookFunction:
            if not accepts(function, 1):
                raise UsageError("A hook must be a function of one argument, the event.")
            hook = Hook(name or _name_of(function), function, timeout)
            if background:
                self._add_consumer(hook)
            (self.background_hooks if background else self.hooks)[event].append(hook)
            return function

        return register

    def start(self) -> None:
        """Begin delivering what is queued. Any other use does this too."""
        if self._closed:
            raise UsageError(f"This {type(self).__name__} is closed. Make a new one.")
        _in_use[self] = os.getpid()
        _at_exit.arm()
        self.queue.start()

    def flush(self, timeout: float | None = FLUSH_TIMEOUT, *, indexed: bool = False) -> bool:
        """Deliver what is queued, skipping backoff. True if all of it was accepted in time.

        With `indexed`, also wait until the services say that they have finished with it.
        """
        return run_sync(self._flush(timeout, indexed))

    async def aflush(self, timeout: float | None = FLUSH_TIMEOUT, *, indexed: bool = False) -> bool:
        return await run_async(self._flush(timeout, indexed))

    def close(self, timeout: float = CLOSE_TIMEOUT) -> bool:
        """Deliver what can be in the time, then stop. The rest is reported, and stays queued."""
        return run_sync(self._close(timeout))

    async def aclose(self, timeout: float = CLOSE_TIMEOUT) -> bool:
        return await run_async(self._close(timeout), shield=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    async def _catch_up(self) -> bool:
        """Work beyond the queue's that a flush waits for. False if it could not be finished."""
        return True

    async def _release(self) -> None:
        """Resources beyond the queue's that closing frees."""

    def _add_consumer(self, hook: Hook) -> None:
        consumer = BackgroundHook(hook)
        known = self.queue.consumers.get(consumer.destination)
        taken = isinstance(known, BackgroundHook) and known.hook.function != hook.function
        if taken or "<lambda>" in hook.name:
            raise UsageError(
                "A background hook needs a name of its own, for later processes to know it by, "
                f"and {hook.name} is not one. Pass name=."
            )
        self.queue.consumers[consumer.destination] = consumer

    def _flush(self, timeout: float | None, indexed: bool) -> Steps[bool]:
        async def flush() -> bool:
            delivered = False
            with anyio.move_on_after(timeout):
                accepted = await self.queue.flush(indexed)
                delivered = await self._catch_up() and accepted
            await self.chores.finish(timeout=0.5)  # Calls to on_error.
            return delivered

        check_timeout(timeout)
        self.start()
        yield from self._end_answered_streams()
        return (yield from result_of(flush()))

    def _end_answered_streams(self) -> Steps[None]:
        for turn in self.streaming.copy():
            yield from turn.end_if_answered()

    def _close(self, timeout: float) -> Steps[bool]:
        async def close() -> bool:
            delivered = await self.queue.close(timeout)
            with anyio.move_on_after(1):
                await self._release()
            await self.chores.finish(timeout=0.5)
            return delivered

        check_timeout(timeout)
        if not self._closed:
            yield from self._end_answered_streams()
            self._closed = True
            _in_use.pop(self, None)
            with contextlib.suppress(TimeoutError):
                self._drained = yield from result_of(close(), timeout + _GRACE)
        return self._drained


class Runner(BaseRunner):
    """Runs hooks around turns. No hook can break a turn: its fault goes to `on_error`."""

    def turn(self, messages: Any, *, key: str = "") -> Turn:
        """Background hooks of turns with the same `key` run in order."""
        return Turn(self, messages.copy() if isinstance(messages, list) else messages, key)


def check_timeout(timeout: object) -> None:
    if timeout is not None and not (isinstance(timeout, int | float) and 0 <= timeout < 1e9):
        raise UsageError("timeout must be a number of seconds, zero or more.")


def _name_of(function: Any) -> str:
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{getattr(named, '__module__', None) or 'builtins'}.{named.__qualname__}"


_in_use: dict[BaseRunner, int] = {}


def _close_at_exit() -> None:
    deadline = time.monotonic() + CLOSE_TIMEOUT
    for runner, pid in list(_in_use.items()):
        if pid == os.getpid():
            runner.close(max(0.1, deadline - time.monotonic()))


_at_exit = ExitHandler(_close_at_exit)
