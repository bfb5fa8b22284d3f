"""One turn, from `turn.started` to exactly one of completed, failed and cancelled."""

import sys
from collections.abc import AsyncIterable, Iterable, Sequence
from typing import Any, TypeVar, overload

from turnhooks import telemetry
from turnhooks.errors import Failure, UsageError
from turnhooks.events import EventName
from turnhooks.lifecycle import Lifecycle
from turnhooks.queue import Job
from turnhooks.steps import Steps, run_async, run_sync
from turnhooks.stream import AsyncStream, Reader, Stream

T = TypeVar("T")


class Incomplete(Failure):
    """The caller left a turn without saying how it ended."""


class Turn(Lifecycle):
    """Ends when its block does, or with its stream if that is still open by then."""

    span_name = "turnhooks.turn"

    _reply: Any = None
    _completed = False
    _paused = False
    _left = False
    _ended = False
    _reader: Reader | None = None
    _streaming = False
    _interruption: BaseException | None = None
    _failure: Exception | None = None

    @property
    def completed(self) -> bool:
        return self._completed

    def complete(self, reply: Any = None) -> None:
        """Give the turn its reply. Background work is committed to the queue at this point."""
        self._require_open()
        self._accept(reply)
        if self._blocking:
            run_sync(self._committed())

    @overload
    def stream(self, chunks: AsyncIterable[T]) -> AsyncStream[T]: ...
    @overload
    def stream(self, chunks: Iterable[T]) -> Stream[T]: ...
    def stream(self, chunks: AsyncIterable[T] | Iterable[T]) -> AsyncStream[T] | Stream[T]:
        """Pass chunks through as they come, and complete the turn when they end."""
        self._require_open()
        if isinstance(chunks, str | bytes) or not isinstance(chunks, AsyncIterable | Iterable):
            raise UsageError("stream() takes an iterator of chunks. For a reply, use complete().")
        reader = self._new_reader()
        watcher = _StreamWatcher(self, reader)
        stream = (
            AsyncStream(chunks, reader, watcher)
            if isinstance(chunks, AsyncIterable)
            else Stream(chunks, reader, watcher)
        )
        self._reader, self._streaming, self._interruption = reader, True, None
        return stream

    def _new_reader(self) -> Reader:
        return Reader()

    def _accept(self, reply: Any) -> None:
        self._completed_with(reply, ())

    def _completed_with(self, reply: Any, jobs: Sequence[Job]) -> None:
        self._completed, self._reply = True, reply
        self._enqueue("turn.completed", jobs, reply=reply)

    def _require_open(self) -> None:
        self._require_entered()
        if self._completed or self._left:
            raise UsageError(
                "This turn is over. Call complete() or stream() once, inside the `with` block."
            )

    def _begin(self) -> Steps[None]:
        yield from self._fire("turn.started", adopt=True)

    def _leave(self, error: BaseException | None) -> Steps[None]:
        self._left = True
        handed_on = self._streaming and self._reader and not self._reader.finished
        if error or self._completed or not handed_on:
            yield from self._end(error or self._interruption)
        else:
            self._runner.streaming.add(self)

    def end_if_answered(self) -> Steps[None]:
        """For a caller who stopped at the last chunk, and still holds the stream."""
        if self._reader and self._reader.answered and not self._ended:
            yield from self._end(None)

    def _stream_ended(self, reader: Reader, error: BaseException | None) -> Steps[None]:
        if reader is self._reader and not self._ended:
            self._streaming, self._interruption = False, error
            reader.finished = reader.finished or error is None
            self._accept_stream(error)
            yield from self._end(error) if self._left else self._committed()

    def _stream_dropped(self, reader: Reader) -> None:
        # This is a finaliser, which may interrupt any code, so it takes no lock and does no I/O.
        if reader is self._reader and not (self._ended or sys.is_finalizing()):
            self._streaming, self._interruption = False, GeneratorExit()
            if self._left:
                self._runner.chores.start(run_async(self._end(self._interruption)))

    def _accept_stream(self, error: BaseException | None) -> None:
        reader = self._reader
        if reader and reader.finished and not self._completed and not isinstance(error, Exception):
            self._reader = self._interruption = None
            self._accept(reader.reply())

    def _end(self, error: BaseException | None) -> Steps[None]:
        self._ended = True
        was_streaming = self._reader is not None
        self._runner.streaming.discard(self)
        self._accept_stream(error)
        error = error if isinstance(error, Exception) else self._failure or error
        try:
            if self._completed:
                yield from self._run_hooks("turn.completed", reply=self._reply)
                outcome = "completed"
            elif self._paused and (error is None or (was_streaming and self._reader is None)):
                outcome = "paused"
            else:
                if error is None:
                    self.report(
                        Incomplete("A turn ended without complete() or stream()."), "retain"
                    )
                failed = isinstance(error, Exception)
                if error and failed:
                    telemetry.mark_failed(self.span, error)
                name: EventName = "turn.failed" if failed else "turn.cancelled"
                yield from self._fire(name, error=error)
                outcome = name.removeprefix("turn.")
            self.span.set_attribute("turnhooks.turn.outcome", outcome)
            telemetry.debug(f"turn.{outcome}", turn_id=self.id)
        finally:
            self.span.end()


class _StreamWatcher:
    """Ties a stream to its turn, which holds no reference back, so that a drop is noticed."""

    def __init__(self, turn: Turn, reader: Reader) -> None:
        self._turn = turn
        self._reader = reader

    def stream_ended(self, error: BaseException | None) -> Steps[None]:
        return self._turn._stream_ended(self._reader, error)

    def stream_dropped(self) -> None:
        self._turn._stream_dropped(self._reader)
