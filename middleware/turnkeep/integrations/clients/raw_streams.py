"""A streamed raw response, with a turn looking on.

The app may read it as parsed events, lines, text or bytes. All of those come from the HTTP
response's byte iterator, so that is where the turn listens.
"""

import contextlib
import json
import re
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from typing import Any

from turnkeep.messages.shapes import field
from turnkeep.turn import Turn

_AFTER_EVENT = re.compile(rb"(?<=\n\n)")


@dataclass(frozen=True, slots=True)
class _Piece:
    """An event for the turn, in the envelope that its reader knows, or bytes for the app."""

    chunk: object = None
    data: bytes = b""
    type: str = "chunk"


class _Tap:
    def __init__(self) -> None:
        # The HTTP client closes a response from inside its last read, which abandons nothing.
        self.reading = False
        self._partial_line = b""

    def pieces(self, received: bytes) -> Iterator[_Piece]:
        """One event at a time, so that the turn never sees further than the app has."""
        self.reading = False
        for data in filter(None, _AFTER_EVENT.split(received)):
            *lines, self._partial_line = (self._partial_line + data).split(b"\n")
            for line in lines:
                if line.startswith(b"data:"):
                    with contextlib.suppress(ValueError):
                        event = json.loads(line.removeprefix(b"data:"))
                        yield _Piece({"type": "error"} if field(event, "error") else event)
            yield _Piece(data=data)
        self.reading = True


def watch_raw(turn: Turn, http: Any, is_async: bool) -> None:
    (_watch_async if is_async else _watch)(turn, http, _Tap())


def _watch(turn: Turn, http: Any, tap: _Tap) -> None:
    source, close_source = http.iter_bytes(), http.close
    pieces = turn.stream(piece for received in source for piece in tap.pieces(received))

    def iter_bytes(chunk_size: int | None = None) -> Iterator[bytes]:
        tap.reading = True
        return (piece.data for piece in pieces if piece.data)

    def close() -> None:
        close_source()
        if not tap.reading:
            pieces.close()

    http.iter_bytes, http.close = iter_bytes, close


def _watch_async(turn: Turn, http: Any, tap: _Tap) -> None:
    source, close_source = http.aiter_bytes(), http.aclose
    pieces = turn.stream(piece async for received in source for piece in tap.pieces(received))

    def aiter_bytes(chunk_size: int | None = None) -> AsyncIterator[bytes]:
        tap.reading = True
        return (piece.data async for piece in pieces if piece.data)

    async def aclose() -> None:
        await close_source()
        if not tap.reading:
            await pieces.aclose()

    http.aiter_bytes, http.aclose = aiter_bytes, aclose
