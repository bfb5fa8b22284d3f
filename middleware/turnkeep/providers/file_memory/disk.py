"""Documents as Markdown files in one folder."""

import contextlib
import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

from turnhooks.files import make_private_folder
from turnhooks.loop import in_thread
from turnkeep.errors import Unavailable, UsageError
from turnkeep.providers.file_memory.backend import Backend

T = TypeVar("T")

_LOCK_TIMEOUT = 10.0
# One name, used under the lock, so that erasing can find what a killed writer left.
_DRAFT = ".draft"


class DiskBackend(Backend):
    """With no `folder`, files go in `file_memory` under the `Memory`'s data folder."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self._folder = None if folder is None else Path(folder).expanduser().absolute()

    @property
    def folder(self) -> Path:
        if self._folder is None:
            raise UsageError("Give DiskBackend a folder, or pass its FileMemory to a Memory first.")
        return self._folder

    def attach(self, data_dir: Path) -> None:
        self._folder = self._folder or data_dir.absolute() / "file_memory"

    def location(self, key: str) -> str:
        return str(self._path(key))

    async def read(self, key: str) -> bytes:
        return await self._run(_read, self._path(key))

    async def swap(self, key: str, old: bytes, new: bytes) -> bool:
        return await self._run(self._replace, self._path(key), old, new)

    async def delete(self, key: str) -> None:
        await self._run(self._replace, self._path(key), None, b"")

    async def keys(self) -> Collection[str]:
        return await self._run(lambda: [path.stem for path in self.folder.glob("*.md")])

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.md"

    async def _run(self, function: Callable[..., T], *arguments: Any) -> T:
        try:
            return await in_thread(function, *arguments)
        except OSError as error:
            reason = error.strerror or "another writer holds its lock"
            raise Unavailable(f"File memory cannot use {self.folder}: {reason}.") from error

    def _replace(self, path: Path, old: bytes | None, new: bytes) -> bool:
        make_private_folder(self.folder)
        draft = self.folder / _DRAFT
        lock = FileLock(self.folder / ".lock", mode=0o600)
        with lock.acquire(timeout=_LOCK_TIMEOUT, poll_interval=0.005):
            try:
                if new:
                    _write(draft, new)
                # An editor takes no lock, so compare at the last moment.
                if old is not None and _read(path) != old:
                    return False
                if new:
                    draft.replace(path)
                else:
                    path.unlink(missing_ok=True)
                return True
            finally:
                draft.unlink(missing_ok=True)


def _read(path: Path) -> bytes:
    with contextlib.suppress(FileNotFoundError):
        return path.read_bytes()
    return b""


def _write(path: Path, content: bytes) -> None:
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
