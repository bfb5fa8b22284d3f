"""Reading exchanges out of OpenAI-style chat transcripts."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from turnkeep.admin.records import Entry, moment_of, owner_of, session_of, stable_id
from turnkeep.messages.shapes import calls_in, results_in, role_of, text_of
from turnkeep.scope import Identity

_TIME_KEYS = (
    "at",
    "created_at",
    "createdAt",
    "timestamp",
    "create_time",
    "created",
    "date",
    "time",
)
_USER_KEYS = ("user", "user_id", "userId")
_SESSION_KEYS = ("session", "session_id", "sessionId", "conversation_id", "thread_id")
_ROLES = ("user", "assistant", "system", "tool")


class Transcripts:
    """Takes conversations, or messages one at a time. Raises `ValueError` for anything else."""

    def __init__(self) -> None:
        # Messages that come one to a line may interleave several conversations.
        self._open: dict[tuple[Identity | None, str | None], Entry] = {}
        self._last_speaker: dict[str | None, Identity | None] = {}
        self._unanswered: dict[str | None, set[Identity | None]] = {}
        self._repeats: Counter[int] = Counter()

    def read(self, line: int, value: Any) -> Iterator[Entry]:
        if isinstance(value, list) and any(_is_conversation(each) for each in value):
            for place, conversation in enumerate(value, 1):
                try:
                    yield from self._conversation(line, conversation)
                except ValueError as error:
                    raise ValueError(f"conversation {place}: {error}") from None
        elif isinstance(value, dict) and "role" in value:
            yield from self._message(line, value, Entry(line, "", None, None, ""))
        else:
            whole = {"messages": value} if isinstance(value, list) else value
            yield from self._conversation(line, whole)

    def finish(self) -> Iterator[Entry]:
        yield from map(self._identified, self._open.values())
        for state in (self._open, self._last_speaker, self._unanswered, self._repeats):
            state.clear()

    def _conversation(self, line: int, conversation: Any) -> Iterator[Entry]:
        if not _is_conversation(conversation):
            raise ValueError('expected an export, or an object with a list of "messages"')
        yield from self.finish()
        owner = owner_of(_first(conversation, _USER_KEYS))
        session = session_of(_first(conversation, (*_SESSION_KEYS, "id")))
        at = moment_of(_first(conversation, _TIME_KEYS))
        setting = Entry(line, "", owner, at, "", session=session)
        for place, message in enumerate(conversation["messages"], 1):
            try:
                yield from self._message(line, message, setting)
            except ValueError as error:
                raise ValueError(f"message {place}: {error}") from None
        yield from self.finish()

    def _message(self, line: int, message: Any, setting: Entry) -> Iterator[Entry]:
        role = _role(message)
        if role not in ("user", "assistant") or calls_in(message) or results_in(message):
            return
        if "content" not in message or not isinstance(message["content"], str | list | None):
            raise ValueError('"content" must be text, or a list of parts')
        text = text_of(message["content"])
        owner = owner_of(_first(message, _USER_KEYS))
        session = session_of(_first(message, _SESSION_KEYS)) or setting.session
        at = moment_of(_first(message, _TIME_KEYS))
        unanswered = self._unanswered.setdefault(session, set())
        if role == "user":
            owner = self._last_speaker[session] = owner or setting.owner
            unanswered.add(owner)
        else:
            owner = owner or self._addressee(session, setting.owner)
            unanswered.discard(owner)
        key = owner, session
        last = self._open.pop(key, None)
        if role == "assistant" and last:
            reply = "\n".join(filter(None, (last.assistant, text)))
            self._open[key] = replace(last, assistant=reply, at=last.at or at)
            return
        if last:
            yield self._identified(last)
        halves = (text, "") if role == "user" else ("", text)
        at = at or (last and last.at) or setting.at
        self._open[key] = Entry(line, "", owner, at, *halves, session)

    def _addressee(self, session: str | None, default: Identity | None) -> Identity | None:
        """A log often names the user only on their own messages."""
        unanswered = self._unanswered[session]
        if len(unanswered) > 1:
            raise ValueError('several users await a reply, so this one needs a "user"')
        return next(iter(unanswered), self._last_speaker.get(session, default))

    def _identified(self, entry: Entry) -> Entry:
        """The id comes from what was said and when, so a longer copy adds only its end."""
        said = entry.session, entry.at and entry.at.timestamp(), entry.user, entry.assistant
        fingerprint = hash((entry.owner, said))
        self._repeats[fingerprint] += 1
        return replace(entry, id=stable_id(*said, self._repeats[fingerprint]))


def _is_conversation(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("messages"), list)


def _role(message: Any) -> str:
    if not isinstance(message, dict) or (role := role_of(message)) is None:
        raise ValueError('needs a "role" and "content"')
    role = role_of({"role": role.strip().lower()}) or ""
    # The Responses API's tool calls and reasoning have a type in place of a role.
    if role not in _ROLES and ("role" in message or role == "message"):
        raise ValueError(f'"role" must be one of: {", ".join(_ROLES)}')
    return role


def _first(fields: dict[str, Any], names: tuple[str, ...]) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)
