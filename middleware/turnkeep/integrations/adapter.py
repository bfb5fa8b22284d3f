"""What the framework adapters share."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pydantic_core

from turnhooks.queue import Lane
from turnkeep.errors import UsageError, install_hint
from turnkeep.identity import Caller, Context, Session, User
from turnkeep.scope import NOBODY, scope_of
from turnkeep.slots import Binding
from turnkeep.tools import Tool, Tools
from turnkeep.turn import Turn

if TYPE_CHECKING:
    from turnkeep.memory import Memory

UserSource = User | Callable[[Any], User]
SessionSource = Session | Callable[[Any], Session | None] | None
ContextSource = Context | Callable[[Any], Context | None] | None

RECENT_MESSAGES = 48
"""How much of the history before the question is translated. A turn looks no further back."""


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(install_hint(error.name or extra, extra)) from error


@dataclass(frozen=True, slots=True)
class Adapter:
    """A memory, and how to tell from a framework's run context whose turn it is."""

    memory: "Memory"
    user: UserSource
    session: SessionSource
    context: ContextSource

    def caller(self, run: object) -> Caller:
        sources = (self.user, self.session, self.context)
        values: list[Any] = [source(run) if callable(source) else source for source in sources]
        return self.memory.identities.resolve(*values)

    def turn(self, caller: Caller, messages: object, system: object = "") -> Turn:
        return Turn(self.memory, messages, caller, None, system)

    def tools(self, caller: Caller) -> Tools:
        return Tools(self.memory, self.memory.bind(caller), caller)

    def tool_definitions(self) -> list[Tool]:
        """For frameworks that list their tools before there is a user."""
        bindings = [
            Binding(slot, scope_of(NOBODY, slot.namespace), Lane(slot.destination, ""))
            for slot in self.memory.slots.values()
        ]
        return Tools(self.memory, bindings, Caller(None)).definitions()

    @property
    def block_is_system(self) -> bool:
        return self.memory.settings.role == "system"


def answer_text(output: object) -> str:
    """A run's output as the reply to retain: structured output becomes JSON, and media nothing."""
    if isinstance(output, str):
        return output
    with contextlib.suppress(ValueError):
        return "" if output is None else pydantic_core.to_json(output).decode()
    return ""


def tool_result(call_id: str) -> dict[str, str]:
    """All that a turn needs to know of a tool's result."""
    return {"role": "tool", "tool_call_id": call_id, "content": ""}
