"""Embeddings from any OpenAI-compatible endpoint."""

import time
from collections.abc import Sequence

import anyio
import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from turnkeep.errors import Unavailable
from turnkeep.http import Service
from turnkeep.store.embedder import Deferred, Vectors

MAX_DIMENSIONS = 16_000
# So that an endpoint that hangs does not cost every turn its timeout.
_REST_AFTER_TIMEOUT = 5.0


class _Embedding(BaseModel):
    index: int = 0
    embedding: list[FiniteFloat] = Field(min_length=1, max_length=MAX_DIMENSIONS)


class _Embeddings(BaseModel):
    data: list[_Embedding]


class RemoteModel:
    def __init__(self, service: Service, model: str, query_timeout: float) -> None:
        self._service = service
        self._model = model
        self._query_timeout = query_timeout
        self._resting_until = 0.0

    async def embed(self, texts: Sequence[str]) -> Vectors:
        body = {"model": self._model, "input": texts, "encoding_format": "float"}
        reply = await self._service.request("POST", "/embeddings", json=body)
        entries = sorted(reply.parse(_Embeddings).data, key=lambda entry: entry.index)
        if len(entries) != len(texts) or len({len(entry.embedding) for entry in entries}) != 1:
            raise Unavailable(f"{self._service.name} did not give one vector for each text.")
        rows = np.array([entry.embedding for entry in entries], np.float32)
        return Vectors.of(f"endpoint:{self._model}", rows)

    async def embed_query(self, text: str) -> Deferred:
        if time.monotonic() >= self._resting_until:
            with anyio.move_on_after(self._query_timeout):
                vectors = await self.embed([text])
                return lambda: vectors
            self._resting_until = time.monotonic() + _REST_AFTER_TIMEOUT
        raise Unavailable(
            f"{self._service.name} did not answer within {self._query_timeout:g} s. "
            "Check it, or raise TURNKEEP_EMBEDDING_TIMEOUT."
        )

    async def close(self) -> None:
        await self._service.close()
