"""The library's one event loop, on a daemon thread that starts on first use."""

import asyncio
import contextlib
import functools
import os
import socket
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar

import anyio

from turnhooks import fork
from turnhooks.errors import Failure

T = TypeVar("T")

# A hung hook keeps its thread, so the pool is far wider than the work normally needs.
MAX_THREADS = 256
_FORK_PATIENCE = 1.0


class _ExitSafeLoop(asyncio.SelectorEventLoop):
    async def getaddrinfo(self, *args: Any, **kwargs: Any) -> Any:
        # asyncio's own resolver pool is shut down before atexit handlers drain the queue.
        return await in_thread(functools.partial(socket.getaddrinfo, *args, **kwargs))


class _LoopThread(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="turnhooks", daemon=True)
        self.loop = _ExitSafeLoop()
        self.tasks: set[asyncio.Task[Any]] = set()
        self.busy_threads: set[int] = set()

    def run(self) -> None:
        anyio.run(self._serve, backend_options={"loop_factory": lambda: self.loop})

    async def _serve(self) -> None:
        # Work runs in a copy of its caller's context, which may say that the library is trio.
        if sniffio := sys.modules.get("sniffio"):
            sniffio.thread_local.name = "asyncio"
        anyio.to_thread.current_default_thread_limiter().total_tokens = MAX_THREADS
        await anyio.sleep_forever()


_lock = threading.RLock()
_thread: _LoopThread | None = None
# Finalising a parent's tasks in a forked child would unregister sockets from the selector
# that the two share, so the child keeps them, unused.
_inherited: list[object] = []


def on_loop_thread() -> bool:
    return threading.current_thread() is _thread


def call_soon(callback: Callable[[], object]) -> None:
    _started().loop.call_soon_threadsafe(callback)


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Run a coroutine on the loop, from any thread, in a copy of the caller's context."""
    return asyncio.run_coroutine_threadsafe(_held(work), _started().loop)


async def in_thread(function: Callable[..., T], *args: Any) -> T:
    """Run blocking code off the loop. If cancelled, the thread finishes unobserved."""
    busy_threads = _thread.busy_threads if _thread else set()

    def call() -> T:
        busy_threads.add(threading.get_ident())
        try:
            return function(*args)
        finally:
            busy_threads.discard(threading.get_ident())

    try:
        return await anyio.to_thread.run_sync(call, abandon_on_cancel=True)
    except RuntimeError as error:
        # Python 3.12.0 to 3.12.2 start no thread once the main one has ended.
        if "new thread at interpreter shutdown" not in str(error):
            raise
        return function(*args)


async def contained(
    work: Awaitable[T], exits: tuple[type[BaseException], ...] = (SystemExit, KeyboardInterrupt)
) -> T:
    """Await a stranger's code, which must not be able to stop the loop or fake a cancellation."""
    escapes: tuple[type[BaseException], ...] = (*exits, asyncio.CancelledError)
    try:
        return await work
    except escapes as error:
        if isinstance(error, asyncio.CancelledError):
            task = asyncio.current_task()
            if task and task.cancelling():
                raise
        raise Failure(f"{type(error).__name__} was raised by code that was awaited.") from error


def keep_after_fork(*resources: object) -> None:
    """Shield what a child inherited from the loop, such as open clients, from finalisers."""
    _inherited.extend(resources)


async def _held(work: Coroutine[Any, Any, T]) -> T:
    # asyncio holds its tasks only weakly.
    task, tasks = asyncio.current_task(), _started().tasks
    assert task is not None
    tasks.add(task)
    task.add_done_callback(tasks.discard)
    return await contained(work)


def _started() -> _LoopThread:
    global _thread
    if _thread is None:
        with _lock:
            if _thread is None:
                _thread = _LoopThread()
                _thread.start()
    return _thread


@contextlib.contextmanager
def _at_rest() -> Iterator[None]:
    # A thread caught in an import or a name lookup would leave its lock held in the child.
    parent, parked, resume = os.getpid(), threading.Event(), threading.Event()

    def park() -> None:
        parked.set()
        resume.wait()

    if _thread and not on_loop_thread():
        deadline = time.monotonic() + _FORK_PATIENCE
        call_soon(park)
        parked.wait(_FORK_PATIENCE)
        while _thread.busy_threads - {threading.get_ident()} and time.monotonic() < deadline:
            time.sleep(0.001)
    yield
    if os.getpid() == parent:
        resume.set()
    else:
        _renew_in_child()


def _renew_in_child() -> None:
    global _lock, _thread
    keep_after_fork(_thread)
    _lock, _thread = threading.RLock(), None


fork.guards.insert(0, _at_rest)
