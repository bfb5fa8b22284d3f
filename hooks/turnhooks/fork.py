"""Bringing the library's threads to rest for the instant of a fork."""

import contextlib
import os
import threading
from collections.abc import Callable

Guard = Callable[[], contextlib.AbstractContextManager[object]]

guards: list[Guard] = []
"""Entered in order before a fork, and left on both sides after it."""

_one_fork_at_a_time = threading.Lock()
_entered = contextlib.ExitStack()


def _enter() -> None:
    _one_fork_at_a_time.acquire()
    for guard in guards:
        _entered.enter_context(guard())


def _leave() -> None:
    try:
        _entered.close()
    finally:
        _one_fork_at_a_time.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_enter, after_in_parent=_leave, after_in_child=_leave)
