"""The fields of a message, whether it is a dictionary or an SDK's object."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

_TEXT_TYPES = ("text", "input_text", "output_text", None)
_ROLES = {
    "developer": "system",
    "function": "tool",
    "human": "user",
    "ai": "assistant",
    "AIMessageChunk": "assistant",
}


def field(value: Any, name: str) -> Any:
    if type(value) is dict or isinstance(value, Mapping):
        return value.get(name)
    return getattr(value, name, None)


def with_field(value: Any, name: str, new: object) -> Any:
    """A copy with one field changed."""
    if isinstance(value, Mapping):
        return {**value, name: new}
    if isinstance(value, tuple):
        return value._replace(**{name: new})  # type: ignore[attr-defined]
    changed = copy.copy(value)
    object.__setattr__(changed, name, new)
    return changed


def role_of(message: Any) -> str | None:
    """`user`, `assistant`, `system` or `tool`, or else the type of a Responses item."""
    role = field(message, "role") or field(message, "type")
    return _ROLES.get(role, role) if isinstance(role, str) else None


def parts_of(content: Any) -> Sequence[Any]:
    return content if isinstance(content, list | tuple) else ()


def text_of_part(part: Any) -> str | None:
    if isinstance(part, str):
        return part
    text = field(part, "text") if field(part, "type") in _TEXT_TYPES else None
    return text if isinstance(text, str) else None


def text_of(content: Any, separator: str = "\n") -> str:
    """The words of a message's content, without its images, thinking or tool traffic."""
    if isinstance(content, str):
        return content
    return separator.join(filter(None, map(text_of_part, parts_of(content))))


def calls_in(message: Any) -> dict[str, str]:
    """The tools that a message asks the app to run, as names by call id."""
    calls = [
        *parts_of(field(message, "tool_calls")),
        *(
            part
            for part in parts_of(field(message, "content"))
            if field(part, "type") == "tool_use"
        ),
    ]
    named = {
        str(field(call, "id") or ""): str(field(field(call, "function") or call, "name"))
        for call in calls
    }
    if legacy := field(message, "function_call"):
        named[""] = str(field(legacy, "name"))
    kind = str(field(message, "type"))
    if kind.endswith("_call") and (id := field(message, "call_id")):
        named[str(id)] = str(field(message, "name"))
    elif kind == "mcp_approval_request":
        named[str(field(message, "id"))] = str(field(message, "name"))
    return named


def results_in(message: Any) -> list[str]:
    """The ids of the tool calls that a message answers."""
    role = role_of(message) or ""
    if role == "tool":
        return [str(field(message, "tool_call_id") or "")]
    if role.endswith(("_call_output", "_approval_response")):
        return [str(field(message, "call_id") or field(message, "approval_request_id"))]
    parts = parts_of(field(message, "content"))
    return [str(field(p, "tool_use_id")) for p in parts if field(p, "type") == "tool_result"]
