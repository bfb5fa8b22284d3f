"""Hooks around the turns of a chat loop: isolated, traced, and durable when in the background."""

from turnhooks.errors import Failure, Rejected, TurnError, Unavailable, UsageError
from turnhooks.events import Event
from turnhooks.runner import Runner
from turnhooks.turn import Turn

__all__ = [
    "Event",
    "Failure",
    "Rejected",
    "Runner",
    "Turn",
    "TurnError",
    "Unavailable",
    "UsageError",
]
