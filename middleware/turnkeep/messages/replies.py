"""What a model's response comes to: words for the user, or tools for the app to run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from dataclasses import field as default
from typing import Any

from turnkeep.errors import Failure
from turnkeep.messages.shapes import calls_in, field, parts_of, results_in, role_of, text_of


class UnreadableReply(Failure):
    """The reply was in no shape that we know."""


class FailedReply(Failure):
    """The model's response said that it had failed."""


@dataclass(frozen=True, slots=True)
class Reply:
    """`calls` are tool names by call id. `unreadable` is the type of what could not be read."""

    text: str = ""
    calls: Mapping[str, str] = default(default_factory=dict)
    unfinished: bool = False
    unreadable: str | None = None
    failed: bool = False


def read_reply(reply: Any) -> Reply:
    if reply is None or isinstance(reply, str):
        return Reply(reply or "")
    if isinstance(reply, Reply):
        return reply
    if isinstance(reply, list | tuple):
        return _read_items(reply)
    if choices := parts_of(field(reply, "choices")):
        if field(choices[0], "finish_reason") == "error":
            return Reply(failed=True)
        message = field(choices[0], "message")
        return _read_message(message) if message else read_reply(field(choices[0], "text"))
    status = field(reply, "status")
    if status in ("failed", "cancelled") or field(reply, "error"):
        return Reply(failed=True)
    if isinstance(output := field(reply, "output"), list):
        return (
            Reply(unfinished=True) if status in ("queued", "in_progress") else _read_items(output)
        )
    has_content = isinstance(field(reply, "content"), str | list)
    if has_content or calls_in(reply) or role_of(reply) == "assistant":
        return _read_message(reply, unfinished=field(reply, "stop_reason") == "pause_turn")
    # Where other SDKs and agent frameworks keep the answer.
    for name in ("message", "final_output", "output", "text"):
        if (inner := field(reply, name)) is not None:
            return read_reply(inner)
    return Reply(unreadable=type(reply).__name__)


def _read_message(message: Any, unfinished: bool = False) -> Reply:
    return Reply(text_of(field(message, "content"), ""), calls_in(message), unfinished)


def _read_items(items: Sequence[Any]) -> Reply:
    """Responses output, a list of messages, or the parts of one."""
    texts = [text_of(items, "")]
    calls = calls_in({"content": items})
    for item in items:
        role = role_of(item)
        if role in ("user", "tool"):
            texts.clear()
        elif role == "assistant":
            texts.append(text_of(field(item, "content"), ""))
        calls |= calls_in(item)
        for id in results_in(item):
            calls.pop(id, None)
    return Reply("\n\n".join(filter(None, texts)), calls)
