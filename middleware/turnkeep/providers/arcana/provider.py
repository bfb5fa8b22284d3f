"""The provider contract, in Arcana's terms."""

import time
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from pathlib import Path

import anyio
from pydantic import Field, SecretStr
from pydantic_settings import SettingsConfigDict

from turnhooks.loop import in_thread
from turnkeep import fence
from turnkeep.contract import Call, Exchange, Item, Provider, ProviderTool, Query
from turnkeep.errors import Failure, UsageError
from turnkeep.providers import queries
from turnkeep.providers.arcana import results
from turnkeep.providers.arcana.mcp import Mcp
from turnkeep.providers.arcana.tools import Tools
from turnkeep.providers.arcana.workspaces import Resolver, Workspaces
from turnkeep.scope import Scope
from turnkeep.settings import NonBlank, Options

_Search = Callable[[str, str], Awaitable[list[Item]]]


class _Options(Options):
    model_config = SettingsConfigDict(env_prefix="ARCANA_")

    api_key: SecretStr
    workspace: NonBlank | None = None
    url: NonBlank = "https://mcp.arcana.kybernesis.ai/mcp"
    top_k: int = Field(default=5, ge=1, le=20)
    brain_notes: int = Field(default=2, ge=0, le=5)
    min_words: int = Field(default=4, ge=0)
    indexing_seconds: float = Field(default=30.0, ge=0, le=3600)


class Arcana(Provider):
    """Memories in Arcana, with a workspace for each scope.

    `resolve_workspace(scope)` names a scope's workspace, or gives None for `workspace`. It is
    called often and from any thread. Other options come from `ARCANA_*` if they are left out.
    """

    name = "arcana"
    default_capture = "saved"

    def __init__(
        self,
        *,
        api_key: str | None = None,
        workspace: str | None = None,
        resolve_workspace: Resolver | None = None,
        url: str | None = None,
        top_k: int | None = None,
        brain_notes: int | None = None,
        min_words: int | None = None,
        indexing_seconds: float | None = None,
    ) -> None:
        self._options = _Options.load(
            api_key=api_key,
            workspace=workspace,
            url=url,
            top_k=top_k,
            brain_notes=brain_notes,
            min_words=min_words,
            indexing_seconds=indexing_seconds,
        )
        self.credential = self._options.api_key.get_secret_value().strip()
        self._mcp = Mcp(self._options.url, self.credential)
        self.url = self._mcp.service.url
        self._workspaces = Workspaces(self.url, self._options.workspace, resolve_workspace)
        self._resolves = resolve_workspace is not None

    @property
    def address(self) -> str:
        # A process without the resolver must not put its turns in the default workspace.
        return f"{super().address}#{self._options.workspace or ''}{'+resolved' * self._resolves}"

    def attach(self, data_dir: Path, database_url: str | None) -> None:
        self._workspaces.folder = data_dir

    def check_scope(self, scope: Scope) -> None:
        # Any other fault recurs in the operation itself, where it is reported and breaks no turn.
        try:
            self._workspaces.claim(scope, on_disk_fault=lambda error: None)
        except UsageError:
            raise
        except Exception:
            return

    async def recall(self, call: Call, query: Query) -> Sequence[Item]:
        message = queries.bounded(query.message)
        if len(queries.words(message)) < self._options.min_words:
            message = ""
        texts = [text for text in (message, queries.bounded(query.profile)) if text]
        if not texts:
            return []
        workspace = await self._workspace_of(call)
        searches = [self._matches, self._notes] if self._options.brain_notes else [self._matches]
        found: list[list[Item]] = []
        failures: list[Failure] = []

        async def run(search: _Search, text: str, items: list[Item]) -> None:
            try:
                items += await search(workspace, text)
            except Failure as failure:
                failures.append(failure)

        async with anyio.create_task_group() as group:
            for text in texts:
                for search in searches:
                    found.append([])
                    group.start_soon(run, search, text, found[-1])
        if len(failures) == len(found):
            raise failures[0]
        if failures:
            call.report(failures[0])
        return list(dict.fromkeys(item for items in found for item in items))

    async def capture(self, call: Call, exchanges: Sequence[Exchange]) -> str:
        workspace = await self._workspace_of(call)
        for exchange in exchanges:
            await self._mcp.write(workspace, "arcana_remember", **_memory_of(exchange))
        # Arcana never says when it has indexed something, so the receipt is a time.
        return str(time.time() + self._options.indexing_seconds)

    async def confirm(self, call: Call, receipt: str) -> bool:
        return time.time() >= float(receipt)

    async def save(self, call: Call, note: Exchange) -> str:
        return await self.capture(call, [note])

    def tools(self) -> Sequence[ProviderTool]:
        return Tools(self._mcp, self._workspace_of).all()

    async def close(self) -> None:
        await self._mcp.service.close()

    async def _workspace_of(self, call: Call) -> str:
        def report(error: OSError) -> None:
            call.report(
                Failure(
                    f"The owner of an Arcana workspace could not be recorded ({error.strerror}), "
                    "so only this process keeps other users out of it. Check TURNKEEP_DATA_DIR."
                )
            )

        return await in_thread(self._workspaces.claim, call.scope, report)

    async def _matches(self, workspace: str, query: str) -> list[Item]:
        limit = self._options.top_k
        answer = await self._mcp.read(workspace, "arcana_search", query=query, limit=limit)
        if (markdown := results.text_of(answer)) is None:
            raise self._mcp.service.unknown_shape()
        return results.matches_in(markdown, query)

    async def _notes(self, workspace: str, query: str) -> list[Item]:
        limit = self._options.brain_notes
        answer = await self._mcp.read(workspace, "arcana_brain_query", query=query, limit=limit)
        if (notes := results.notes_in(answer)) is None:
            raise self._mcp.service.unknown_shape()
        return notes[:limit]


def _memory_of(exchange: Exchange) -> dict[str, object]:
    # `text` is required, and is taken for the user's words.
    text = fence.escape_labels(exchange.user) or fence.transcript(exchange)
    day = exchange.at.date()
    if day != datetime.now(exchange.at.tzinfo).date():  # Arcana dates a memory by its arrival.
        text = f"(Said on {day}) {text}"
    memory: dict[str, object] = {
        "text": text,
        "channel": "turnkeep",
        "tags": ["turnkeep", f"date:{day}", f"op:{exchange.id}"],
    }
    if exchange.user and exchange.assistant:
        memory["response"] = fence.escape_labels(exchange.assistant)
    return memory
