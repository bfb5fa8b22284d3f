"""The notes, their limits and their tools, the same on every backend."""

from collections.abc import AsyncIterator, Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Literal

import tenacity
from pydantic import BaseModel, Field
from pydantic_settings import SettingsConfigDict

from turnkeep import block
from turnkeep.contract import Call, Exchange, Item, Provider, ProviderTool, Query
from turnkeep.errors import Rejected, Unavailable
from turnkeep.providers.file_memory.backend import Backend, MemoryBackend
from turnkeep.providers.file_memory.disk import DiskBackend
from turnkeep.providers.file_memory.document import Document, note_id, one_line
from turnkeep.providers.file_memory.remote import RedisBackend, UpstashBackend
from turnkeep.providers.labels import is_key
from turnkeep.scope import Scope
from turnkeep.settings import Options
from turnkeep.text import byte_length

MAX_NOTE_BYTES = 2048
MAX_DOCUMENT_BYTES = 65_536

BackendName = Literal["disk", "memory", "redis", "upstash"]

_BACKENDS: dict[BackendName, Callable[[], Backend]] = {
    "disk": DiskBackend,
    "memory": MemoryBackend,
    "redis": RedisBackend,
    "upstash": UpstashBackend,
}
_CONFLICT_PATIENCE = 20.0


class _Options(Options):
    model_config = SettingsConfigDict(env_prefix="TURNKEEP_FILE_")

    backend: BackendName = "disk"
    max_characters: int = Field(default=4000, gt=block.FRAME_BYTES)


class _Note(BaseModel):
    text: str = Field(description="One short fact that makes sense on its own.")


class _NoteId(BaseModel, coerce_numbers_to_str=True):
    id: str = Field(description="The id in square brackets before the note.")


class _Conflict(Unavailable):
    """Someone else wrote between our read and our write."""


class FileMemory(Provider):
    """One bounded document for each user, recalled whole.

    `backend` is a `Backend`, or the name of one to build from the environment. `max_characters`
    bounds the block that the document makes. A note that would pass a limit is refused.
    """

    name = "file_memory"
    default_recall = "profile"
    default_capture = "saved"

    def __init__(
        self, backend: Backend | BackendName | None = None, *, max_characters: int | None = None
    ) -> None:
        name = "disk" if isinstance(backend, Backend) else backend
        options = _Options.load(backend=name, max_characters=max_characters)
        self.backend = backend if isinstance(backend, Backend) else _BACKENDS[options.backend]()
        self.url, self.credential = self.backend.url, self.backend.credential
        # A local document is cheap to read, and an edit should show on the very next turn.
        self.cache_profile = self.url is not None
        self._max_characters = options.max_characters

    @property
    def address(self) -> str:
        return f"{self.name}:{self.backend.location('*')}"

    def attach(self, data_dir: Path, database_url: str | None) -> None:
        self.backend.attach(data_dir)

    async def recall(self, call: Call, query: Query) -> Sequence[Item]:
        content, document = await self._read(call.scope.key)
        location = self.backend.location(call.scope.key)
        # Only an edit, or a lowered limit, leads to either of these.
        if len(content) > MAX_DOCUMENT_BYTES:
            raise Rejected(f"{location} is over {MAX_DOCUMENT_BYTES:,} bytes. Shorten it.")
        if _recalled_characters(document) > self._max_characters:
            excess = f"{location} is over {self._max_characters:,} characters"
            call.report(Rejected(f"{excess}. It was recalled whole, but takes no more notes."))
        return document.notes

    async def save(self, call: Call, note: Exchange) -> None:
        await self._add(call.scope, note.user, note.at, note.id)

    async def items(self, call: Call) -> AsyncIterator[Item]:
        _, document = await self._read(call.scope.key)
        for note in document.notes:
            yield note

    async def scopes(self) -> AsyncIterator[Scope]:
        unknown = []
        for key in sorted(await self.backend.keys()):
            _, document = await self._read(key)
            if scope := document.owner(key):
                yield scope
            elif document.notes and is_key(key):
                unknown.append(self.backend.location(key))
        if unknown:
            raise Rejected(
                f"No header says whose notes are in {', '.join(unknown)}. Saving restores it."
            )

    async def forget(self, call: Call, id: str) -> None:
        await self._change(call.scope, lambda document: document.without(id))

    async def erase(self, call: Call) -> None:
        await self.backend.delete(call.scope.key)

    def tools(self) -> Sequence[ProviderTool]:
        save = "Save a lasting fact about the user. Every saved note is shown in later chats."
        remove = "Remove a saved note that is wrong or out of date, or that the user wants gone."
        return [
            ProviderTool("save_memory", save, _Note, self._save_memory),
            ProviderTool("remove_memory", remove, _NoteId, self._remove_memory, erases=True),
        ]

    async def close(self) -> None:
        await self.backend.close()

    async def _save_memory(self, call: Call, note: _Note) -> object:
        id = await self._add(call.scope, note.text, datetime.now().astimezone())
        return {"saved": True, "id": id}

    async def _remove_memory(self, call: Call, note: _NoteId) -> object:
        await self.forget(call, note.id.strip("[] "))
        return {"removed": True}

    async def _add(self, scope: Scope, text: str, at: datetime, source: str | None = None) -> str:
        text = one_line(text)
        if not text:
            raise Rejected("The note is blank.")
        if byte_length(text) > MAX_NOTE_BYTES:
            raise Rejected(f"The note is over {MAX_NOTE_BYTES:,} bytes. Save a shorter one.")

        def add(document: Document) -> Document:
            longer = document.adding(text, at, source)
            if longer == document:
                return document
            if _recalled_characters(longer) > self._max_characters:
                raise _full(f"{self._max_characters:,} characters")
            if len(longer.encode(scope)) > MAX_DOCUMENT_BYTES:
                raise _full(f"{MAX_DOCUMENT_BYTES:,} bytes")
            return longer

        await self._change(scope, add)
        return note_id(text)

    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(_Conflict),
        wait=tenacity.wait_random_exponential(multiplier=0.005, max=0.5),
        stop=tenacity.stop_after_delay(_CONFLICT_PATIENCE),
        reraise=True,
    )
    async def _change(self, scope: Scope, change: Callable[[Document], Document]) -> None:
        old, document = await self._read(scope.key)
        new = change(document).encode(scope)
        if new != old and not await self.backend.swap(scope.key, old, new):
            raise _Conflict("Other writers kept changing the notes. Try again.")

    async def _read(self, key: str) -> tuple[bytes, Document]:
        content = await self.backend.read(key)
        return content, Document.parse(content, self.backend.location(key))


def _recalled_characters(document: Document) -> int:
    return len(block.render(map(block.Line.of, document.notes), name_slots=False))


def _full(limit: str) -> Rejected:
    return Rejected(f"That would take the notes over {limit}. Remove one, then save again.")
