"""The provider contract, in Hindsight's terms."""

import contextlib
import re
from collections.abc import AsyncIterator, Collection, Sequence
from types import EllipsisType

import httpx
from pydantic import BaseModel, Field

from turnkeep.contract import Call, Exchange, Item, Kind, Provider, ProviderTool, Query
from turnkeep.errors import NotFound, Rejected, UsageError
from turnkeep.http import Service
from turnkeep.providers.hindsight import documents, forgetting
from turnkeep.providers.hindsight.bank import Accepted, Bank, Document, Fact, Recalled, Reflection
from turnkeep.providers.hindsight.options import (
    CLOUD_HOST,
    MAX_BANK_BYTES,
    Budget,
    HindsightOptions,
)
from turnkeep.providers.hindsight.progress import Progress
from turnkeep.providers.queries import bounded
from turnkeep.scope import DEFAULT_SLOT, NOBODY, Scope
from turnkeep.text import byte_length, storable

# Past 500 tokens, old servers refuse a query and new ones drop its end. A token can be one byte.
_MAX_QUERY_BYTES = 500
_REFLECT_TIMEOUT = 120.0
_WORD = re.compile(r"\w")


class _Question(BaseModel):
    question: str = Field(min_length=1, max_length=2000, description="What you want to know.")


class Hindsight(Provider):
    """Memories in Hindsight, with a bank for each user.

    An option that is left out comes from its `HINDSIGHT_*` variable. `api_key=None` sends no
    key, whatever the environment holds.
    """

    name = "hindsight"
    default_recall = "profile"
    max_batch = 20

    def __init__(
        self,
        *,
        api_url: str | None = None,
        api_key: str | EllipsisType | None = ...,
        bank_id: str | None = None,
        budget: Budget | None = None,
        context: str | None = None,
    ) -> None:
        self._options = HindsightOptions.load(
            api_url=api_url,
            api_key=None if api_key is ... else api_key or "",
            bank_id=bank_id,
            budget=budget,
            context=context,
        )
        self.credential = self._options.api_key.get_secret_value().strip() or None
        self._service = Service(
            "Hindsight",
            self._options.api_url,
            url_variable="HINDSIGHT_API_URL",
            key_variable="HINDSIGHT_API_KEY",
            headers={"Authorization": f"Bearer {self.credential}"} if self.credential else None,
        )
        self.url = self._service.url
        self._progress = Progress()
        if not self.credential and httpx.URL(self.url).host == CLOUD_HOST:
            raise UsageError(
                "Hindsight Cloud needs a key. Set HINDSIGHT_API_KEY, "
                "or set HINDSIGHT_API_URL to a server of your own."
            )

    @property
    def address(self) -> str:
        return f"{super().address}#{self._options.bank_id}"

    def bank_id(self, scope: Scope) -> str:
        """The bank that holds a scope's memories."""
        if scope.value == NOBODY and scope.namespace == DEFAULT_SLOT:
            return self._options.bank_id
        return f"{self._options.bank_id}-{scope.key}"

    def check_scope(self, scope: Scope) -> None:
        if byte_length(self.bank_id(scope)) > MAX_BANK_BYTES:
            raise UsageError(
                "Check bank_id (or HINDSIGHT_BANK_ID): to give each user a bank, it must be "
                f"at most {MAX_BANK_BYTES - len(scope.key) - 1} bytes."
            )

    async def recall(self, call: Call, query: Query) -> Sequence[Item]:
        profile = await self._search(call, query.profile, "profile", query)
        matches = await self._search(call, query.message, "match", query)
        known = {item.id for item in profile}
        return profile + [item for item in matches if item.id not in known]

    async def capture(self, call: Call, exchanges: Sequence[Exchange]) -> str:
        items = [
            documents.to_document(said, call.scope, self._options.context) for said in exchanges
        ]
        body = {"async": True, "operation_id": call.operation_id, "items": items}
        bank = self._bank(call)
        reply = await bank.request("POST", "memories", json=body, repeatable=True)
        receipt = reply.parse(Accepted).operation_id
        self._progress.began(bank, receipt)
        return receipt

    async def confirm(self, call: Call, receipt: str) -> bool:
        return await self._progress.finished(self._bank(call), receipt)

    async def save(self, call: Call, note: Exchange) -> str:
        return await self.capture(call, [note])

    async def items(self, call: Call) -> AsyncIterator[Item]:
        async for fact in self._bank(call).rows(Fact, "memories", "list"):
            yield documents.to_item(fact)

    async def exchanges(self, call: Call, session: str | None = None) -> AsyncIterator[Exchange]:
        bank = self._bank(call)
        listed = {
            document.id: document
            async for document in bank.rows(Document, "documents")
            if documents.is_exchange(document) and session in (None, documents.session_of(document))
        }
        for entry in sorted(listed.values(), key=lambda d: (documents.time_of(d), d.created_at)):
            try:
                document = await bank.document(entry.id)
            except NotFound:  # Forgotten since it was listed.
                continue
            if document.original_text is None:
                raise self._cannot("read past conversations from a server that keeps no text")
            yield documents.to_exchange(document)

    async def forget(self, call: Call, id: str) -> Collection[str]:
        return await forgetting.forget(self._bank(call), id)

    async def erase(self, call: Call) -> None:
        with contextlib.suppress(NotFound):
            await self._bank(call).request("DELETE")

    def tools(self) -> Sequence[ProviderTool]:
        description = (
            "Reason over everything remembered about the user to answer a question. "
            "Slower than a search; use it when the answer must be pieced together."
        )
        return [ProviderTool("reflect", description, _Question, self._reflect)]

    async def close(self) -> None:
        await self._service.close()

    def _bank(self, call: Call) -> Bank:
        return Bank(self._service, self.bank_id(call.scope))

    async def _search(self, call: Call, text: str | None, kind: Kind, query: Query) -> list[Item]:
        words = bounded(text, _MAX_QUERY_BYTES)
        if not _WORD.search(words):  # The server refuses such a query.
            return []
        body = {
            "query": words,
            "budget": self._options.budget,
            "max_tokens": query.max_tokens,
            "query_timestamp": query.at.isoformat(),
            # Otherwise a fact and the observation drawn from it would both use up the budget.
            "prefer_observations": True,
        }
        try:
            reply = await self._bank(call).request(
                "POST", "memories", "recall", json=body, repeatable=True
            )
        except NotFound:  # A bank exists only once it has been written to.
            return []
        return [documents.to_item(fact, kind) for fact in reply.parse(Recalled).results]

    async def _reflect(self, call: Call, arguments: _Question) -> object:
        body = {"query": storable(arguments.question), "budget": self._options.budget}
        bank = self._bank(call)
        try:
            reply = await bank.request("POST", "reflect", json=body, timeout=_REFLECT_TIMEOUT)
        except Rejected as error:
            raise Rejected(f"{error} Reflecting needs a server that has an LLM.") from error
        return {"answer": reply.parse(Reflection).text}
