"""What can go wrong.

UsageError          the caller's mistake, raised at once
Failure             a runtime fault, whose message never holds a user's text
    Unavailable     waiting may help
    Rejected        it will not
TurnError           what `on_error` receives: where a fault struck, and its cause
"""

import traceback
from typing import Literal

Phase = Literal["recall", "retain", "hook"]


class UsageError(ValueError):
    """Wrong configuration or arguments. The message names the fix."""


class Failure(Exception):
    """A runtime fault. The message is logged, so it must hold no message text or secret."""


class Unavailable(Failure):
    """The work may succeed later, and is retried for as long as it takes.

    `retry_after` is a wait in seconds that the service demanded. `suspect` says that the request
    itself may be to blame, as with HTTP 500, so later work is eventually let past it.
    """

    def __init__(
        self, message: str, *, retry_after: float | None = None, suspect: bool = False
    ) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.suspect = suspect


class Rejected(Failure):
    """The request was definitely refused, and would be again."""


class TurnError(Exception):
    """A fault that the turn survived."""

    def __init__(
        self,
        cause: BaseException,
        *,
        turn_id: str | None = None,
        slot: str | None = None,
        hook: str | None = None,
    ) -> None:
        super().__init__(describe(cause))
        self.cause = self.__cause__ = cause
        self.turn_id = turn_id
        self.slot = slot
        self.hook = hook


def describe(error: BaseException) -> str:
    """Words that are safe to log: a stranger's exception may quote the conversation."""
    if isinstance(error, Failure | UsageError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    place = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
    return f"{type(error).__name__}{place}"
