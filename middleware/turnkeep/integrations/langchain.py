"""Memory for a LangChain agent, as middleware.

No hook spans a run, and graph state would be checkpointed. So each model call pauses the turn,
under the id of the question, and the next call or the end of the run resumes it.
"""

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any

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
from turnkeep.messages.conversation import Conversation
from turnkeep.messages.injection import after_system, inject
from turnkeep.messages.replies import Reply
from turnkeep.messages.shapes import calls_in, text_of
from turnkeep.tools import Tool, Tools
from turnkeep.turn import Turn

with needs_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
    from langchain_core.messages import (
        AIMessage,
        BaseMessage,
        HumanMessage,
        SystemMessage,
        ToolMessage,
    )
    from langchain_core.tools import StructuredTool
    from langgraph.runtime import Runtime, get_runtime

if TYPE_CHECKING:
    from turnkeep.memory import Memory

Request = ModelRequest[Any]
Response = ModelResponse[Any]


class MemoryMiddleware(AgentMiddleware[Any, Any, Any]):
    """Makes each run a turn.

    `user`, `session` and `context` are values, or functions of the run's `Runtime`.
    With `tools=True` the model is also offered the memory tools.
    """

    def __init__(
        self,
        memory: "Memory",
        *,
        user: UserSource = ...,
        session: SessionSource = None,
        context: ContextSource = None,
        tools: bool = False,
    ) -> None:
        self._adapter = Adapter(memory, user, session, context)
        definitions = self._adapter.tool_definitions() if tools else []
        self.tools = [self._native(tool) for tool in definitions]

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        run = _Run(self._adapter, request.state, request.runtime)
        with run.turn:
            return run.pause(handler(run.with_block(request)))

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        run = _Run(self._adapter, request.state, request.runtime)
        async with run.turn:
            return run.pause(await handler(run.with_block(request)))

    def after_agent(self, state: Any, runtime: Runtime[Any]) -> None:
        run = _Run(self._adapter, state, runtime, history=2)
        with run.turn:
            run.turn.complete(_answer(state))

    async def aafter_agent(self, state: Any, runtime: Runtime[Any]) -> None:
        run = _Run(self._adapter, state, runtime, history=2)
        async with run.turn:
            run.turn.complete(_answer(state))

    def _native(self, tool: Tool) -> StructuredTool:
        def tools() -> Tools:
            return self._adapter.tools(self._adapter.caller(get_runtime()))

        def call(**arguments: Any) -> str:
            return tools().call(tool.name, arguments)

        async def acall(**arguments: Any) -> str:
            return await tools().acall(tool.name, arguments)

        return StructuredTool(
            name=tool.name,
            description=tool.description,
            args_schema=tool.parameters,
            func=call,
            coroutine=acall,
        )


class _Run:
    """The run's turn, as one hook sees it, with `history` messages from before the question."""

    def __init__(
        self, adapter: Adapter, state: Any, runtime: object, history: int = RECENT_MESSAGES
    ) -> None:
        messages: Sequence[BaseMessage] = state["messages"]
        at = _question_at(messages)
        self._block_is_system = adapter.block_is_system
        self._marker = f"question {at is not None and messages[at].id}"
        recent = messages[max(0, (at or 0) - history) :]
        chat = [each for message in recent if (each := _translated(message))]
        if at is not None:
            chat.append(tool_result(self._marker))
        self.turn: Turn = adapter.turn(adapter.caller(runtime), chat)

    def with_block(self, request: Request) -> Request:
        if not (block := self.turn.recall.text):
            return request
        if self._block_is_system:
            system = request.system_message or SystemMessage("")
            content = after_system(system.content, block)
            return request.override(system_message=system.model_copy(update={"content": content}))
        messages = list(request.messages)
        if (at := _question_at(messages)) is None:
            messages.insert(0, HumanMessage(block))
        else:
            messages[at : at + 1] = inject(Conversation([messages[at]]), block, "user")
        return request.override(messages=messages)

    def pause(self, response: Response) -> Response:
        calls = {id: name for message in response.result for id, name in calls_in(message).items()}
        self.turn.complete(Reply(calls={self._marker: "", **calls}))
        return response


def _is_the_users(message: BaseMessage) -> bool:
    """LangChain's summaries pose as human messages."""
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs


def _question_at(messages: Sequence[BaseMessage]) -> int | None:
    return next((n for n in reversed(range(len(messages))) if _is_the_users(messages[n])), None)


def _translated(message: BaseMessage) -> dict[str, str] | None:
    if isinstance(message, ToolMessage):
        return tool_result(message.tool_call_id)
    if isinstance(message, AIMessage):
        return {"role": "assistant", "content": text_of(message.content, "")}
    return {"role": "user", "content": text_of(message.content)} if _is_the_users(message) else None


def _answer(state: Any) -> str:
    last = state["messages"][-1] if state["messages"] else None
    if isinstance(last, AIMessage):
        return text_of(last.content, "")
    # The run ended on a tool: either the one for structured output, or one that returns directly.
    return answer_text(state.get("structured_response"))
