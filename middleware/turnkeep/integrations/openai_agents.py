"""Memory for the OpenAI Agents SDK, as a runner.

The SDK's hooks see neither a failed run nor an answer that a guardrail goes on to reject, so the
turn is put around the whole run. The block goes in through `call_model_input_filter`.
"""

import contextlib
import contextvars
import dataclasses
import inspect
from collections.abc import AsyncIterator, Coroutine, Iterator
from typing import TYPE_CHECKING, Any, cast

from turnkeep.errors import UsageError
from turnkeep.identity import Caller
from turnkeep.integrations.adapter import (
    Adapter,
    ContextSource,
    SessionSource,
    UserSource,
    answer_text,
    needs_extra,
)
from turnkeep.messages.conversation import Conversation
from turnkeep.messages.injection import after_system, inject
from turnkeep.messages.replies import Reply
from turnkeep.messages.shapes import calls_in
from turnkeep.tools import Tools
from turnkeep.turn import Turn

with needs_extra("openai-agents"):
    from agents import Agent, FunctionTool, RunConfig, Runner, RunResult, RunResultStreaming
    from agents.run_config import CallModelData, ModelInputData
    from agents.tool_context import ToolContext

if TYPE_CHECKING:
    from turnkeep.memory import Memory

_SERVER_HISTORY = ("previous_response_id", "auto_previous_response_id", "conversation_id")


class MemoryRunner:
    """Takes the place of `Runner`, and makes each run a turn.

    `user`, `session` and `context` are values, or functions of the run's `context`.
    """

    def __init__(
        self,
        memory: "Memory",
        *,
        user: UserSource = ...,
        session: SessionSource = None,
        context: ContextSource = None,
    ) -> None:
        self._adapter = Adapter(memory, user, session, context)

    @property
    def tools(self) -> list[FunctionTool]:
        """The memory tools, for the agents that this runner runs."""
        return [
            FunctionTool(
                name=tool.name,
                description=tool.description,
                params_json_schema=tool.parameters,
                on_invoke_tool=_call_tool,
                strict_json_schema=False,
            )
            for tool in self._adapter.tool_definitions()
        ]

    def run(
        self, starting_agent: Agent[Any], input: Any, **options: Any
    ) -> Coroutine[Any, Any, RunResult]:
        run = _Run(self._adapter, options)

        async def running() -> RunResult:
            async with run:
                with run.current():
                    run.result = await Runner.run(starting_agent, input, **run.options)
            return run.result

        return running()

    def run_sync(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        run = _Run(self._adapter, options)
        with run, run.current():
            run.result = Runner.run_sync(starting_agent, input, **run.options)
        return run.result

    def run_streamed(
        self, starting_agent: Agent[Any], input: Any, **options: Any
    ) -> RunResultStreaming:
        """The turn completes once `stream_events()` has been read to its end."""
        run = _Run(self._adapter, options)
        with run.current():
            run.result = result = Runner.run_streamed(starting_agent, input, **run.options)
        stream_events = result.stream_events

        async def watched() -> AsyncIterator[Any]:
            async with run, contextlib.aclosing(cast(Any, stream_events())) as events:
                async for event in events:
                    yield event

        result.stream_events = watched  # type: ignore[method-assign]
        return result


class _Run:
    """Opens the turn at the first model call, which shows the input with the session's history.

    As a context manager, sync or async, it ends the turn by how the run ended.
    """

    def __init__(self, adapter: Adapter, options: dict[str, Any]) -> None:
        config = options.get("run_config") or RunConfig()
        config = RunConfig(**config) if isinstance(config, dict) else config
        self._apps_filter = config.call_model_input_filter
        config = dataclasses.replace(config, call_model_input_filter=self._filter)
        self.options = {**options, "run_config": config}
        self.result: RunResult | RunResultStreaming | None = None
        self.turn: Turn | None = None
        self._adapter = adapter
        self._in_instructions = adapter.block_is_system or any(map(options.get, _SERVER_HISTORY))
        self._callers_variables = contextvars.copy_context()
        self._ended = False

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        token = _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.reset(token)

    def tools(self, context: object) -> Tools:
        # A resumed run calls its approved tools before any model.
        return self.turn.tools if self.turn else self._adapter.tools(self._caller(context))

    def __enter__(self) -> None:
        return None

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self.turn and not self._ended:
            self.turn.__exit__(None, self._settle(self.turn, error), None)

    async def __aenter__(self) -> None:
        return None

    async def __aexit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self.turn and not self._ended:
            await self.turn.__aexit__(None, self._settle(self.turn, error), None)

    def _caller(self, context: object) -> Caller:
        return self._callers_variables.run(self._adapter.caller, context)

    def _settle(self, turn: Turn, error: BaseException | None) -> BaseException | None:
        """Complete or pause the turn, or else return what stopped it."""
        self._ended = True
        if error or self.result is None:
            return error
        if waiting := [item.raw_item for item in self.result.interruptions]:
            turn.complete(
                Reply(calls={k: v for call in waiting for k, v in calls_in(call).items()})
            )
        elif self.result.final_output is None:
            return GeneratorExit()  # The app cancelled a streamed run.
        else:
            turn.complete(answer_text(self.result.final_output))
        return None

    async def _filter(self, call: CallModelData[Any]) -> ModelInputData:
        # Before the app's own filter, whose additions are not the user's words.
        if self.turn is None:
            turn = self._adapter.turn(self._caller(call.context), call.model_data.input)
            self.turn = await turn.__aenter__()
        filtered = self._apps_filter(call) if self._apps_filter else call.model_data
        data = await filtered if inspect.isawaitable(filtered) else filtered
        if not (block := self.turn.recall.text):
            return data
        if self._in_instructions:
            return dataclasses.replace(data, instructions=after_system(data.instructions, block))
        return dataclasses.replace(data, input=inject(Conversation(data.input), block, "user"))


_CURRENT: contextvars.ContextVar[_Run] = contextvars.ContextVar("turnkeep.agents_run")


async def _call_tool(context: ToolContext[Any], arguments: str) -> str:
    if (run := _CURRENT.get(None)) is None:
        raise UsageError("Run an agent that has memory tools with MemoryRunner, not Runner.")
    return await run.tools(context.context).acall(context.tool_name, arguments)
