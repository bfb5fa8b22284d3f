"""Putting the block into a copy of the history."""

from typing import Any

from turnkeep.messages.conversation import Conversation
from turnkeep.messages.shapes import field, parts_of, role_of, with_field

# Only Anthropic's API has these parts, and it takes no system message.
_ANTHROPIC_PARTS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "document")


def inject(conversation: Conversation, block: str, role: str) -> Any:
    """The messages to send, in the form that the caller gave them."""
    messages, at = list(conversation.messages), conversation.question_at
    if block and at is not None and (role == "user" or conversation.is_text):
        content = _in_front(field(messages[at], "content"), block)
        messages[at] = with_field(messages[at], "content", content)
    elif block:
        spoken = (index for index, message in enumerate(messages) if role_of(message) != "system")
        messages.insert(next(spoken, len(messages)), {"role": role, "content": block})
    return messages[0]["content"] if conversation.is_text else messages


def after_system(system: Any, block: str) -> Any:
    """A separate system field, as text or parts, with the block at its end."""
    if not (system and block):
        return block or system
    if isinstance(system, str):
        return f"{system}\n\n{block}"
    return [*system, {"type": "text", "text": block}]


def _in_front(content: Any, block: str) -> Any:
    if not isinstance(content, list | tuple):
        return f"{block}\n\n{content}" if content else block
    is_responses = any(str(field(part, "type")).startswith("input_") for part in content)
    cached = [index for index, part in enumerate(content, 1) if field(part, "cache_control")]
    at = max(cached, default=0)
    part = {"type": "input_text" if is_responses else "text", "text": block}
    return [*content[:at], part, *content[at:]]


def takes_no_system_message(messages: list[Any]) -> bool:
    return any(
        field(part, "type") in _ANTHROPIC_PARTS or field(part, "source")
        for message in messages
        if type(message) is not dict or type(message.get("content")) is not str
        for part in parts_of(field(message, "content"))
    )
