"""The wrapped client as an object, whose turns its calls are, and what reaches the model."""

import asyncio
import copy
import inspect
import json
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

import anthropic
import openai
import pytest
from pydantic import BaseModel

from tests.integrations.checks import ANSWER, FACTS, FENCE, QUESTION, blocks_in, user
from tests.support.fake_model import ToolCall
from tests.support.loopback import Response
from turnkeep import ANONYMOUS, UsageError

CACHED = {"cache_control": {"type": "ephemeral"}}


def ask(client, content=QUESTION, **options):
    return client.chat.completions.create(model="fake", messages=[user(content)], **options)


def text(words, **extra):
    return {"type": "text", "text": words, **extra}


@pytest.fixture
def gpt(memory):
    with memory.wrap(openai.OpenAI(), user="ana") as client:
        yield client


@pytest.fixture
def claude(memory):
    with memory.wrap(anthropic.Anthropic(), user="ana") as client:
        yield client


def test_it_passes_for_the_client(scene, memory):
    bare = openai.OpenAI()
    with memory.wrap(bare, user="ana") as client:
        assert isinstance(client, openai.OpenAI)
        assert isinstance(client.chat.completions, type(bare.chat.completions))
        assert "messages" in inspect.signature(client.chat.completions.create).parameters
        assert client.embeddings is bare.embeddings
        client.api_key = "rotated"
        ask(copy.copy(client))
    assert scene.model.requests[0].headers["Authorization"] == "Bearer rotated"
    assert bare.is_closed()
    scene.assert_one_turn()


def test_coroutine_functions_still_read_as_such(memory):
    client = memory.wrap(openai.AsyncOpenAI())
    assert inspect.iscoroutinefunction(client.responses.create)
    assert not inspect.iscoroutinefunction(client.responses.stream)


@pytest.mark.parametrize("client", [object(), openai, openai.OpenAI, None])
def test_an_unsupported_client_is_told_what_is(memory, client):
    with pytest.raises(UsageError, match="OpenAI, AsyncOpenAI, Anthropic, AsyncAnthropic"):
        memory.wrap(client)


def test_azure(scene, memory):
    azure = openai.AzureOpenAI(base_url=f"{scene.model.url}/openai", api_version="1", api_key="k")
    ask(memory.wrap(azure, user="ana"))
    assert scene.model.requests[0].path == "/openai/deployments/fake/chat/completions"
    scene.assert_one_turn()


def test_anthropic_on_vertex(scene, memory):
    message = {"type": "message", "role": "assistant", "content": [text(ANSWER)]}
    scene.model.fault = lambda request: Response(message)
    vertex = anthropic.AnthropicVertex(
        base_url=scene.model.url, region="here", project_id="hives", access_token="unused"
    )
    memory.wrap(vertex, user="ana").messages.create(model="fake", max_tokens=9, messages=[user()])
    assert scene.model.requests[0].path.endswith("/models/fake:rawPredict")
    scene.assert_one_turn()


def test_wrapping_twice_is_wrapping_once(scene, memory):
    ask(memory.wrap(memory.wrap(openai.OpenAI(), user="bo"), user="ana"))
    scene.assert_one_turn()


def test_another_wrapper_goes_on_top(scene, memory, gpt):
    def trace(client):
        create = client.chat.completions.create
        client.chat.completions.create = lambda **options: traced.append(1) or create(**options)
        return client

    traced = []
    with pytest.raises(UsageError, match=r"memory\.wrap\(\) first"):
        ask(memory.wrap(trace(openai.OpenAI()), user="ana"))
    ask(trace(gpt))
    assert traced == [1]
    scene.assert_one_turn()


def test_a_missing_user_raises_before_any_request(scene, memory):
    with pytest.raises(UsageError):
        memory.wrap(openai.OpenAI(), user=None)
    for options in ({}, {"user": lambda: None}):
        with pytest.raises(UsageError):
            ask(memory.wrap(openai.OpenAI(), **options))
    assert scene.model.requests == []


def test_an_anonymous_call_is_sent_as_it_is(scene, memory):
    bare = anthropic.Anthropic()
    for client in (bare, memory.wrap(bare, user=ANONYMOUS)):
        client.messages.create(model="fake", max_tokens=9, messages=[user()])
    assert scene.model.bodies[0] == scene.model.bodies[1]
    assert scene.said == []


def test_one_client_serves_users_across_threads(scene, memory):
    def chat(name):
        with memory.for_user(name):
            ask(client, f"I am {name}")

    client = memory.wrap(openai.OpenAI())
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(chat, list(FACTS) * 20))
    scene.assert_users_apart(turns_each=20)


