"""Automatic long-term memory for any Python chat loop."""

import importlib
from typing import TYPE_CHECKING, Any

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
    "ANONYMOUS": "turnkeep.scope",
    "INSTRUCTIONS": "turnkeep.instructions",
    "Event": "turnhooks",
    "ForgetError": "turnkeep.errors",
    "Item": "turnkeep.contract",
    "Memory": "turnkeep.memory",
    "NotFound": "turnkeep.errors",
    "Recall": "turnkeep.recall",
    "Slot": "turnkeep.slots",
    "Turn": "turnkeep.turn",
    "TurnContext": "turnkeep.slots",
    "TurnError": "turnkeep.errors",
    "UsageError": "turnkeep.errors",
    "hindsight_memory": "turnkeep.drop_in",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
