"""Bracketing the app's own shortening of a history."""

import uuid
from typing import Any

from turnhooks.steps import Steps
from turnhooks.turn import Incomplete
from turnkeep.errors import Failure, UsageError
from turnkeep.messages.conversation import Conversation
from turnkeep.messages.injection import inject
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

    def _begin(self) -> Steps[None]:
        self._messages = inject(self._conversation, "", "user")
        with self._isolated("retain"):
            yield from self._capture()
        yield from self._fire("compaction.requested")

    def _leave(self, error: BaseException | None) -> Steps[None]:
        try:
            if error is None and self._compacted:
                recall = yield from self.recall_now()
                self._messages = inject(self._compacted, recall.text, self._memory.settings.role)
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
        jobs = []
        for asked, answer in self._conversation.exchanges() if bindings else ():
            if asked := [text for text in asked if not self._was_retained(text)]:
                question = scrub("\n".join(asked))
                # The same history compacted twice gives the same ids.
                id = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{self._key}\n{question[0]}"))
                jobs += self._jobs(bindings, self._exchange(id, asked, question, answer), True)
        self._queue(jobs)

    def _nothing_forgotten(self, binding: Binding) -> Steps[bool]:
        # An old history may hold what has since been forgotten.
        timeout = self._memory.settings.recall_timeout
        try:
            return not (yield from self._memory.queue.revision(binding.lane, timeout))
        except Failure as fault:
            self.report(fault, "retain", binding.slot.name)
            return False
