"""Memory for a Pydantic AI agent, as a capability."""

import copy
import dataclasses
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

from turnkeep.identity import Caller
from turnkeep.integrations.adapter import (
    RECENT_MESSAGES,
    Adapter,
    ContextSource,
    SessionSource,
    UserSource,
    answer_text,
    needs_extra,
    tool_result,
)
from turnkeep.messages.replies import Reply
from turnkeep.turn import Turn

with needs_extra("pydantic-ai"):
    from pydantic_ai import AgentRunResult, DeferredToolRequests, RunContext, Tool
    from pydantic_ai import messages as ai
    from pydantic_ai.capabilities import AbstractCapability, WrapRunHandler
    from pydantic_ai.models import ModelRequestContext
    from pydantic_ai.toolsets import FunctionToolset

if TYPE_CHECKING:
    from turnkeep.memory import Memory

_OUTPUT_TOOL = "final_result"


class MemoryCapability(AbstractCapability[Any]):
    """Makes each run a turn.

    `user`, `session` and `context` are values, or functions of the `RunContext`.
    With `tools=True` the model is also offered the memory tools.
    """

    _caller: Caller | None = None
    _turn: Turn | None = None

    def __init__(
        self,
        memory: "Memory",
        *,
        user: UserSource = ...,
        session: SessionSource = None,
        context: ContextSource = None,
        tools: bool = False,
    ) -> None:
        super().__init__()
        self._adapter = Adapter(memory, user, session, context)
        self._offers_tools = tools

    # The base class is a dataclass, by whose fields all instances would be equal.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        run = copy.copy(self)
        run._caller = self._adapter.caller(ctx)
        return run

    def get_toolset(self) -> FunctionToolset[Any] | None:
        if not (self._offers_tools and self._caller):
            return None
        return FunctionToolset(
            [
                Tool.from_schema(
                    self._call_tool, tool.name, tool.description, tool.parameters, takes_ctx=True
                )
                for tool in self._adapter.tools(self._caller).definitions()
            ]
        )

    async def wrap_run(
        self, ctx: RunContext[Any], *, handler: WrapRunHandler
    ) -> AgentRunResult[Any]:
        caller = self._caller or self._adapter.caller(ctx)
        async with self._adapter.turn(caller, _history(ctx)) as self._turn:
            result = await handler()
            self._turn.complete(_reply(result))
        return result

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        if self._turn and (block := self._turn.recall.text):
            request_context.messages = messages = list(request_context.messages)
            if self._adapter.block_is_system:
                _add_as_system(messages, block)
            else:
                _add_to_question(messages, block, ctx.prompt)
        return request_context

    async def _call_tool(self, ctx: RunContext[Any], /, **arguments: Any) -> str:
        assert self._turn is not None
        return await self._turn.acall_tool(ctx.tool_name or "", arguments)


def _history(ctx: RunContext[Any]) -> list[dict[str, str]]:
    start = max(0, (_question_at(ctx.messages) or 0) - RECENT_MESSAGES)
    history = [each for message in ctx.messages[start:] for each in _translated(message)]
    if ctx.prompt is not None:
        history.append({"role": "user", "content": _words(ctx.prompt)})
    elif responses := [each for each in ctx.messages[-2:] if isinstance(each, ai.ModelResponse)]:
        # The run continues one that stopped for deferred tools.
        history += [tool_result(call.tool_call_id) for call in responses[-1].tool_calls]
    return history


def _translated(message: ai.ModelMessage) -> Iterator[dict[str, str]]:
    if isinstance(message, ai.ModelResponse):
        yield {"role": "assistant", "content": message.text or ""}
        return
    for part in _prompts_in(message):
        yield {"role": "user", "content": _words(part.content)}


def _prompts_in(message: ai.ModelMessage, prompt: object = None) -> list[ai.UserPromptPart]:
    """What a function tool shows the model is also a user prompt, beside the tool's result."""
    from_tools = any(
        isinstance(part, ai.ToolReturnPart) and not part.tool_name.startswith(_OUTPUT_TOOL)
        for part in message.parts
    )
    return [
        part
        for part in message.parts
        if isinstance(part, ai.UserPromptPart) and (not from_tools or part.content == prompt)
    ]


def _words(content: str | Sequence[ai.UserContent]) -> str:
    if isinstance(content, str):
        return content
    texts = (part.content if isinstance(part, ai.TextContent) else part for part in content)
    return "\n".join(text for text in texts if isinstance(text, str))


def _reply(result: AgentRunResult[Any]) -> Reply:
    output = result.output
    if isinstance(output, DeferredToolRequests):
        waiting = [*output.calls, *output.approvals]
        return Reply(calls={call.tool_call_id: call.tool_name for call in waiting})
    # A run that only compacts the history has no output, and answers no question.
    compacted_only = output is None and not any(
        isinstance(message, ai.ModelResponse) for message in result.new_messages()
    )
    return Reply(answer_text(output), unfinished=compacted_only)


def _question_at(messages: Sequence[ai.ModelMessage], prompt: object = None) -> int | None:
    newest_first = reversed(range(len(messages)))
    return next((at for at in newest_first if _prompts_in(messages[at], prompt)), None)


def _add_to_question(messages: list[Any], block: str, prompt: object) -> None:
    at = _question_at(messages, prompt)
    if at is None:
        messages.insert(0, ai.ModelRequest([ai.UserPromptPart(block)]))
        return
    old = _prompts_in(messages[at], prompt)[-1]
    new = dataclasses.replace(old, content=_in_front(old.content, block))
    parts = [new if part is old else part for part in messages[at].parts]
    messages[at] = dataclasses.replace(messages[at], parts=parts)


def _in_front(content: str | Sequence[ai.UserContent], block: str) -> Any:
    if isinstance(content, str):
        return f"{block}\n\n{content}"
    at = max((n for n, part in enumerate(content, 1) if isinstance(part, ai.CachePoint)), default=0)
    return [*content[:at], block, *content[at:]]


def _add_as_system(messages: list[Any], block: str) -> None:
    # Instructions would be the natural place, but they are recorded in the history.
    if not isinstance(messages[0], ai.ModelRequest):
        messages.insert(0, ai.ModelRequest([]))
    parts = list(messages[0].parts)
    at = next(
        (n for n, p in enumerate(parts) if not isinstance(p, ai.SystemPromptPart)), len(parts)
    )
    parts.insert(at, ai.SystemPromptPart(block))
    messages[0] = dataclasses.replace(messages[0], parts=parts)
