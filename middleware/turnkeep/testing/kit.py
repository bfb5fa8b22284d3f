"""What the `memory_kit` fixture gives a test."""

import tempfile
from pathlib import Path
from typing import Any

from turnkeep import Memory
from turnkeep.errors import TurnError
from turnkeep.testing.in_memory import InMemory, Recalled, Retained

_FLUSH_TIMEOUT = 10.0


class MemoryKit:
    """A real `Memory` on an `InMemory` provider, keeping its queue under `folder`.

    `errors` holds what reached `on_error`.
    """

    def __init__(self, folder: Path) -> None:
        self.provider = InMemory()
        self.errors: list[TurnError] = []
        self._folder = folder
        self._built: list[Memory] = []
        self.memory = self.build()

    def build(self, **options: Any) -> Memory:
        """Another `Memory` on the same provider, with options of your own."""
        defaults = {
            "provider": None if "slots" in options else self.provider,
            "data_dir": Path(tempfile.mkdtemp(dir=self._folder)),
            "on_error": lambda error, phase: self.errors.append(error),
        }
        self._built.append(Memory(**{**defaults, **options}))
        return self._built[-1]

    @property
    def recalled(self) -> list[Recalled]:
        return list(self.provider.recalled)

    @property
    def retained(self) -> list[Retained]:
        """What was stored, once all that is queued has been delivered or has failed."""
        for memory in self._built:
            # While the provider is set to fail, waiting cannot change the answer.
            if not self.provider.failure and not memory.flush(timeout=_FLUSH_TIMEOUT):
                break
        return list(self.provider.retained)

    def close(self) -> None:
        self.provider.delay, self.provider.failure = 0.0, None
        for memory in self._built:
            memory.close()