def test_a_callable_user_is_read_at_each_call(scene, memory):
    async def main():
        current, calls = ContextVar("current"), []
        async with memory.wrap(openai.AsyncOpenAI(), user=current.get) as client:
            for name in list(FACTS) * 10:
                current.set(name)
                calls.append(ask(client, f"I am {name}"))
            await asyncio.gather(*calls)

    asyncio.run(main())
    scene.assert_users_apart(turns_each=10)


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["trio"])
async def test_trio(scene, memory):
    async with memory.wrap(openai.AsyncOpenAI(), user="ana") as client:
        async for _ in await ask(client, stream=True):
            pass
    scene.assert_one_turn()


def test_the_turn_goes_on_when_memory_is_down(scene, gpt):
    scene.kit.provider.failure = OSError("down")
    assert ask(gpt).choices[0].message.content == ANSWER
    assert len(scene.kit.errors) >= 2  # The recall, and each attempt to deliver.


def test_parse_gives_the_parsed_object(scene, gpt):
    class Advice(BaseModel):
        product: str

    scene.model.reply = '{"product": "honey"}'
    response = gpt.responses.parse(model="fake", input=QUESTION, text_format=Advice)
    assert response.output_parsed == Advice(product="honey")
    scene.assert_one_turn(answer=scene.model.reply)


def test_anthropics_text_stream(scene, claude):
    with claude.messages.stream(model="fake", max_tokens=9, messages=iter([user()])) as stream:
        assert list(stream.text_stream) == ["Try", " clover", " honey."]
        assert stream.get_final_text() == ANSWER
    scene.assert_one_turn()


def test_anthropics_tool_runner(scene, claude):
    @anthropic.beta_tool
    def prices() -> str:
        """Today's prices."""
        return "9"

    scene.model.script += [ToolCall("prices")] * 2
    claude.beta.messages.tool_runner(
        model="fake", max_tokens=9, tools=[prices], messages=[user()]
    ).until_done()
    scene.assert_one_turn(calls=3)


def test_system_parts_images_and_cache_markers_arrive_intact(scene, claude):
    system = [text("You are Pip.", **CACHED)]
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA"}}
    parts = [text("my fern", **CACHED), image, text("is wilting")]
    claude.messages.create(model="fake", max_tokens=9, system=system, messages=[user(parts)])

    [body] = scene.model.bodies
    first, block, *rest = body["messages"][0]["content"]
    assert (body["system"], [first, *rest]) == (system, parts)
    assert block["text"].startswith(FENCE)
    assert scene.said == [("ana", "my fern\nis wilting", ANSWER)]


def test_the_system_role_follows_the_apps_own_prompt(scene):
    memory = scene.kit.build(role="system", user="ana")
    system = [text("You are Pip.", **CACHED)]
    memory.wrap(anthropic.Anthropic()).messages.create(
        model="fake", max_tokens=9, system=system, messages=[user()]
    )
    client = memory.wrap(openai.OpenAI())
    client.responses.create(model="fake", input=QUESTION, instructions="You are Pip.")
    client.chat.completions.create(
        model="fake", messages=[{"role": "system", "content": [text("You are Pip.")]}, user()]
    )

    messages, responses, chat = scene.model.bodies
    assert [blocks_in(body) for body in scene.model.bodies] == [1, 1, 1]
    assert (messages["system"][:1], messages["messages"]) == (system, [user()])
    assert responses["instructions"].startswith(f"You are Pip.\n\n{FENCE}")
    assert chat["messages"][0]["content"] == [text("You are Pip.")]


@pytest.mark.parametrize(
    "history", [{"previous_response_id": "resp_0"}, {"conversation": "conv_0"}, {"store": True}]
)
def test_the_block_stays_out_of_server_side_history(scene, gpt, history):
    scene.model.script.append(ToolCall("prices"))
    [call] = gpt.responses.create(model="fake", input=QUESTION, **history).output
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "9"}
    gpt.responses.create(model="fake", input=[result], previous_response_id="resp_1")
    assert [body["input"] for body in scene.model.bodies] == [QUESTION, [result]]
    scene.assert_one_turn(calls=2)


def test_a_prompt_fed_back_as_history_does_not_stack(scene, gpt):
    ask(gpt, "Hello")
    history = [*scene.model.bodies[0]["messages"], {"role": "assistant", "content": "Hi"}, user()]
    gpt.chat.completions.create(model="fake", messages=history)
    assert scene.model.bodies[1]["messages"][0] == user("Hello")
    assert blocks_in(scene.model.bodies[1]) == 1


def test_a_stream_that_breaks_is_not_retained(scene, gpt):
    def break_half_way():
        events = [{"choices": [{"index": 0, "delta": {"content": "Try"}}]}, {"error": "overloaded"}]
        body = (f"data: {json.dumps(event)}\n\n".encode() for event in events)
        scene.model.fault = Response(body, headers={"Content-Type": "text/event-stream"})

    break_half_way()
    with pytest.raises(openai.APIError):
        list(ask(gpt, stream=True))
    break_half_way()
    with ask(gpt.with_streaming_response, stream=True) as response:
        assert "overloaded" in str(list(response.iter_lines()))
    assert scene.said == []
