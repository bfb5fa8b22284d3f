"""An SDK's stream, with a turn looking on."""

from collections.abc import AsyncIterable
from typing import Any, Self

from turnkeep.integrations.clients.stand_in import StandIn
from turnkeep.turn import Turn


def watch(turn: Turn, stream: Any) -> Any:
    chunks = turn.stream(stream)
    is_async = isinstance(stream, AsyncIterable)
    # OpenAI's stream helpers close the HTTP response and not the stream.
    response = StandIn(stream.response, **{"aclose" if is_async else "close": chunks.close})
    kind = _AsyncStream if is_async else _Stream
    return kind(stream, _chunks=chunks, close=chunks.close, response=response)


class _Stream(StandIn):
    def __iter__(self) -> Any:
        return self._chunks

    def __next__(self) -> Any:
        return next(self._chunks)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._chunks.__exit__(*error)


class _AsyncStream(StandIn):
    def __aiter__(self) -> Any:
        return self._chunks

    def __anext__(self) -> Any:
        return anext(self._chunks)

    async def aclose(self) -> None:
        await self._chunks.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._chunks.__aexit__(*error)
