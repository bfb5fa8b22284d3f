"""Taking old blocks out of a history, without touching the caller's objects."""

from collections.abc import Sequence
from typing import Any

from turnkeep.errors import UsageError
from turnkeep.fence import defuse, strip_blocks
from turnkeep.messages.shapes import calls_in, field, role_of, text_of_part, with_field


def without_blocks(messages: Sequence[Any]) -> list[Any]:
    """A new list. Messages that held no sentinel are the caller's own objects."""
    kept = []
    for message in messages:
        if type(message) is dict:
            content = message.get("content")
            if "<!--" not in content if type(content) is str else _is_plain_text(content):
                kept.append(message)
                continue
        elif role_of(message) is None:
            raise not_a_message(message)
        cleaned = _without_blocks_in(message)
        if cleaned is message or message is messages[-1] or not _is_hollow(cleaned):
            kept.append(cleaned)
    return kept


def not_a_message(message: object) -> UsageError:
    return UsageError(
        f"messages holds a {type(message).__name__} that is not a chat message. Each must have a "
        'role and content, as in {"role": "user", "content": "Hello"}.'
    )


def content_without_blocks(content: Any, from_tool: bool = False) -> Any:
    """The same object if nothing had to change."""
    if isinstance(content, str):
        # We never put a block in a tool's output, so one there is something the tool had to say.
        stripped = defuse(content) if from_tool else strip_blocks(content)
        return content if stripped == content else stripped
    if not isinstance(content, list | tuple):
        return content
    parts = [(part, _without_blocks_in(part, from_tool)) for part in content]
    if all(old is new for old, new in parts):
        return content
    return [new for old, new in parts if old is new or text_of_part(new) != ""]


def _is_plain_text(content: object) -> bool:
    """A quick test for the commonest list of parts, since it is run on the whole history."""
    if type(content) is not list:
        return False
    for part in content:
        text = part.get("text") if type(part) is dict else None
        if type(text) is not str or "<!--" in text:
            return False
    return True


def _without_blocks_in(holder: Any, from_tool: bool = False) -> Any:
    if isinstance(holder, str):
        return content_without_blocks(holder, from_tool)
    from_tool = from_tool or role_of(holder) in ("tool", "tool_result")
    for name in ("content", "text", "output"):
        if isinstance(old := field(holder, name), str | list | tuple):
            new = content_without_blocks(old, from_tool or name == "output")
            return holder if new is old else with_field(holder, name, new)
    return holder


def _is_hollow(message: Any) -> bool:
    spoken = role_of(message) in ("system", "user", "assistant")
    return spoken and not field(message, "content") and not calls_in(message)
