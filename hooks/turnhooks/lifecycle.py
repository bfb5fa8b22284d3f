"""What a turn and anything else that fires events have in common."""

import contextlib
import json
import time
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar, Self

from opentelemetry.trace import INVALID_SPAN, Span

from turnhooks import telemetry
from turnhooks.errors import Phase, UsageError
from turnhooks.events import Event, EventName, jsonable
from turnhooks.hooks import DESTINATION_PREFIX
from turnhooks.queue import Job, Lane
from turnhooks.reporting import Origin
from turnhooks.steps import Steps, Wait, run_async, run_sync

if TYPE_CHECKING:
    from turnhooks.runner import BaseRunner

_to_json = json.JSONEncoder(default=jsonable).encode


class Lifecycle:
    """A block of the caller's code, sync or async, with a span around it and hooks at each end.

    Background hooks with the same `key` run in order.
    """

    span_name: ClassVar[str]

    def __init__(
        self, runner: "BaseRunner", messages: Any, key: str = "", at: datetime | None = None
    ) -> None:
        self.id = str(uuid.uuid4())
        self.at = at or datetime.now().astimezone()
        self.span: Span = INVALID_SPAN
        self._runner = runner
        self._messages = messages
        self._key = key
        self._began: float | None = None
        self._blocking = False
        self._commits: list[Future[None]] = []

    @property
    def messages(self) -> Any:
        """What to send to the model."""
        self._require_entered()
        return self._messages

    def __enter__(self) -> Self:
        self._blocking = True
        run_sync(self._entering())
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        run_sync(self._leave(error))

    async def __aenter__(self) -> Self:
        await run_async(self._entering())
        return self

    async def __aexit__(self, _: object, error: BaseException | None, __: object) -> None:
        await run_async(self._leave(error), shield=True)

    def report(self, cause: BaseException, phase: Phase, slot: str | None = None) -> None:
        self._runner.report(cause, Origin(phase, self.id, slot, span=self.span))

    def _begin(self) -> Steps[None]:
        raise NotImplementedError

    def _leave(self, error: BaseException | None) -> Steps[None]:
        raise NotImplementedError

    def _event(self, name: EventName, **details: Any) -> Event:
        return Event(name, self.id, self.at, self._messages, **details)

    def _stored_form(self, event: Event) -> Event:
        """What background hooks get, and so what is written to the queue."""
        return event

    def _entering(self) -> Steps[None]:
        if self._began is not None:
            raise UsageError("This turn has been entered before. Make a new one for each reply.")
        self._runner.start()
        self._began = time.time()
        self.span = telemetry.start_span(self.span_name)
        try:
            yield from self._begin()
        except BaseException as error:
            yield from self._leave(error)
            raise
        self.span.set_attribute("turnhooks.turn.id", self.id)

    def _require_entered(self) -> None:
        if self._began is None:
            raise UsageError("Enter the turn first, with `with` or `async with`.")

    def _fire(self, name: EventName, *, adopt: bool = False, **details: Any) -> Steps[None]:
        self._enqueue(name, (), **details)
        yield from self._run_hooks(name, adopt=adopt, **details)

    def _enqueue(self, name: EventName, jobs: Sequence[Job], **details: Any) -> None:
        """Commit the event's background hooks, and any other jobs, in one transaction."""
        jobs = list(jobs)
        if hooks := self._runner.background_hooks[name]:
            with self._isolated("hook"):
                payload = self._stored_form(self._event(name, **details)).to_payload()
                # One turn can queue the same hook for several events and rounds.
                id = f"{self.id}/{uuid.uuid4().hex[:8]}"
                lanes = {
                    hook.name: Lane(DESTINATION_PREFIX + hook.name, self._key) for hook in hooks
                }
                jobs += [self._job(id, lane, payload, label) for label, lane in lanes.items()]
        self._queue(jobs)

    def _queue(self, jobs: Sequence[Job]) -> None:
        if jobs and (commit := self._runner.queue.put(jobs)):
            self._commits.append(commit)

    def _job(self, id: str, lane: Lane, payload: object, label: str) -> Job:
        assert self._began is not None
        body = _to_json(payload)
        return Job(id, lane, body, self._began, label, telemetry.reference_to(self.span))

    def _committed(self) -> Steps[None]:
        while self._commits:
            yield Wait(self._commits.pop())

    def _run_hooks(self, name: EventName, *, adopt: bool = False, **details: Any) -> Steps[None]:
        yield from self._committed()
        for hook in self._runner.hooks[name]:
            event = self._event(name, **details).copy()
            attributes = {"turnhooks.hook.name": hook.name, "turnhooks.event": name}
            span = telemetry.start_span("turnhooks.hook", self.span, attributes)
            with telemetry.current(span):
                try:
                    yield from hook.run(event)
                except Exception as error:
                    self._runner.report(error, Origin("hook", self.id, hook=hook.name, span=span))
                else:
                    if adopt:
                        self._messages = event.messages

    @contextlib.contextmanager
    def _isolated(self, phase: Phase, slot: str | None = None) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.report(error, phase, slot)
