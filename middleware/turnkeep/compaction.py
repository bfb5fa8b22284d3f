"""Bracketing the app's own shortening of a history."""

import dataclasses
import uuid
from collections.abc import Iterator
from typing import Any

from turnhooks.steps import Steps
from turnhooks.turn import Incomplete
from turnkeep.capture import AN_INSTANT
from turnkeep.contract import Exchange
from turnkeep.errors import Failure, UsageError
from turnkeep.messages.conversation import Conversation
from turnkeep.messages.injection import inject, takes_no_system_message
from turnkeep.occasion import Occasion
from turnkeep.scrubbing import scrub
from turnkeep.slots import Binding


class Compaction(Occasion):
    """Inside the block, `messages` is the history to summarise, which holds no memory block.

    After it, `messages` is what `complete` was given, with a fresh block.
    """

    span_name = "turnkeep.compaction"

    _compacted: Conversation | None = None

    def complete(self, messages: Any) -> None:
        """Hand over the shortened history."""
        self._require_entered()
        if self._compacted:
            raise UsageError("Call complete() once, inside the `with` block.")
        self._compacted = Conversation(messages)
        # A summary is not the user's words, even in a user message.
        summary = set(self._compacted.asked) - self._conversation.said_lately
        self._note_heard(summary, self.at)

    def _begin(self) -> Steps[None]:
        self._messages = inject(self._conversation, "", "user")
        with self._isolated("retain"):
            yield from self._capture()
        yield from self._fire("compaction.requested")

    def _leave(self, error: BaseException | None) -> Steps[None]:
        try:
            if error is None and self._compacted:
                recall = yield from self.recall_now()
                role = self._memory.settings.role
                role = "user" if takes_no_system_message(self._compacted.messages) else role
                self._messages = inject(self._compacted, recall.text, role)
                yield from self._fire("compaction.completed")
            elif error is None:
                self.report(Incomplete("A compaction ended without complete()."), "recall")
        finally:
            self.span.end()

    def _capture(self) -> Steps[None]:
        """Queue the exchanges that are about to be lost and never had a turn of their own."""
        bindings = []
        for binding in self._bindings:
            if binding.slot.captures and (yield from self._nothing_forgotten(binding)):
                bindings.append(binding)
        unheard = reversed(list(self._unheard_exchanges())) if bindings else ()
        self._queue([job for each in unheard for job in self._jobs(bindings, each, True)])

    def _unheard_exchanges(self) -> Iterator[Exchange]:
        """Newest first. Each is dated just before the next, so that none outranks a later one."""
        at, captured = self.at, []
        for asked, answer in reversed(list(self._conversation.exchanges())):
            at = min([at - AN_INSTANT, *filter(None, map(self._heard_at, asked))])
            if asked := [text for text in asked if not self._heard_at(text)]:
                exchange = self._exchange(scrub("\n".join(asked)), answer)
                # The same history compacted twice gives the same ids.
                name = f"{self._key}\n{exchange.user}\n{exchange.assistant}"
                captured.append((asked, at))
                id = str(uuid.uuid5(uuid.NAMESPACE_OID, name))
                yield dataclasses.replace(exchange, id=id, at=at)
        for asked, at in captured:
            self._note_heard(asked, at)

    def _nothing_forgotten(self, binding: Binding) -> Steps[bool]:
        # An old history may hold what has since been forgotten.
        timeout = self._memory.settings.recall_timeout
        try:
            return not (yield from self._memory.queue.revision(binding.lane, timeout))
        except Failure as fault:
            self.report(fault, "retain", binding.slot.name)
            return False
