"""One implementation for sync and async callers.

Logic that may have to wait is a generator that yields what it waits for. Two small drivers run
it: one blocks, the other awaits. The logic itself stays in the caller's thread or task.
"""

import asyncio
import contextlib
import functools
import threading
from collections.abc import Callable, Coroutine, Generator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

import anyio

from turnhooks import loop
from turnhooks.errors import UsageError

T = TypeVar("T")
P = ParamSpec("P")


@dataclass(frozen=True, slots=True)
class Wait:
    """Resume once the future is done or the time is up. The future is never cancelled."""

    future: Future[Any]
    timeout: float | None = None


@dataclass(frozen=True, slots=True)
class Await:
    """Run a coroutine on the caller's own loop, or on ours if the caller is sync.

    Its exception, or TimeoutError, is thrown into the steps.
    """

    work: Coroutine[Any, Any, Any]
    timeout: float | None = None


Steps = Generator[Wait | Await, None, T]


def result_of(work: Coroutine[Any, Any, T], timeout: float | None = None) -> Steps[T]:
    """Run a coroutine on the library's loop. It is cancelled if the caller stops waiting."""
    future = loop.submit(work)
    try:
        yield Wait(future, timeout)
        return future.result(0)
    finally:
        future.cancel()


def result_in_thread(function: Callable[..., T], *args: Any) -> Steps[T]:
    return result_of(loop.in_thread(function, *args))


def run_sync(steps: Steps[T]) -> T:
    try:
        step = next(steps)
        while True:
            try:
                _block_on(step)
            except BaseException as error:
                step = steps.throw(error)
            else:
                step = next(steps)
    except StopIteration as finished:
        return finished.value  # type: ignore[no-any-return]


async def run_async(steps: Steps[T], shield: bool = False) -> T:
    """`shield` is for cleaning up after a cancelled caller, as are steps after a cancellation."""
    try:
        step = next(steps)
        while True:
            try:
                with anyio.CancelScope(shield=shield):
                    await _suspend_on(step)
            except BaseException as error:
                shield = shield or isinstance(error, anyio.get_cancelled_exc_class())
                step = steps.throw(error)
            else:
                step = next(steps)
    except StopIteration as finished:
        return finished.value  # type: ignore[no-any-return]


def blocking(steps: Callable[P, Steps[T]]) -> Callable[P, T]:
    """The sync form of a function or method that returns steps."""

    @functools.wraps(steps, assigned=("__module__", "__doc__"))
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return run_sync(steps(*args, **kwargs))

    return call


def awaitable(steps: Callable[P, Steps[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    """The async form. Its arguments and context are read at the call, not at the `await`."""

    @functools.wraps(steps, assigned=("__module__", "__doc__"))
    def call(*args: P.args, **kwargs: P.kwargs) -> Coroutine[Any, Any, T]:
        return run_async(steps(*args, **kwargs))

    return call


def _block_on(step: Wait | Await) -> None:
    if loop.on_loop_thread():
        raise UsageError("This code runs on the library's own loop: use the async form here.")
    if isinstance(step, Await):
        run_sync(result_of(step.work, step.timeout))
    else:
        done = threading.Event()
        step.future.add_done_callback(lambda _: done.set())
        done.wait(step.timeout)


async def _suspend_on(step: Wait | Await) -> None:
    if isinstance(step, Await):
        with anyio.fail_after(step.timeout):
            await loop.contained(step.work, ())
    elif not step.future.done():
        done, call_soon = anyio.Event(), _call_soon_on_this_loop()

        def wake(_: object) -> None:
            with contextlib.suppress(RuntimeError):  # The caller's loop has since closed.
                call_soon(done.set)

        step.future.add_done_callback(wake)
        with anyio.move_on_after(step.timeout):
            await done.wait()


def _call_soon_on_this_loop() -> Callable[[Callable[[], None]], object]:
    # anyio.from_thread would block our loop until the caller's got round to the call.
    native: Any = anyio.lowlevel.current_token().native_token
    is_asyncio = isinstance(native, asyncio.AbstractEventLoop)
    return native.call_soon_threadsafe if is_asyncio else native.run_sync_soon  # type: ignore[no-any-return]
