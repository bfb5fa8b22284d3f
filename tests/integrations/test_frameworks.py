"""A run is one turn in each framework, and the block stays out of what the framework saves."""

import asyncio
import json
import subprocess
import sys

import agents
import openai
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, SummarizationMiddleware
from langchain.agents.structured_output import ToolStrategy
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from pydantic import BaseModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from tests.integrations.checks import ANSWER, FACTS, QUESTION, blocks_in, user
from tests.support.fake_model import ToolCall
from tests.support.loopback import Response
from turnkeep import ANONYMOUS, UsageError
from turnkeep.integrations.langchain import MemoryMiddleware
from turnkeep.integrations.openai_agents import MemoryRunner
from turnkeep.integrations.pydantic_ai import MemoryCapability

pytestmark = pytest.mark.anyio

SYSTEM = "You are Pip."


def prices() -> str:
    """Today's prices."""
    return "TOOL OUTPUT"


class Advice(BaseModel):
    product: str


class PydanticAI:
    """One conversation for each user. `saved` is all that the framework kept of Ana's."""

    def __init__(self, memory, tools=False, output=None, approval=False):
        self.histories = {}
        self.agent = pydantic_ai.Agent(
            "openai-chat:fake",
            instructions=SYSTEM,
            tools=[pydantic_ai.Tool(prices, requires_approval=approval)],
            output_type=[output or str, pydantic_ai.DeferredToolRequests],
            capabilities=[MemoryCapability(memory, user=lambda ctx: ctx.deps, tools=tools)],
        )

    async def ask(self, text=QUESTION, who="ana", **options):
        self.result = await self.agent.run(
            text, deps=who, message_history=self.histories.get(who), **options
        )
        self.histories[who] = self.result.all_messages()

    async def stream(self, stop_early=False):
        async with self.agent.run_stream(QUESTION, deps="ana") as result:
            async for _ in result.stream_text(debounce_by=None):
                if stop_early:
                    break
        self.histories["ana"] = result.all_messages()

    def ask_sync(self):
        self.agent.run_sync(QUESTION, deps="ana")

    async def approve(self):
        await self.ask(
            None, deferred_tool_results=self.result.output.build_results(approve_all=True)
        )

    async def saved(self):
        return self.histories["ana"]


class LangChain:
    def __init__(self, memory, tools=False, output=None, approval=False, others=(), **clients):
        self.agent = create_agent(
            ChatOpenAI(model="fake", **clients),
            [tool(prices)],
            system_prompt=SYSTEM,
            response_format=output and ToolStrategy(output),
            checkpointer=InMemorySaver(),
            middleware=[
                MemoryMiddleware(memory, user=lambda runtime: runtime.context["who"], tools=tools),
                *([HumanInTheLoopMiddleware({"prices": True})] if approval else []),
                *others,
            ],
        )

    def options(self, who="ana"):
        return {"config": {"configurable": {"thread_id": str(who)}}, "context": {"who": who}}

    async def ask(self, text=QUESTION, who="ana"):
        await self.agent.ainvoke({"messages": [user(text)]}, **self.options(who))

    async def stream(self, stop_early=False):
        events = self.agent.astream(
            {"messages": [user()]}, stream_mode="messages", **self.options()
        )
        async for _ in events:
            if stop_early:
                await events.aclose()

    def ask_sync(self):
        self.agent.invoke({"messages": [user()]}, **self.options())

    async def approve(self):
        resume = Command(resume={"decisions": [{"type": "approve"}]})
        await self.agent.ainvoke(resume, **self.options())

    async def saved(self):
        return list(self.agent.checkpointer.list(self.options()["config"]))


class OpenAIAgents:
    def __init__(self, memory, tools=False, output=None, approval=False):
        self.runner = MemoryRunner(memory, user=lambda context: context["who"])
        self.sessions = {}
        self.agent = agents.Agent(
            "Pip",
            instructions=SYSTEM,
            model=agents.OpenAIResponsesModel("fake", openai.AsyncOpenAI()),
            output_type=output,
            tools=[
                agents.function_tool(prices, needs_approval=approval),
                *(self.runner.tools if tools else []),
            ],
        )

    def options(self, who="ana"):
        if who not in self.sessions:
            self.sessions[who] = agents.SQLiteSession(str(who))
        return {"context": {"who": who}, "session": self.sessions[who]}

    async def ask(self, text=QUESTION, who="ana"):
        self.result = await self.runner.run(self.agent, text, **self.options(who))

    async def stream(self, stop_early=False):
        self.result = self.runner.run_streamed(self.agent, QUESTION, **self.options())
        async for event in self.result.stream_events():
            if stop_early and event.type == "raw_response_event":
                self.result.cancel()

    def ask_sync(self):
        self.runner.run_sync(self.agent, QUESTION, **self.options())

    async def approve(self):
        state = self.result.to_state()
        state.approve(self.result.interruptions[0])
        await self.runner.run(self.agent, state, session=self.sessions["ana"])

    async def saved(self):
        return [await self.sessions["ana"].get_items(), self.result.to_input_list()]


