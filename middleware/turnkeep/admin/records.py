"""The export format, and the form that every imported entry takes."""

import json
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict

from turnkeep.contract import Exchange, Item
from turnkeep.scope import NOBODY, Identity, identity_of
from turnkeep.slots import Binding
from turnkeep.text import storable

FORMAT = "turnkeep-export"
VERSION = 1
HEADER = {"type": "header", "format": FORMAT, "version": VERSION}

# Repeating an import depends on these ids never changing.
_ID_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_OID, FORMAT)
# As seconds this is the year 5138, and as milliseconds 1973.
_MILLISECONDS_FROM = 1e11
_EARLIEST_TIMESTAMP = 1e8


@dataclass(frozen=True, slots=True)
class Entry:
    """One exchange or note from a file. Only an export's entries have a `slot`."""

    line: int
    id: str
    owner: Identity | None
    at: datetime | None
    user: str
    assistant: str = ""
    session: str | None = None
    saved: bool = False
    slot: str | None = None
    shared: bool = False


def stable_id(*parts: object) -> str:
    return str(uuid.uuid5(_ID_NAMESPACE, json.dumps(parts)))


def moment_of(value: object) -> datetime | None:
    """An ISO 8601 time (UTC if it has no offset), or Unix seconds or milliseconds."""
    if value is None or value == "":
        return None
    try:
        if isinstance(value, str) and not (len(value) > 8 and value.replace(".", "").isdecimal()):
            at = datetime.fromisoformat(value.strip())
        elif isinstance(value, str | int | float) and (stamp := float(value)) > _EARLIEST_TIMESTAMP:
            at = datetime.fromtimestamp(stamp / (1000 if stamp > _MILLISECONDS_FROM else 1), UTC)
        else:
            raise ValueError
        # Date arithmetic overflows at the calendar's ends, where programs put "no date".
        if not 1900 <= at.year < 9000:
            raise ValueError
    except (OSError, OverflowError, ValueError):
        raise ValueError(
            f"{str(value)[:40]!r} is not a usable time. "
            "Write ISO 8601, such as 2025-05-08T13:56:00Z, or Unix seconds"
        ) from None
    return at if at.tzinfo else at.replace(tzinfo=UTC)


def owner_of(value: object) -> Identity | None:
    if value is None:
        return None
    return identity_of(tuple(value) if isinstance(value, list) else value)


def session_of(value: object) -> str | None:
    return None if value in (None, "") else storable(str(identity_of(value, "session")))


class Record(BaseModel):
    """A line of an export. A `memory` is what a provider that keeps no exchanges has instead."""

    model_config = ConfigDict(frozen=True)

    type: Literal["exchange", "note", "memory"]
    slot: str
    owner: Annotated[Any, BeforeValidator(owner_of)]
    shared: bool = False
    id: str | None = None
    at: Annotated[datetime | None, BeforeValidator(moment_of)]
    session: Annotated[Any, BeforeValidator(session_of)] = None
    # Not `str`, as pydantic refuses a lone surrogate that scrubbing would mend.
    user: Any = None
    assistant: Any = None
    text: Any = None

    def entry(self, line: int) -> Entry:
        saved = self.type != "exchange"
        halves = (self.text, None) if saved else (self.user, self.assistant)
        if halves == (None, None) or not all(isinstance(half, str | None) for half in halves):
            raise ValueError(
                '"text" must be text' if saved else '"user" or "assistant" must be text'
            )
        user, assistant = (half or "" for half in halves)
        owner = NOBODY if self.owner is None else self.owner
        said = (self.at, user, assistant, self.session, saved)
        return Entry(line, self._uuid(user, assistant), owner, *said, self.slot, self.shared)

    def _uuid(self, *halves: str) -> str:
        try:
            return str(uuid.UUID(self.id or ""))
        except ValueError:
            return stable_id(self.id, self.at and self.at.isoformat(), *halves)


def record_of(binding: Binding, stored: Exchange | Item) -> dict[str, Any]:
    said: dict[str, Any]
    if isinstance(stored, Item):
        kind, said = "memory", {"text": stored.text, "source": stored.source}
    elif stored.saved:
        kind, said = "note", {"text": stored.user}
    else:
        kind, said = "exchange", {"user": stored.user, "assistant": stored.assistant}
    return {
        "type": kind,
        "slot": binding.slot.name,
        "owner": binding.scope.value or None,
        "shared": binding.scope.shared,
        "id": stored.id,
        "at": stored.at and stored.at.isoformat(),
        "session": stored.session,
        **said,
    }
