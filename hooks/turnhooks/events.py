"""What a hook is told."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, get_args

import pydantic_core

EventName = Literal[
    "turn.started",
    "turn.completed",
    "turn.failed",
    "turn.cancelled",
    "compaction.requested",
    "compaction.completed",
]
EVENT_NAMES: tuple[EventName, ...] = get_args(EventName)


@dataclass(slots=True)
class Event:
    """Each hook gets a copy of its own.

    What a `turn.started` hook leaves in `messages` is what the turn goes on with. `resumed` is
    true on a later round of a tool loop. A background hook gets the event as it came back from
    JSON, with the name of the exception's type as `error`.
    """

    name: EventName
    turn_id: str
    at: datetime
    messages: Any
    reply: Any = None
    error: BaseException | str | None = None
    user: Any = None
    session: str | None = None
    context: Mapping[str, Any] = field(default_factory=dict)
    resumed: bool = False

    def copy(self) -> "Event":
        messages, context = _copied(self.messages), _copied(self.context)
        return dataclasses.replace(self, messages=messages, context=context)

    def to_payload(self) -> dict[str, Any]:
        payload = {name: getattr(self, name) for name in self.__slots__}
        error = type(self.error).__name__ if self.error else None
        return payload | {"at": self.at.isoformat(), "error": error, "context": dict(self.context)}

    @classmethod
    def from_payload(cls, payload: Mapping[str, Any]) -> "Event":
        user = tuple(payload["user"]) if isinstance(payload["user"], list) else payload["user"]
        return cls(**{**payload, "at": datetime.fromisoformat(payload["at"]), "user": user})


def _copied(value: Any) -> Any:
    """Lists and dictionaries are copied all the way down. Other objects may not bear copying."""
    if type(value) is dict:
        return {name: _copied(inner) for name, inner in value.items()}
    return [_copied(inner) for inner in value] if type(value) is list else value


def jsonable(value: object) -> object:
    """For `json.dumps(default=)`: SDK objects, dataclasses, dates and the like."""
    return pydantic_core.to_jsonable_python(value, bytes_mode="base64")
