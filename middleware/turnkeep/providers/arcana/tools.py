"""What the model can do in Arcana, beyond saving."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

from turnkeep.contract import Call, ProviderTool
from turnkeep.providers.arcana.mcp import Mcp
from turnkeep.providers.arcana.results import text_of

_Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]


class _Search(BaseModel):
    query: _Words = Field(description="What to look for.")
    limit: int = Field(default=5, ge=1, le=20, description="The most results to return.")


class _Entity(BaseModel):
    entity: _Words = Field(description="The name of a person, company, project or place.")


class _Timeline(BaseModel):
    period: Literal["today", "week"] | None = Field(default=None, description="How far back.")
    search: _Words | None = Field(default=None, description="Only events that mention this.")


class _Note(BaseModel):
    name: str = Field(
        pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,99}(\.md)?$",
        description="A file name, such as garden-plan.md.",
    )
    title: _Words = Field(description="What the note is about.")
    content: str = Field(min_length=1, max_length=100_000, description="The text, in Markdown.")
    append: bool = Field(default=False, description="Add to an existing note, keeping its text.")


class Tools:
    def __init__(self, mcp: Mcp, workspace_of: Callable[[Call], Awaitable[str]]) -> None:
        self._mcp = mcp
        self._workspace_of = workspace_of

    def all(self) -> list[ProviderTool]:
        return [
            # In place of the standard search, which would skip a query under `min_words`.
            ProviderTool("search_memory", "Search what is remembered.", _Search, self._search),
            ProviderTool("recall", "Get all that is known of one thing.", _Entity, self._recall),
            ProviderTool("timeline", "List what happened lately.", _Timeline, self._timeline),
            ProviderTool(
                "write_note",
                "Write a longer document, such as a plan or meeting notes, that searches can find.",
                _Note,
                self._write_note,
            ),
        ]

    async def _search(self, call: Call, arguments: _Search) -> object:
        return await self._read(call, "arcana_search", **arguments.model_dump())

    async def _recall(self, call: Call, arguments: _Entity) -> object:
        return await self._read(call, "arcana_recall", entity=arguments.entity)

    async def _timeline(self, call: Call, arguments: _Timeline) -> object:
        filters: dict[str, object] = {arguments.period: True} if arguments.period else {}
        if arguments.search:
            filters["search"] = arguments.search
        return await self._read(call, "arcana_timeline", **filters)

    async def _write_note(self, call: Call, note: _Note) -> object:
        workspace = await self._workspace_of(call)
        name, whole = note.name.removesuffix(".md") + ".md", note.content
        if note.append:
            before = text_of(await self._mcp.read(workspace, "arcana_brain_read", name=name))
            if before is None:
                raise self._mcp.service.unknown_shape()
            # An earlier try may have written the file and failed to index it.
            repeated = f"\n\n{before}".endswith(f"\n\n{note.content}")
            whole = before if repeated else f"{before.rstrip()}\n\n{note.content}"
        await self._mcp.write(workspace, "arcana_brain_write", name=name, content=whole)
        # Writing stores the file, and adding makes it searchable. Neither implies the other.
        await self._mcp.write(
            workspace,
            "arcana_brain_add",
            content=note.content,
            title=note.title,
            type="note",
            source_path=f"brain/{name}",
        )
        return {"name": name}

    async def _read(self, call: Call, tool: str, **arguments: object) -> object:
        answer = await self._mcp.read(await self._workspace_of(call), tool, **arguments)
        return answer if isinstance(answer, dict) else {"content": answer}