@pytest.fixture(params=[PydanticAI, LangChain, OpenAIAgents])
def framework(request):
    return request.param


@pytest.mark.parametrize("how", ["ask", "stream"])
async def test_a_run_with_tools_is_one_turn(scene, memory, framework, how):
    app = framework(memory)
    scene.model.script += [ToolCall("prices")] * 2
    await getattr(app, how)()
    scene.assert_one_turn(calls=3)
    saved = await app.saved()
    assert QUESTION in str(saved)
    assert blocks_in(saved) == 0
    assert "save_memory" not in str(scene.model.bodies)


async def test_a_sync_run(scene, memory, framework):
    await asyncio.to_thread(framework(memory).ask_sync)
    scene.assert_one_turn()


async def test_only_the_newest_question_gets_the_block(scene, memory, framework):
    app = framework(memory)
    await app.ask("Hello")
    await app.ask()
    body = scene.model.bodies[-1]
    *earlier, newest = body.get("messages") or body["input"]
    assert (blocks_in(body), blocks_in(newest)) == (1, 1)
    assert "Hello" in str(earlier)
    assert scene.said == [("ana", "Hello", ANSWER), ("ana", QUESTION, ANSWER)]


async def test_the_system_role(scene, framework):
    app = framework(scene.kit.build(role="system"))
    await app.ask()
    scene.assert_one_turn()
    [body] = scene.model.bodies
    assert (body.get("messages") or body["input"])[-1]["content"] == QUESTION
    assert SYSTEM in str(body)
    assert blocks_in(await app.saved()) == 0


async def test_one_agent_serves_users_at_once(scene, memory, framework):
    app = framework(memory)
    for _ in range(3):
        await asyncio.gather(*(app.ask(f"I am {name}", name) for name in FACTS))
    scene.assert_users_apart(turns_each=3)


async def test_a_missing_user_raises_and_an_anonymous_one_has_no_memory(scene, memory, framework):
    app = framework(memory)
    with pytest.raises(UsageError):
        await app.ask(who=None)
    await app.ask(who=ANONYMOUS)
    assert ([blocks_in(body) for body in scene.model.bodies], scene.said) == ([0], [])


async def test_a_failed_run_is_not_retained(scene, memory, framework):
    endings = scene.watch_endings()
    scene.model.fault = Response({}, 400)
    with pytest.raises(Exception, match="400"):
        await framework(memory).ask()
    assert (endings, scene.said) == (["turn.failed"], [])


async def test_an_abandoned_stream_is_not_retained(scene, memory, framework):
    scene.model.gate.clear()
    await framework(memory).stream(stop_early=True)
    assert (scene.said, scene.kit.errors) == ([], [])


async def test_structured_output_is_retained_as_json(scene, memory, framework):
    advice = {"product": "honey"}
    answers = {PydanticAI: ToolCall("final_result", advice), LangChain: ToolCall("Advice", advice)}
    scene.model.reply = answers.get(framework, json.dumps(advice))
    await framework(memory, output=Advice).ask()
    scene.assert_one_turn(answer='{"product":"honey"}')


async def test_a_run_that_waits_for_approval_is_still_one_turn(scene, memory, framework):
    app = framework(memory, approval=True)
    scene.model.script.append(ToolCall("prices"))
    await app.ask()
    assert scene.said == []
    await app.approve()
    scene.assert_one_turn(calls=2)


async def test_memory_tools_act_for_the_runs_user(scene, memory, framework):
    scene.model.script.append(ToolCall("memory__save_memory", {"text": "Sells at the market"}))
    await framework(memory, tools=True).ask(who="bo")
    assert scene.said == [("bo", "Sells at the market", ""), ("bo", QUESTION, ANSWER)]


async def test_asking_to_forget_is_not_remembered(scene, memory, framework):
    [item] = memory.recall(user="ana").items
    scene.model.script.append(ToolCall("memory__forget_memory", {"id": item.id}))
    await framework(memory, tools=True).ask("Forget my bees")
    assert (scene.said, memory.recall(user="ana").text) == ([], "")


async def test_what_a_tool_shows_pydantic_ai_is_not_the_users(scene, memory):
    app = PydanticAI(memory)

    @app.agent.tool_plain(requires_approval=True)
    def photo():
        return pydantic_ai.ToolReturn("Taken", content=["TOOL OUTPUT"])

    scene.model.script += [ToolCall("photo"), ToolCall("photo")]
    await app.ask()
    await app.approve()
    await app.approve()
    scene.assert_one_turn(calls=3)
    assert all(blocks_in(body["messages"][1]) for body in scene.model.bodies)


