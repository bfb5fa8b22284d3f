"""What a turn, a compaction and a direct recall or retain have in common."""

import dataclasses
import functools
import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from turnhooks.events import Event, EventName
from turnhooks.lifecycle import Lifecycle
from turnhooks.queue import Job
from turnhooks.reporting import Origin
from turnhooks.steps import Steps
from turnkeep.capture import to_payload
from turnkeep.contract import Exchange
from turnkeep.errors import Failure, UsageError
from turnkeep.identity import Caller
from turnkeep.messages.conversation import Conversation
from turnkeep.recall import Recall
from turnkeep.scrubbing import MAX_CHARACTERS, scrub
from turnkeep.slots import Binding

if TYPE_CHECKING:
    from turnkeep.memory import Memory


class Truncated(Failure):
    """Part of a message was left out of memory."""


class Occasion(Lifecycle):
    """One caller, one history, and the scopes that they are locked to."""

    def __init__(self, memory: "Memory", messages: object, caller: Caller, at: object) -> None:
        if not isinstance(at, datetime | None):
            raise UsageError(f"at must be a datetime, not {type(at).__name__}.")
        self._memory = memory
        self._caller = caller
        self._conversation = Conversation(messages)
        self._recall = Recall()
        at = at.astimezone() if at and at.utcoffset() is None else at
        super().__init__(memory, self._conversation.messages, memory.hook_key(caller), at)
        self._bindings = memory.bind(caller, self.id)
        # Several user messages in a row are one question, less those that had their own turn.
        *earlier, newest = self._conversation.asked or [""]
        self._asked = [text for text in earlier if not self._heard_at(text)] + [newest] * bool(
            newest
        )

    @property
    def recall(self) -> Recall:
        self._require_entered()
        return self._recall

    def recall_now(self, continuing: bool = False) -> Steps[Recall]:
        self._memory.start()
        self._recall = yield from self._memory.recaller.recall(
            self._bindings,
            lambda: self._question[0],
            self.at,
            Origin("recall", self.id, span=self.span if self._began else None),
            continuing,
            lambda: self._conversation.said_lately if continuing else (),
        )
        return self._recall

    def retain_now(self) -> Steps[None]:
        self._memory.start()
        self._began = time.time()
        self._note_heard(self._asked, self.at)
        self._queue(self._jobs_for_reply(self._conversation.answer))
        yield from self._committed()

    @functools.cached_property
    def _question(self) -> tuple[str, bool]:
        return scrub("\n".join(self._asked))

    def _heard_at(self, text: str) -> datetime | None:
        """When this process dealt with those words of the user's, if it has."""
        return self._memory.heard.get(self._fingerprint(text))

    def _note_heard(self, texts: Iterable[str], at: datetime) -> None:
        for text in texts:
            self._memory.heard.put(self._fingerprint(text), at)

    def _fingerprint(self, text: str) -> int:
        return hash((self._caller.user, text))

    def _jobs_for_reply(self, reply: str) -> list[Job]:
        jobs: list[Job] = []
        with self._isolated("retain"):
            if bindings := [binding for binding in self._bindings if binding.slot.captures]:
                jobs = self._jobs(bindings, self._exchange(self._question, reply))
        return jobs

    def _exchange(self, question: tuple[str, bool], reply: str) -> Exchange:
        (user, user_cut), (assistant, assistant_cut) = question, scrub(reply)
        if user_cut or assistant_cut:
            cut = f"A message was over {MAX_CHARACTERS:,} characters, so its middle was not kept."
            self.report(Truncated(cut), "retain")
        return Exchange(self.id, self.at, user, assistant, self._caller.session)

    def _jobs(
        self, bindings: Sequence[Binding], whole: Exchange, maybe_stored: bool = False
    ) -> list[Job]:
        jobs = []
        for binding in bindings:
            only_user = binding.slot.capture == "user"
            exchange = dataclasses.replace(whole, assistant="") if only_user else whole
            if exchange.user or exchange.assistant:
                payload = to_payload(exchange, binding.scope, maybe_stored)
                jobs.append(self._job(exchange.id, binding.lane, payload, binding.slot.name))
                if not maybe_stored:
                    self._memory.recaller.note(binding, exchange, self._recall)
        return jobs

    def _event(self, name: EventName, **details: Any) -> Event:
        caller = self._caller
        who = {"user": caller.user or None, "session": caller.session, "context": caller.context}
        return super()._event(name, **who, **details)

    def _stored_form(self, event: Event) -> Event:
        """Only the scrubbed exchange. `context` may hold credentials, so it stays behind."""
        question = self._question[0]
        return dataclasses.replace(
            event,
            messages=[{"role": "user", "content": question}] if question else [],
            reply=scrub(event.reply)[0] if isinstance(event.reply, str) else None,
            context={},
        )
