"""Automatic long-term memory for any Python chat loop."""

from typing import TYPE_CHECKING

from turnkeep import lazy

if TYPE_CHECKING:
    from turnhooks import Event
    from turnkeep.contract import Item
    from turnkeep.drop_in import hindsight_memory
    from turnkeep.errors import ForgetError, NotFound, TurnError, UsageError
    from turnkeep.instructions import INSTRUCTIONS
    from turnkeep.memory import Memory
    from turnkeep.recall import Recall
    from turnkeep.scope import ANONYMOUS
    from turnkeep.slots import Slot, TurnContext
    from turnkeep.turn import Turn

__all__ = [
    "ANONYMOUS",
    "INSTRUCTIONS",
    "Event",
    "ForgetError",
    "Item",
    "Memory",
    "NotFound",
    "Recall",
    "Slot",
    "Turn",
    "TurnContext",
    "TurnError",
    "UsageError",
    "hindsight_memory",
]

# Names load on first use, since the command line and the pytest plugin need few of them.
_MODULES = {
    "ANONYMOUS": ".scope",
    "INSTRUCTIONS": ".instructions",
    "Event": "turnhooks",
    "ForgetError": ".errors",
    "Item": ".contract",
    "Memory": ".memory",
    "NotFound": ".errors",
    "Recall": ".recall",
    "Slot": ".slots",
    "Turn": ".turn",
    "TurnContext": ".slots",
    "TurnError": ".errors",
    "UsageError": ".errors",
    "hindsight_memory": ".drop_in",
}

__getattr__ = lazy.attributes(__name__, _MODULES)


def __dir__() -> list[str]:
    return __all__