async def test_a_langchain_summary_is_not_the_users(scene, memory):
    summariser = SummarizationMiddleware(
        ChatOpenAI(model="summariser"), trigger=("messages", 3), keep=("messages", 2)
    )
    scene.model.script += [ToolCall("prices"), "They talked."]
    await LangChain(memory, others=[summariser]).ask()
    assert blocks_in(scene.model.bodies[1]) == 0
    del scene.model.requests[1]
    scene.assert_one_turn(calls=2)


async def test_a_langchain_agent_as_a_node_of_a_graph(scene, memory):
    agent = create_agent(ChatOpenAI(model="fake"), middleware=[MemoryMiddleware(memory)])
    graph = StateGraph(MessagesState).add_node("agent", agent).add_edge(START, "agent").compile()
    with memory.for_user("ana"):
        state = await graph.ainvoke({"messages": [user()]})
    scene.assert_one_turn()
    assert [message.text for message in state["messages"]] == [QUESTION, ANSWER]


async def test_an_answer_that_an_agents_guardrail_rejects_is_not_retained(scene, memory):
    app = OpenAIAgents(memory)
    reject = agents.OutputGuardrail(lambda *_: agents.GuardrailFunctionOutput(None, True))
    app.agent.output_guardrails.append(reject)
    with pytest.raises(agents.OutputGuardrailTripwireTriggered):
        await app.ask()
    assert scene.said == []


async def test_agents_with_server_side_history_a_handoff_and_a_filter(scene, memory):
    def shout(call):
        call.model_data.instructions += " SHOUT"
        return call.model_data

    app = OpenAIAgents(memory)
    desk = app.agent.clone(name="Desk", handoffs=[app.agent])
    scene.model.script.append(ToolCall("transfer_to_pip"))
    config = agents.RunConfig(call_model_input_filter=shout)
    await app.runner.run(
        desk, QUESTION, context={"who": "ana"}, auto_previous_response_id=True, run_config=config
    )
    scene.assert_one_turn(calls=2)
    for body in scene.model.bodies:
        assert body["instructions"].startswith(f"{SYSTEM} SHOUT")
        assert blocks_in(body["input"]) == 0


@pytest.mark.parametrize("how", ["run", "stream"])
async def test_pydantic_ai_takes_a_wrapped_client(scene, memory, how):
    provider = OpenAIProvider(openai_client=memory.wrap(openai.AsyncOpenAI(), user="ana"))
    agent = pydantic_ai.Agent(OpenAIChatModel("fake", provider=provider), tools=[prices])
    scene.model.script.append(ToolCall("prices"))
    if how == "run":
        await agent.run(QUESTION)
    else:
        async with agent.run_stream(QUESTION) as result:
            await result.get_output()
    scene.assert_one_turn(calls=2)


async def test_the_agents_sdk_takes_a_wrapped_client(scene, memory):
    model = agents.OpenAIResponsesModel("fake", memory.wrap(openai.AsyncOpenAI(), user="ana"))
    agent = agents.Agent("Pip", model=model, tools=[agents.function_tool(prices)])
    scene.model.script.append(ToolCall("prices"))
    async for _ in agents.Runner.run_streamed(agent, QUESTION).stream_events():
        pass
    scene.assert_one_turn(calls=2)


async def test_a_wrapped_client_under_an_adapter_adds_no_second_turn(scene, memory, framework):
    client = memory.wrap(openai.AsyncOpenAI(), user="ana")
    app = framework(memory)
    if framework is PydanticAI:
        app.agent.model = OpenAIChatModel("fake", provider=OpenAIProvider(openai_client=client))
    elif framework is OpenAIAgents:
        app.agent.model = agents.OpenAIResponsesModel("fake", client)
    else:
        app = framework(memory, root_async_client=client, async_client=client.chat.completions)
    scene.model.script += [ToolCall("prices")] * 2
    await app.ask()
    scene.assert_one_turn(calls=3)


def test_a_wrapped_client_inside_a_turn_adds_no_second_one(scene, memory):
    client = memory.wrap(openai.OpenAI(), user="ana")
    with memory.turn([user()], user="ana") as turn:
        turn.complete(client.chat.completions.create(model="fake", messages=turn.messages))
    scene.assert_one_turn()


def test_langchain_takes_a_wrapped_client(scene, memory):
    client = memory.wrap(openai.OpenAI(), user="ana")
    ChatOpenAI(model="fake", root_client=client, client=client.chat.completions).invoke(QUESTION)
    scene.assert_one_turn()


@pytest.mark.parametrize(
    ("module", "package"),
    [("pydantic_ai", "pydantic_ai"), ("langchain", "langchain"), ("openai_agents", "agents")],
)
def test_a_missing_extra_names_the_install_command(module, package):
    code = f"import sys; sys.modules[{package!r}] = None; import turnkeep.integrations.{module}"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert f'pip install ".[{module.replace("_", "-")}]"' in result.stderr
