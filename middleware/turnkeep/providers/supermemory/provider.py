"""The provider contract, in Supermemory's terms."""

import contextlib
from collections.abc import AsyncIterator, Collection, Mapping, Sequence

from pydantic import Field, SecretStr
from pydantic_settings import SettingsConfigDict

from turnkeep.contract import Call, Exchange, Item, Provider, ProviderTool, Query
from turnkeep.errors import Rejected, Unavailable
from turnkeep.http import Service
from turnkeep.providers import labels, queries
from turnkeep.providers.supermemory import documents, forgetting, shapes, sources
from turnkeep.providers.supermemory.api import Api
from turnkeep.scope import Scope
from turnkeep.settings import NonBlank, Options
from turnkeep.text import storable


class _Options(Options):
    model_config = SettingsConfigDict(env_prefix="SUPERMEMORY_")

    api_key: SecretStr
    base_url: NonBlank = "https://api.supermemory.ai"
    top_k: int = Field(default=10, ge=1, le=100)


class Supermemory(Provider):
    """Memories in Supermemory, with a namespace for each scope.

    An option that is left out comes from its `SUPERMEMORY_*` variable.
    """

    name = "supermemory"
    default_recall = "both"
    max_batch = 20

    def __init__(
        self, *, api_key: str | None = None, base_url: str | None = None, top_k: int | None = None
    ) -> None:
        options = _Options.load(api_key=api_key, base_url=base_url, top_k=top_k)
        self.credential = options.api_key.get_secret_value().strip()
        self._top_k = options.top_k
        self._service = Service(
            "Supermemory",
            options.base_url,
            url_variable="SUPERMEMORY_BASE_URL",
            key_variable="SUPERMEMORY_API_KEY",
            headers={"Authorization": f"Bearer {self.credential}"},
        )
        self.url = self._service.url
        self._api = Api(self._service)

    async def recall(self, call: Call, query: Query) -> Sequence[Item]:
        profile = await self._profile(call.scope) if query.profile else []
        known = {item.id for item in profile} - {None}
        matches = await self._search(call.scope, queries.bounded(query.message))
        return [item for item in profile + [m for m in matches if m.id not in known] if item.text]

    async def capture(self, call: Call, exchanges: Sequence[Exchange]) -> str:
        batch = [documents.to_document(exchange, call.scope) for exchange in exchanges]
        if len(batch) == 1:
            return await self._add(call.scope, batch[0])
        path = f"/{call.scope.key}/document/batch"
        added = await self._api.send(shapes.AddedBatch, "POST", path, {"documents": batch})
        ids = [result.id for result in added.results if result.status not in ("error", "failed")]
        if len(ids) != len(batch):  # The queue then sends each alone, which shows what is wrong.
            raise Rejected("Supermemory refused part of a batch.")
        return " ".join(ids)

    async def confirm(self, call: Call, receipt: str) -> bool:
        for id in reversed(receipt.split()):  # The newest is the likeliest to be unfinished.
            document = await self._document(call.scope, id)
            if document and document.status == "failed":
                raise Rejected(f"Supermemory accepted document {id}, then failed to process it.")
            if document and (document.status, document.dreaming) != ("done", "done"):
                return False
        return True

    async def save(self, call: Call, note: Exchange) -> str:
        document = documents.to_document(note, call.scope)
        return await self._add(call.scope, {**document, "dreaming": "instant"})

    async def items(self, call: Call) -> AsyncIterator[Item]:
        path = f"/{call.scope.key}/list/memories"
        async for page in self._api.pages(shapes.Memories, path, {}, sort="createdAt", order="asc"):
            for memory in page.memories:
                yield documents.to_item(memory, "profile" if memory.is_static else "match")
        async for source in self._api.documents(call.scope.key, sources.IS_SOURCE):
            yield sources.to_item(source)

    async def exchanges(self, call: Call, session: str | None = None) -> AsyncIterator[Exchange]:
        where = {} if session is None else {"session": storable(session)}
        found: dict[str, Exchange] = {}
        async for document in self._api.documents(call.scope.key, where, content=True):
            if "exchange" in document.metadata and (text := await self._text(call.scope, document)):
                found[document.id] = documents.to_exchange(document, text)
        for exchange in sorted(found.values(), key=lambda exchange: exchange.at):
            yield exchange

    async def scopes(self) -> AsyncIterator[Scope]:
        pages = self._api.pages(shapes.Namespaces, "", q=labels.KEY_PREFIX)
        keys = [entry.namespace async for page in pages for entry in page.namespaces]
        for key in filter(labels.is_key, dict.fromkeys(keys)):
            async with contextlib.aclosing(self._api.documents(key, {})) as ours:
                first = await anext(ours, None)
            if first and (scope := labels.owner_of(key, first.metadata.get("owner"))):
                yield scope

    async def forget(self, call: Call, id: str) -> Collection[str]:
        return await forgetting.forget(self._api, call.scope.key, id)

    async def erase(self, call: Call) -> None:
        await self._api.find(shapes.Erased, "DELETE", f"/{call.scope.key}")

    def tools(self) -> Sequence[ProviderTool]:
        description = (
            "Keep a web page or a text as reference material, so that later searches find it. "
            "Use it only when the user asks."
        )
        return [ProviderTool("add_source", description, sources.NewSource, self._add_source)]

    async def close(self) -> None:
        await self._service.close()

    async def _profile(self, scope: Scope) -> list[Item]:
        profile = await self._api.find(shapes.Profile, "POST", f"/{scope.key}/profile", json={})
        if not profile:
            return []
        return [
            *(documents.to_item(fact, "profile") for fact in profile.static),
            *(documents.to_item(fact, "context") for fact in profile.dynamic),
        ]

    async def _search(self, scope: Scope, text: str) -> list[Item]:
        if not text:
            return []
        body = {"query": text, "limit": self._top_k, "include": {"documents": True}}
        found = await self._api.find(shapes.Found, "POST", f"/{scope.key}/search", json=body)
        return [documents.to_item(hit) for hit in found.results] if found else []

    async def _add(self, scope: Scope, document: Mapping[str, object]) -> str:
        path = f"/{scope.key}/document"
        added = await self._api.send(shapes.Added, "POST", path, document)
        if added.status == "failed":  # An unchanged repeat is not processed again.
            await forgetting.delete_document(self._api, scope.key, added.id)
            added = await self._api.send(shapes.Added, "POST", path, document)
        return added.id

    async def _add_source(self, call: Call, arguments: sources.NewSource) -> object:
        document = sources.to_document(arguments.source, call.scope)
        # As "superrag" it is searched, but what it says never becomes a fact about the user.
        return {"id": await self._add(call.scope, {**document, "taskType": "superrag"})}

    async def _document(self, scope: Scope, id: str) -> shapes.Document | None:
        return await self._api.find(shapes.Document, "GET", f"/{scope.key}/document/{id}")

    async def _text(self, scope: Scope, listed: shapes.Document) -> str | None:
        """A listing gives a document's text only once it has been processed."""
        document = listed if listed.content else await self._document(scope, listed.id)
        if document and not document.content and document.status != "failed":
            raise Unavailable("Supermemory is still processing this user's latest turns.")
        return document.content if document else None
