"""What a provider is given, and what it gives back."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from turnkeep.errors import Unsupported
from turnkeep.scope import Scope

if TYPE_CHECKING:
    from pydantic import BaseModel

RecallMode = Literal["profile", "message", "both"]
CapturePolicy = Literal["exchange", "user", "saved"]
Speaker = Literal["user", "assistant"]
Kind = Literal["document", "profile", "context", "recent", "match"]
Status = Literal["current", "partly outdated", "superseded", "expired"]
Ability = Literal["capture", "settle", "save", "items", "exchanges", "scopes", "forget", "erase"]


@dataclass(frozen=True, slots=True)
class Item:
    """One memory.

    `kind` picks its section of the block: a stable `profile` fact, passing `context`, a `match`
    for the message, or a line of a `document`, which comes whole and outside the token budget.
    `recent` is for statements still in the queue. `source` is the id of the exchange it came
    from, and `why` says why it was recalled. `slot` is filled in for the provider.
    """

    text: str
    id: str | None = None
    at: datetime | None = None
    kind: Kind = "match"
    speaker: Speaker | None = None
    status: Status = "current"
    source: str | None = None
    session: str | None = None
    score: float | None = None
    why: str = ""
    slot: str = ""


@dataclass(frozen=True, slots=True)
class Exchange:
    """What one turn added, already stripped and redacted. Either half may be empty.

    `id` is a UUID that never changes: store under it, and a repeat stores nothing twice. `at`
    keeps its UTC offset. `saved` marks a note saved on purpose, whose text is in `user`.
    """

    id: str
    at: datetime
    user: str = ""
    assistant: str = ""
    session: str | None = None
    saved: bool = False


@dataclass(frozen=True, slots=True)
class Query:
    """At least one of `profile` (the fixed broad query) and `message` (the user's) is set.

    Return the best items first. As many as fit `max_tokens` are used.
    """

    profile: str | None
    message: str | None
    max_tokens: int
    at: datetime


@dataclass(frozen=True, slots=True)
class Call:
    """Handed to every operation.

    `operation_id` is a UUID that stays the same when the operation is retried. `report` passes
    on a fault that the provider worked around: it reaches `on_error`, and marks a recall as
    degraded. It may be called from any thread.
    """

    scope: Scope
    operation_id: str
    report: Callable[[Exception], None]


@dataclass(frozen=True, slots=True)
class ProviderTool:
    """A tool of the provider's own. `run` gets checked, redacted arguments and returns JSON.

    Set `erases` if it deletes, so that every cached copy of the scope is dropped after it.
    """

    name: str
    description: str
    arguments: "type[BaseModel]"
    run: Callable[[Call, Any], Awaitable[object]]
    erases: bool = False


class Provider:
    """Where memories live. Only `recall` is required; override what else the service can do.

    The async methods run on the library's loop, so they must not block. Raise `Unavailable` if
    waiting may help, and `Rejected` if it will not. Keep users' text out of both messages.
    """

    name = "custom"
    default_recall: RecallMode = "message"
    default_capture: CapturePolicy = "exchange"
    max_batch = 1
    """How many exchanges `capture` takes at once."""
    cache_profile = True
    """Whether to ask for the profile apart from the message, and reuse it within a conversation."""
    merges_repeats = False
    """Whether `forget` also erases repeats. If so, `capture` must ignore an id that it has seen."""
    url: str | None = None
    """The service's base URL, for spans. None for a store in this process."""
    credential: str | None = None
    """The key in use. The queue keeps only a fingerprint of it."""

    @property
    def address(self) -> str:
        """Names this backend the same way in every process. Queued turns go only to it."""
        return f"{self.name}:{self.url or type(self).__qualname__}"

    def attach(self, data_dir: Path, database_url: str | None) -> None:
        """Called as a `Memory` is built, with where it keeps data. Must not touch the disk."""

    def check_scope(self, scope: Scope) -> None:
        """Called before each use of a scope. Raise `UsageError` if it cannot be kept apart."""

    def can(self, ability: Ability) -> bool:
        return getattr(type(self), ability) is not getattr(Provider, ability)

    async def recall(self, call: Call, query: Query) -> Sequence[Item]:
        raise NotImplementedError

    async def capture(self, call: Call, exchanges: Sequence[Exchange]) -> str | None:
        """Store exchanges, oldest first. Return a receipt if they are not yet recallable."""
        raise self._cannot("capture turns")

    async def confirm(self, call: Call, receipt: str) -> bool:
        """Whether a capture has become recallable. Raise `Rejected` if it never will."""
        return True

    async def settle(self, call: Call, receipts: Collection[str]) -> None:
        """Override if an accepted write can land after an erasure, and wait for these to end."""

    async def save(self, call: Call, note: Exchange) -> str | None:
        """Store one note now. Returns and raises as `capture` does."""
        raise self._cannot("save notes")

    async def catch_up(self, report: Callable[[Exception], None]) -> None:
        """Finish any indexing left in this process. `flush` waits for it; `close` does not."""

    def items(self, call: Call) -> AsyncIterator[Item]:
        """Every memory in the scope, history included."""
        raise self._cannot("list memories")

    def exchanges(self, call: Call, session: str | None = None) -> AsyncIterator[Exchange]:
        """What was captured or saved, as it was given and oldest first."""
        raise self._cannot("read past conversations")

    def scopes(self) -> AsyncIterator[Scope]:
        """Every scope that holds something."""
        raise self._cannot("list its users")

    async def forget(self, call: Call, id: str) -> Collection[str] | None:
        """Erase the memory with this `Item.id` or `Exchange.id`, or raise `NotFound`.

        Return the ids of the exchanges it came from, or None if they are unknown.
        """
        raise self._cannot("erase one memory")

    async def erase(self, call: Call) -> None:
        """Erase the whole scope. An empty one is not an error."""
        raise self._cannot("erase a user")

    def tools(self) -> Sequence[ProviderTool]:
        """Tools beyond save, search, forget and read. One with such a name replaces ours."""
        return ()

    async def close(self) -> None:
        """Release connections. The provider must reconnect if it is used again."""

    def _cannot(self, action: str) -> Unsupported:
        return Unsupported(f"The {self.name} provider cannot {action}.")
