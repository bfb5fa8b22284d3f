"""Running code when a process ends, however it was started."""

import atexit
import sys
import threading
from collections.abc import Callable
from typing import Any


class ExitHandler:
    """Runs after the app's threads have ended. It must be safe to run twice."""

    def __init__(self, function: Callable[[], None]) -> None:
        self._function = atexit.register(function)
        self._finalizer: Any = None

    def arm(self) -> None:
        """Cover this process if it is a `multiprocessing` child, which skips `atexit`."""
        util = sys.modules.get("multiprocessing.util")
        if util and not (self._finalizer and self._finalizer.still_active()):
            from multiprocessing import parent_process

            if parent_process():
                self._finalizer = util.Finalize(None, self._run_last, exitpriority=100)

    def _run_last(self) -> None:
        if _app_threads() - {threading.main_thread()}:
            # They are joined only after the finalizers, and some are not told to stop until then.
            threading.Thread(target=self._outlive_threads, name="turnhooks-exit").start()
        else:
            self._function()

    def _outlive_threads(self) -> None:
        while threads := _app_threads() - {threading.current_thread()}:
            threads.pop().join()
        self._function()


def _app_threads() -> set[threading.Thread]:
    return {thread for thread in threading.enumerate() if not thread.daemon and thread.is_alive()}
