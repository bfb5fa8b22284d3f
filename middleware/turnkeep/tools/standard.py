"""The tools that any provider gets from what it can do."""

import collections
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, Field

from turnhooks.steps import run_async
from turnkeep.block import BYTES_PER_TOKEN, fit
from turnkeep.contract import Call, Item, ProviderTool, Query
from turnkeep.forgetting import Forgetting
from turnkeep.identity import Caller
from turnkeep.notes import save_note
from turnkeep.recall.search import MAX_QUERY_BYTES, search
from turnkeep.slots import Binding
from turnkeep.text import focus, shorten

if TYPE_CHECKING:
    from turnkeep.memory import Memory

_SEARCH_TOKENS = 2048
_READ_EXCHANGES = 20
_READ_BYTES = 150 * BYTES_PER_TOKEN


class _Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)


class _Save(_Arguments):
    text: str = Field(min_length=1, description="One fact, in a sentence that stands alone.")


class _Search(_Arguments):
    query: str = Field(min_length=1, description="What to look for.")


class _Forget(_Arguments):
    id: str = Field(min_length=1, description="The id of a memory, from a search.")


class _Read(_Arguments):
    session: str = Field(min_length=1, description="The session of a memory, from a search.")


@dataclass(frozen=True)
class StandardTools:
    memory: "Memory"
    binding: Binding
    caller: Caller
    now: Callable[[], datetime]

    def __iter__(self) -> Iterator[ProviderTool]:
        provider = self.binding.slot.provider
        # A document is recalled whole, and edited with the provider's own tools.
        is_document = (provider.default_capture, provider.default_recall) == ("saved", "profile")
        if provider.can("save"):
            about = "Save a lasting fact or preference, for later conversations."
            yield ProviderTool("save_memory", about, _Save, self._save)
        if not is_document:
            about = "Search what is remembered from earlier conversations."
            yield ProviderTool("search_memory", about, _Search, self._search)
        if provider.can("forget") and not is_document:
            about = "Erase one memory for good, when the user asks for that."
            yield ProviderTool("forget_memory", about, _Forget, self._forget, erases=True)
        if provider.can("exchanges") and not is_document:
            about = "Read the end of a past conversation."
            yield ProviderTool("read_conversation", about, _Read, self._read)

    async def _save(self, call: Call, arguments: _Save) -> object:
        saving = save_note(
            self.memory, self.binding, arguments.text, self.now(), self.caller.session
        )
        await run_async(saving)
        return {"saved": True}

    async def _search(self, call: Call, arguments: _Search) -> object:
        query = Query(None, focus(arguments.query, MAX_QUERY_BYTES), _SEARCH_TOKENS, self.now())
        lines = fit([await search(self.binding, query, call.report)], _SEARCH_TOKENS, False)
        return {"memories": [_described(line.item) for line in lines]}

    async def _forget(self, call: Call, arguments: _Forget) -> object:
        await Forgetting(self.memory, self.caller).forget([self.binding], arguments.id)
        return {"forgotten": True}

    async def _read(self, call: Call, arguments: _Read) -> object:
        last: collections.deque[dict[str, str]] = collections.deque(maxlen=_READ_EXCHANGES)
        async for exchange in self.binding.slot.provider.exchanges(call, arguments.session):
            last.append(
                {
                    "at": exchange.at.isoformat(timespec="minutes"),
                    "user": shorten(exchange.user, _READ_BYTES),
                    "assistant": shorten(exchange.assistant, _READ_BYTES),
                }
            )
        return {"exchanges": list(last)}


def _described(item: Item) -> dict[str, Any]:
    fields = {
        "id": item.id,
        "text": item.text,
        "date": item.at and item.at.date().isoformat(),
        "speaker": item.speaker,
        "status": item.status != "current" and item.status,
        "session": item.session,
    }
    return {name: value for name, value in fields.items() if value}
