"""Where documents are kept. A backend stores bytes, and knows nothing of notes or limits."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Collection
from pathlib import Path


class Backend(ABC):
    """An absent document and an empty one are the same. Methods run on the library's loop."""

    url: str | None = None
    """Where a remote backend is, with no password."""
    credential: str | None = None

    @abstractmethod
    def location(self, key: str) -> str:
        """Where a document is kept, in words that are the same in every process."""

    @abstractmethod
    async def read(self, key: str) -> bytes: ...

    @abstractmethod
    async def swap(self, key: str, old: bytes, new: bytes) -> bool:
        """Store `new` in one step, unless the document has changed from `old`."""

    @abstractmethod
    async def delete(self, key: str) -> None: ...

    @abstractmethod
    async def keys(self) -> Collection[str]: ...

    def attach(self, data_dir: Path) -> None:  # noqa: B027
        """Called as a `Memory` is built, with where it keeps data."""

    async def close(self) -> None:  # noqa: B027
        """Release connections, and reconnect if used again."""


class MemoryBackend(Backend):
    """Documents that last as long as this object."""

    def __init__(self) -> None:
        self._id = uuid.uuid4()
        self._documents: dict[str, bytes] = {}

    def location(self, key: str) -> str:
        return f"memory:{self._id}/{key}"

    async def read(self, key: str) -> bytes:
        return self._documents.get(key, b"")

    async def swap(self, key: str, old: bytes, new: bytes) -> bool:
        unchanged = self._documents.get(key, b"") == old
        if unchanged:
            self._documents[key] = new
        return unchanged

    async def delete(self, key: str) -> None:
        self._documents.pop(key, None)

    async def keys(self) -> Collection[str]:
        return [key for key, content in self._documents.items() if content]
