"""Finding the turn that the current code is running inside."""

import weakref
from contextvars import ContextVar
from typing import TYPE_CHECKING

from turnkeep.identity import Caller

if TYPE_CHECKING:
    from turnkeep.memory import Memory
    from turnkeep.turn import Turn

# Never reset, since a turn may be left in another context than the one it was entered in.
_innermost: ContextVar["weakref.ref[Turn] | None"] = ContextVar("turnkeep.turn", default=None)


def note_entered(turn: "Turn") -> None:
    _innermost.set(weakref.ref(turn))


def open_turn(memory: "Memory", caller: Caller) -> "Turn | None":
    turn = (reference := _innermost.get()) and reference()
    return turn if turn and turn.is_open_for(memory, caller) else None


def withhold_open_turn(memory: "Memory", caller: Caller, turn: "Turn | None" = None) -> None:
    """A turn in which something is forgotten would usually store it again."""
    if (turn := turn or open_turn(memory, caller)) and not turn.completed:
        turn.withhold()
