"""A request body as a turn, and the body to send in its place."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from turnkeep.identity import Caller
from turnkeep.messages.shapes import field, parts_of
from turnkeep.turn import Turn

if TYPE_CHECKING:
    from turnkeep.memory import Memory


@dataclass(frozen=True, slots=True)
class Api:
    """What an API calls its history, and its system prompt if that is a separate field."""

    history: str
    system: str | None = None

    def turn(self, memory: "Memory", caller: Caller, body: Mapping[str, Any]) -> Turn:
        system = _listed(body.get(self.system) or "") if self.system else ...
        turn = Turn(memory, _listed(body[self.history]), caller, None, system)
        turn.server_keeps_history = self is _RESPONSES and any(map(body.get, _SERVER_HISTORY))
        turn.is_model_call = True
        turn.calls_are_final = _forces_one_tool(body)
        return turn

    def body(self, turn: Turn, body: Mapping[str, Any]) -> dict[str, Any]:
        sent = {**body, self.history: turn.messages}
        if self.system and ((system := turn.system) or body.get(self.system)):
            sent[self.system] = system
        return sent


_RESPONSES = Api("input", "instructions")
_APIS = {
    "/chat/completions": Api("messages"),
    "/responses": _RESPONSES,
    "/v1/messages": Api("messages", "system"),
}
_SERVER_HISTORY = ("previous_response_id", "conversation", "store")


def api_of(path: str, body: object) -> Api | None:
    """None for a request that holds no conversation."""
    api = _APIS.get(path.partition("?")[0])
    return api if api and field(body, api.history) else None


def _listed(value: Any) -> Any:
    """The SDKs take any iterable, and a generator can be read only once."""
    is_lazy = isinstance(value, Iterable) and not isinstance(value, str | list | Mapping)
    return list(value) if is_lazy else value


def _forces_one_tool(body: Mapping[str, Any]) -> bool:
    """This is how apps ask for structured output, and they send no result back."""
    choice = body.get("tool_choice")
    kind = choice if isinstance(choice, str) else field(choice, "type")
    if kind in ("required", "any"):
        return len(parts_of(body.get("tools"))) == 1
    return kind in ("function", "custom", "tool") or bool(field(body.get("function_call"), "name"))
