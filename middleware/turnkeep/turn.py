"""A turn with memory: recall as it starts, retain as it completes."""

import dataclasses
import functools
import uuid
import weakref
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from types import EllipsisType
from typing import TYPE_CHECKING, Any

import turnhooks
from turnhooks.steps import Steps
from turnkeep.contract import Exchange
from turnkeep.identity import Caller
from turnkeep.messages.chunks import ChunkReader
from turnkeep.messages.cleaning import content_without_blocks
from turnkeep.messages.injection import after_system, inject
from turnkeep.messages.replies import Reply, UnreadableReply, read_reply
from turnkeep.occasion import Occasion
from turnkeep.tool_loops import Owner, Paused

if TYPE_CHECKING:
    from turnkeep.memory import Memory
    from turnkeep.tools import Tools

_innermost: ContextVar["weakref.ref[Turn] | None"] = ContextVar("turnkeep.turn", default=None)


class Turn(Occasion, turnhooks.Turn):
    """A reply that asks for tools pauses the turn, and the turn given their results resumes it."""

    span_name = "turnkeep.turn"

    server_keeps_history = False
    """If set, the block goes in `system` whatever the role, as messages would be stored."""
    calls_are_final = False
    """If set, a reply that asks for tools completes the turn, as their results may never come."""
    is_model_call = False
    """If set, and an open turn around this one has the same question, that turn does the work."""
    _question_retained = False

    def __init__(
        self, memory: "Memory", messages: object, caller: Caller, at: object, system: Any = ...
    ) -> None:
        super().__init__(memory, messages, caller, at)
        self._system: Any | EllipsisType = content_without_blocks(system)
        self._withheld = False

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
        self._withheld = True

    @property
    def _owner(self) -> Owner:
        return self._caller.user, tuple(binding.lane for binding in self._bindings)

    def _begin(self) -> Steps[None]:
        memory, conversation = self._memory, self._conversation
        paused = conversation.results and memory.tool_loops.find(
            self._owner, conversation.results, conversation.asked
        )
        if paused:
            self._resume(paused)
        if outer := self._enclosing_turn():
            self._recall, self._withheld = outer.recall, True
        elif not (paused and (yield from memory.recaller.still_holds(paused.recall))):
            yield from self.recall_now(self._seen_session() or conversation.continues)
        role = memory.settings.role
        apart = self.server_keeps_history or (role == "system" and self._system is not ...)
        self._messages = inject(conversation, "" if apart else self._recall.text, role)
        yield from self._fire("turn.started", adopt=True, resumed=bool(paused))

    def _enclosing_turn(self) -> "Turn | None":
        if not self.is_model_call:
            _innermost.set(weakref.ref(self))
            return None
        outer = (reference := _innermost.get()) and reference()
        if not outer or outer._left or outer._memory is not self._memory:
            return None
        is_same = outer._owner == self._owner and outer._asked[-1:] == self._asked[-1:]
        return outer if is_same else None

    def _resume(self, paused: Paused) -> None:
        self.id, self.at, self._began = paused.turn_id, paused.at, paused.began
        self._asked = paused.asked + [text for text in self._asked if text not in paused.asked]
        self._recall, self._withheld = paused.recall, paused.withheld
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
        self._paused = bool(read.calls or read.unfinished)
        if self._paused:
            final = self.calls_are_final and not read.unfinished
            self._pause(read, final)
            if not final:
                return
        if read.unreadable:
            message = f"A reply of type {read.unreadable} could not be read, so only the user's "
            self.report(UnreadableReply(message + "words were kept. Pass its text."), "retain")
        if self._conversation.results:
            self._memory.tool_loops.end(self._owner, self._conversation.results, self.id)
        jobs = [] if self._withheld else self._jobs_for_reply(read.text)
        self._completed_with(read.text, jobs)

    def _exchange(
        self, id: str, asked: Iterable[str], question: tuple[str, bool], reply: str
    ) -> Exchange:
        exchange = super()._exchange(id, asked, question, reply)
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
            self._recall,
            self._withheld,
            final or self._question_retained,
        )
        self._memory.tool_loops.pause(self._owner, reply.calls, paused)
