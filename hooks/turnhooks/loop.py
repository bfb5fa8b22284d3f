"""The library's one event loop, on a daemon thread that starts on first use."""

import asyncio
import functools
import os
import socket
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

import anyio

T = TypeVar("T")

# A hung hook keeps its thread, so the pool is far wider than the work normally needs.
MAX_THREADS = 256


class _ExitSafeLoop(asyncio.SelectorEventLoop):
    async def getaddrinfo(self, *args: Any, **kwargs: Any) -> Any:
        # asyncio's own resolver pool is shut down before atexit handlers drain the queue.
        return await in_thread(functools.partial(socket.getaddrinfo, *args, **kwargs))


class _LoopThread(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="turnhooks", daemon=True)
        self.loop = _ExitSafeLoop()
        self.tasks: set[asyncio.Task[Any]] = set()

    def run(self) -> None:
        anyio.run(self._serve, backend_options={"loop_factory": lambda: self.loop})

    async def _serve(self) -> None:
        anyio.to_thread.current_default_thread_limiter().total_tokens = MAX_THREADS
        await anyio.sleep_forever()


_lock = threading.Lock()
_thread: _LoopThread | None = None
# Finalising a parent's tasks in a forked child would unregister sockets from the selector
# that the two share, so the child keeps them, unused.
_inherited: list[object] = []


def running_loop() -> asyncio.AbstractEventLoop:
    """The loop, started if need be."""
    return _started().loop


def on_loop_thread() -> bool:
    return threading.current_thread() is _thread


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Run a coroutine on the loop, from any thread, in a copy of the caller's context."""
    return asyncio.run_coroutine_threadsafe(_held(work), running_loop())


async def in_thread(function: Callable[..., T], *args: Any) -> T:
    """Run blocking code off the loop. If cancelled, the thread finishes unobserved."""
    return await anyio.to_thread.run_sync(function, *args, abandon_on_cancel=True)


def keep_after_fork(*resources: object) -> None:
    """Shield what a child inherited from the loop, such as open clients, from finalisers."""
    _inherited.extend(resources)


async def _held(work: Coroutine[Any, Any, T]) -> T:
    # asyncio holds its tasks only weakly.
    task, tasks = asyncio.current_task(), _started().tasks
    assert task is not None
    tasks.add(task)
    task.add_done_callback(tasks.discard)
    return await work


def _started() -> _LoopThread:
    global _thread
    if _thread is None:
        with _lock:
            if _thread is None:
                thread = _LoopThread()
                thread.start()
                _thread = thread
    return _thread


def _forget_parent() -> None:
    global _lock, _thread
    keep_after_fork(_thread)
    _lock, _thread = threading.Lock(), None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent)
