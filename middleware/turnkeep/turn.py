"""A turn with memory: recall as it starts, retain as it completes."""

import dataclasses
import functools
import uuid
from collections.abc import Mapping
from types import EllipsisType
from typing import TYPE_CHECKING, Any

import turnhooks
from turnhooks.events import Event
from turnhooks.steps import Steps
from turnkeep.contract import Exchange
from turnkeep.errors import UsageError
from turnkeep.identity import Caller
from turnkeep.messages.chunks import ChunkReader
from turnkeep.messages.cleaning import content_without_blocks
from turnkeep.messages.injection import after_system, inject, takes_no_system_message
from turnkeep.messages.replies import FailedReply, Reply, UnreadableReply, read_reply
from turnkeep.occasion import Occasion
from turnkeep.open_turns import note_entered, open_turn
from turnkeep.tool_loops import Owner, Paused

if TYPE_CHECKING:
    from turnkeep.memory import Memory
    from turnkeep.tools import Tools


class Turn(Occasion, turnhooks.Turn):
    """A reply that asks for tools pauses the turn, and the turn given their results resumes it."""

    span_name = "turnkeep.turn"

    server_keeps_history = False
    """If set, the block goes in `system` whatever the role, as messages would be stored."""
    sends_messages_only = False
    """If set, nothing will read `system`, so the block must go in the messages."""
    calls_are_final = False
    """If set, a reply that asks for tools completes the turn, as their results may never come."""
    is_model_call = False
    """If set, and an open turn around this one has the same question, that turn does the work."""

    _withheld = False
    _question_retained = False
    _follows: Paused | None = None

    def __init__(
        self, memory: "Memory", messages: object, caller: Caller, at: object, system: Any = ...
    ) -> None:
        super().__init__(memory, messages, caller, at)
        self._system: Any | EllipsisType = content_without_blocks(system)
        self._given = messages

    @property
    def system(self) -> Any:
        """For an API's separate system field: `system=`, plus the block if `role="system"`."""
        wanted = self.server_keeps_history or self._memory.settings.role == "system"
        block = self.recall.text if wanted else ""
        return after_system("" if self._system is ... else self._system, block)

    @functools.cached_property
    def tools(self) -> "Tools":
        """Memory tools for the model, locked to this turn's scopes."""
        from turnkeep.tools import Tools

        return Tools(self._memory, self._bindings, self._caller, self)

    def call_tool(self, name: str, arguments: str | Mapping[str, Any]) -> str:
        """Run one of `tools`, and return its result as JSON for the model."""
        return self.tools.call(name, arguments)

    async def acall_tool(self, name: str, arguments: str | Mapping[str, Any]) -> str:
        return await self.tools.acall(name, arguments)

    def withhold(self) -> None:
        """Keep this exchange out of memory, as when it asks for something to be forgotten."""
        if self._completed:
            raise UsageError("This turn has been queued. Call withhold() before complete().")
        self._withheld = True

    def is_open_for(self, memory: "Memory", caller: Caller) -> bool:
        return not self._left and self._memory is memory and self._caller.user == caller.user

    @property
    def _owner(self) -> Owner:
        return self._caller.user, tuple(binding.lane for binding in self._bindings)

    def _begin(self) -> Steps[None]:
        resumed = yield from self._join_tool_loop()
        if outer := self._enclosing_turn():
            self._recall, self._withheld = outer.recall, True
        elif not (resumed and (yield from self._memory.recaller.still_holds(self._recall))):
            yield from self.recall_now(self._seen_session() or self._conversation.continues)
        self._messages = self._with_block()
        yield from self._fire("turn.started", adopt=True, resumed=resumed)

    def _with_block(self) -> Any:
        conversation, block, role = (
            self._conversation,
            self._recall.text,
            self._memory.settings.role,
        )
        if self.server_keeps_history or (role == "system" and self._system is not ...):
            block = ""
        elif block and role == "system" and takes_no_system_message(conversation.messages):
            block, role = (block if self.sends_messages_only else ""), "user"
        return inject(conversation, block, role)

    def _enclosing_turn(self) -> "Turn | None":
        outer = open_turn(self._memory, self._caller)
        if outer and outer._owner == self._owner:
            passed_on = isinstance(self._given, list) and self._given is outer._messages
            if passed_on or (self.is_model_call and outer._asked[-1:] == self._asked[-1:]):
                return outer
        if not self.is_model_call:
            note_entered(self)
        return None

    def _join_tool_loop(self) -> Steps[bool]:
        """Take over from a paused turn. True if this is that turn, going on."""
        loops, conversation = self._memory.tool_loops, self._conversation
        if not (conversation.results or conversation.interrupted):
            return False
        if paused := loops.find(self._owner, conversation.results, conversation.asked):
            self._resume(paused, conversation.asked[len(paused.sent) :])
            return True
        paused = loops.find(self._owner, conversation.interrupted, [])
        if not paused or paused.question_retained:
            return False
        if conversation.shows_media:  # Some APIs take a tool's image only in a user message.
            self._resume(paused, [])
            return True
        # The user has broken in, so their earlier question will get no answer of its own.
        self._follows = paused
        if not paused.withheld and (yield from self._memory.recaller.still_holds(paused.recall)):
            self._asked = paused.asked + self._asked
        return False

    def _resume(self, paused: Paused, added: list[str]) -> None:
        self.id, self.at, self._began = paused.turn_id, paused.at, paused.began
        self._asked = paused.asked + added
        self._recall, self._follows = paused.recall, paused
        self._withheld |= paused.withheld
        self._question_retained = paused.question_retained

    def _seen_session(self) -> bool:
        if self._caller.session is None:
            return False
        key = hash((self._caller.user, self._caller.session))
        seen = key in self._memory.sessions
        self._memory.sessions.put(key, None)
        return seen

    def _new_reader(self) -> ChunkReader:
        return ChunkReader()

    def _accept(self, reply: Any) -> None:
        try:
            read = read_reply(reply)
        except Exception:
            read = Reply(unreadable=type(reply).__name__)
        self._failure = FailedReply("The model's response failed.") if read.failed else None
        self._paused = bool(read.calls or read.unfinished) and not read.failed
        if read.failed:
            return
        if self._paused:
            final = self.calls_are_final and not read.unfinished
            self._pause(read, final)
            if not final:
                return
        if read.unreadable:
            message = f"A reply of type {read.unreadable} could not be read, so only the user's "
            self.report(UnreadableReply(message + "words were kept. Pass its text."), "retain")
        if self._follows:
            answered = self._conversation.results + self._conversation.interrupted
            self._memory.tool_loops.end(self._owner, answered, self._follows)
        self._note_heard(self._asked + self._conversation.asked[-1:], self.at)
        jobs = [] if self._withheld else self._jobs_for_reply(read.text)
        self._completed_with(read.text, jobs)

    def _stored_form(self, event: Event) -> Event:
        stored = super()._stored_form(event)
        return dataclasses.replace(stored, messages=[], reply=None) if self._withheld else stored

    def _exchange(self, question: tuple[str, bool], reply: str) -> Exchange:
        exchange = super()._exchange(question, reply)
        return dataclasses.replace(exchange, user="") if self._question_retained else exchange

    def _pause(self, reply: Reply, final: bool) -> None:
        # The app may run the tool between rounds, where this turn would not see it.
        if any("__" in name and self.tools.erases(name) for name in reply.calls.values()):
            self.withhold()
        paused = Paused(
            # Should the results come after all, the answer is an exchange of its own.
            str(uuid.uuid4()) if final else self.id,
            self.at,
            self._began,
            self._asked,
            self._conversation.asked,
            self._recall,
            self._withheld,
            final or self._question_retained,
        )
        self._memory.tool_loops.pause(self._owner, reply.calls, paused)
