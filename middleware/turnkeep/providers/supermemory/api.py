"""Requests to Supermemory."""

import itertools
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from typing import Any, TypeVar

from turnkeep.errors import Unavailable
from turnkeep.http import Model, Service
from turnkeep.providers import labels
from turnkeep.providers.supermemory.shapes import Document, Documents, Page

Listing = TypeVar("Listing", bound=Page)

_PAGE_SIZE = 100
# Each document comes with its whole text.
_CONTENT_PAGE_SIZE = 20


class Api:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._serves_v5 = False

    async def find(
        self, shape: type[Model], method: str, path: str, **options: Any
    ) -> Model | None:
        """The answer, or None if the namespace or the thing in it is not there."""
        # Every write names its document, so any request may be repeated.
        reply = await self._service.request(
            method, f"/ns{path}", accept=(404, 409), repeatable=True, **options
        )
        if reply.status == 409:
            raise Unavailable("Supermemory is busy with that namespace.", suspect=True)
        if reply.status != 404:
            return reply.parse(shape)
        # A wrong URL or an old server gives 404 too, and must not pass for "no memories".
        if not self._serves_v5:
            await self._service.request("GET", "/ns", params={"limit": 1}, accept=(403,))
            self._serves_v5 = True
        return None

    async def send(self, shape: type[Model], method: str, path: str, body: object) -> Model:
        answer = await self.find(shape, method, path, json=body)
        if answer is None:
            raise self._service.failure(404)
        return answer

    async def pages(
        self, shape: type[Listing], path: str, body: object = None, **params: str | int
    ) -> AsyncIterator[Listing]:
        method = "GET" if body is None else "POST"
        for number in itertools.count(1):
            query = {"limit": _PAGE_SIZE, **params, "page": number}
            page = await self.find(shape, method, path, json=body, params=query)
            if page:
                yield page
            if not page or number >= page.pages:
                return

    async def documents(
        self, namespace: str, where: Mapping[str, str], content: bool = False
    ) -> AsyncGenerator[Document, None]:
        """Our documents whose metadata has these values, in the order they were added."""
        operands = [
            {"field": field, "operator": "eq", "value": value, "caseSensitive": True}
            for field, value in {labels.MARK: labels.VERSION, **where}.items()
        ]
        where_all = {"operator": "and", "operands": operands} if where else operands[0]
        body = {"filter": where_all, "include": {"content": content}}
        limit = _CONTENT_PAGE_SIZE if content else _PAGE_SIZE
        path = f"/{namespace}/list/documents"
        async for page in self.pages(
            Documents, path, body, limit=limit, sort="createdAt", order="asc"
        ):
            for document in page.documents:
                yield document
