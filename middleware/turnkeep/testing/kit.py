"""What the `memory_kit` fixture gives a test."""

import contextlib
import tempfile
import time
from pathlib import Path
from typing import Any

from turnkeep import Memory
from turnkeep.errors import TurnError, UsageError
from turnkeep.testing.in_memory import InMemory, Recalled, Retained

_PATIENCE = 10.0
_POLL_INTERVAL = 0.005


class MemoryKit:
    """A real `Memory` on an `InMemory` provider, keeping its queue under `folder`."""

    def __init__(self, folder: Path) -> None:
        self.provider = InMemory()
        self._errors: list[TurnError] = []
        self._folder = folder
        self._built: list[Memory] = []
        self.memory = self.build()

    def build(self, **options: Any) -> Memory:
        """Another `Memory` on the same provider, with options of your own."""
        defaults = {
            "provider": None if "slots" in options else self.provider,
            "data_dir": Path(tempfile.mkdtemp(dir=self._folder)),
            "on_error": lambda error, phase: self._errors.append(error),
        }
        self._built.append(Memory(**{**defaults, **options}))
        return self._built[-1]

    @property
    def recalled(self) -> list[Recalled]:
        return list(self.provider.recalled)

    @property
    def retained(self) -> list[Retained]:
        """What was stored, once all that is queued has been delivered or has failed."""
        self._settle(_PATIENCE)
        return list(self.provider.retained)

    @property
    def errors(self) -> list[TurnError]:
        """What reached `on_error`, failed deliveries included. A `delay` is not waited out."""
        self._settle(0 if self.provider.delay else _PATIENCE)
        return list(self._errors)

    def close(self) -> None:
        self.provider.delay, self.provider.failure = 0.0, None
        for memory in self._built:
            memory.close()

    def _settle(self, patience: float) -> None:
        deadline = time.monotonic() + patience
        for memory in self._built:
            with contextlib.suppress(UsageError):  # The app has closed it.
                # A flush would retry for as long as a failure lasts. One attempt tells as much.
                memory.flush(timeout=0 if self.provider.failure else patience)
                while _has_untried_turns(memory) and time.monotonic() < deadline:
                    time.sleep(_POLL_INTERVAL)
                memory.flush(timeout=0)  # Lets calls to on_error finish.


def _has_untried_turns(memory: Memory) -> bool:
    """A turn that waits behind a failed one counts as tried."""
    waiting = list(memory.queue.jobs("pending"))
    failed = {queued.job.lane for queued in waiting if queued.attempts}
    return any(queued.job.lane not in failed for queued in waiting)
