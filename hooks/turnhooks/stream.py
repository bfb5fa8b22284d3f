"""Passing a reply through chunk by chunk, while its turn looks on."""

import inspect
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable
from typing import Any, Generic, Protocol, Self, TypeVar

from turnhooks.steps import Steps, run_async, run_sync

T = TypeVar("T")


class Reader:
    """Gathers a stream into a reply: text if the chunks are text, and otherwise their list."""

    finished = False
    """True once a chunk has said that it is the last, so that stopping there loses nothing."""

    def __init__(self) -> None:
        self._chunks: list[Any] = []

    @property
    def answered(self) -> bool:
        """Whether the stream is finished, and nothing of the reply can follow."""
        return self.finished

    def feed(self, chunk: Any) -> None:
        self._chunks.append(chunk)

    def reply(self) -> Any:
        is_text = all(isinstance(chunk, str) for chunk in self._chunks)
        return "".join(self._chunks) if is_text else self._chunks


class Watcher(Protocol):
    def stream_ended(self, error: BaseException | None) -> Steps[None]: ...
    def stream_dropped(self) -> None: ...


class _Passage:
    def __init__(self, source: object, reader: Reader, watcher: Watcher) -> None:
        self._source = source
        self._reader = reader
        self._watcher: Watcher | None = watcher

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("_source"), name)

    def __del__(self) -> None:
        if watcher := self.__dict__.get("_watcher"):
            watcher.stream_dropped()

    def _end(self, error: BaseException | None) -> Steps[None]:
        watcher, self._watcher = self._watcher, None
        if watcher:
            exhausted = isinstance(error, StopIteration | StopAsyncIteration)
            yield from watcher.stream_ended(None if exhausted else error or GeneratorExit())

    def _close_source(self) -> object:
        close = getattr(self._source, "aclose", None) or getattr(self._source, "close", None)
        return close() if close else None


class Stream(_Passage, Generic[T]):
    """An iterator over the source's chunks. Other attributes are the source's."""

    def __init__(self, source: Iterable[T], reader: Reader, watcher: Watcher) -> None:
        self._iterator: Any = iter(source)
        super().__init__(source, reader, watcher)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        return self._advance(next, self._iterator)

    def send(self, value: object) -> T:
        return self._advance(self._iterator.send, value)

    def throw(self, *error: Any) -> T:
        return self._advance(self._iterator.throw, *error)

    def close(self) -> None:
        try:
            self._close_source()
        finally:
            run_sync(self._end(None))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        run_sync(self._end(error))
        self.close()

    def _advance(self, step: Callable[..., T], *arguments: object) -> T:
        try:
            chunk = step(*arguments)
        except BaseException as error:
            run_sync(self._end(error))
            raise
        self._reader.feed(chunk)
        return chunk


class AsyncStream(_Passage, Generic[T]):
    """An async iterator over the source's chunks. Other attributes are the source's."""

    def __init__(self, source: AsyncIterable[T], reader: Reader, watcher: Watcher) -> None:
        self._iterator: Any = aiter(source)
        super().__init__(source, reader, watcher)

    def __aiter__(self) -> Self:
        return self

    def __anext__(self) -> Awaitable[T]:
        return self._advance(anext, self._iterator)

    def asend(self, value: object) -> Awaitable[T]:
        return self._advance(self._iterator.asend, value)

    def athrow(self, *error: Any) -> Awaitable[T]:
        return self._advance(self._iterator.athrow, *error)

    async def aclose(self) -> None:
        try:
            if inspect.isawaitable(closing := self._close_source()):
                await closing
        finally:
            await run_async(self._end(None), shield=True)

    close = aclose

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _: object, error: BaseException | None, __: object) -> None:
        await run_async(self._end(error), shield=True)
        await self.aclose()

    async def _advance(self, step: Callable[..., Awaitable[T]], *arguments: object) -> T:
        try:
            chunk = await step(*arguments)
        except BaseException as error:
            await run_async(self._end(error), shield=True)
            raise
        self._reader.feed(chunk)
        return chunk
