"""Each form of a model call, on each API, sync and async, is one turn."""

import contextlib
import functools
import inspect
from collections.abc import AsyncIterable

import anthropic
import openai
import pytest

from tests.integrations.checks import ANSWER, QUESTION, user
from tests.support.fake_model import ToolCall
from tests.support.loopback import Response, eventually

pytestmark = pytest.mark.anyio


class Chat:
    clients, path = (openai.OpenAI, openai.AsyncOpenAI), "chat.completions"
    forced = {"type": "function", "function": {"name": "prices"}}  # noqa: RUF012

    def arguments(self, history):
        return {"model": "fake", "messages": history}

    def round(self, response):
        message = response.choices[0].message
        return [message, {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "9"}]

    def final(self, stream):
        return stream.get_final_completion()


class Responses(Chat):
    path = "responses"
    forced = {"type": "function", "name": "prices"}  # noqa: RUF012

    def arguments(self, history):
        return {"model": "fake", "input": history}

    def round(self, response):
        call = response.output[0]
        return [call, {"type": "function_call_output", "call_id": call.call_id, "output": "9"}]

    def final(self, stream):
        return stream.get_final_response()


class Messages:
    clients, path = (anthropic.Anthropic, anthropic.AsyncAnthropic), "messages"
    forced = {"type": "tool", "name": "prices"}  # noqa: RUF012

    def arguments(self, history):
        return {"model": "fake", "max_tokens": 50, "messages": history}

    def round(self, response):
        result = {"type": "tool_result", "tool_use_id": response.content[0].id, "content": "9"}
        return [{"role": "assistant", "content": response.content}, user([result])]

    def final(self, stream):
        return stream.get_final_message()


class BetaMessages(Messages):
    path = "beta.messages"


async def done(value):
    return await value if inspect.isawaitable(value) else value


async def each(chunks):
    if isinstance(chunks, AsyncIterable):
        async for chunk in chunks:
            yield chunk
    else:
        for chunk in chunks:
            yield chunk


@contextlib.asynccontextmanager
async def entered(manager):
    async with contextlib.AsyncExitStack() as stack:
        is_async = hasattr(manager, "__aenter__")
        yield await done((stack.enter_async_context if is_async else stack.enter_context)(manager))


@pytest.fixture(params=[Chat, Responses, Messages, BetaMessages])
def api(request):
    return request.param()


@pytest.fixture(params=["sync", "async"])
async def bare(request, api, model):
    client = api.clients[request.param == "async"]()
    yield client
    await done(client.close())


@pytest.fixture
def call(api, bare, memory):
    """Calls a method as Ana. What it returns is awaited or entered after her block has ended."""
    wrapped = memory.wrap(bare)

    def call(method="create", history=None, client=wrapped, before="", **options):
        function = functools.reduce(getattr, f"{before}{api.path}.{method}".split("."), client)
        with memory.for_user("ana"):
            return function(**api.arguments(history or [user()]), **options)

    call.client = wrapped
    return call


@pytest.mark.parametrize("method", ["create", "parse", "with_raw_response.create"])
async def test_a_call(scene, call, method):
    history = [user()]
    response = await done(call(method, history))
    if "raw" in method:
        response = await done(response.parse())
    assert ANSWER in response.model_dump_json(warnings=False)
    assert history == [user()]
    scene.assert_one_turn()


async def test_a_copy_has_memory_and_the_original_has_none(scene, call, bare):
    await done(call(client=call.client.with_options(timeout=9).copy()))
    await done(call(client=bare))
    assert "bees" not in str(scene.model.requests.pop().json)
    scene.assert_one_turn()


async def test_a_response_read_late(scene, call):
    async with entered(call(before="with_streaming_response.")) as response:
        assert ANSWER in await done(response.text())
    scene.assert_one_turn()


async def test_chunks_arrive_as_they_are_sent(scene, call):
    scene.model.gate.clear()
    stream = await done(call(stream=True))
    assert isinstance(
        stream, openai.Stream | openai.AsyncStream | anthropic.Stream | anthropic.AsyncStream
    )
    assert stream.response.status_code == 200
    async for chunk in each(stream):
        if "Try" in chunk.model_dump_json() and not scene.model.gate.is_set():
            assert scene.said == []
            scene.model.gate.set()
    scene.assert_one_turn()


@pytest.mark.parametrize("reading", ["parse", "iter_lines", "iter_bytes", "read"])
async def test_a_raw_stream(scene, call, reading):
    async with entered(call("with_streaming_response.create", stream=True)) as response:
        read = await done(getattr(response, reading)())
        assert "clover" in str(read if reading == "read" else [x async for x in each(read)])
    scene.assert_one_turn()


@pytest.mark.parametrize("form", ["stream=True", "helper", "raw"])
async def test_a_stream_closed_half_way_is_not_retained(scene, call, form):
    endings = scene.watch_endings()
    if form == "stream=True":
        manager = await done(call(stream=True))
    elif form == "helper":
        manager = call("stream")
    else:
        manager = call("with_streaming_response.create", stream=True)
    async with entered(manager) as stream:
        async for chunk in each(stream.iter_lines() if form == "raw" else stream):
            if "clover" in str(chunk):
                break
    assert (endings, scene.said, scene.kit.errors) == (["turn.cancelled"], [], [])


@pytest.mark.parametrize("bare", ["sync"], indirect=True)
async def test_a_dropped_stream_is_cancelled(scene, call):
    endings = scene.watch_endings()
    next(call(stream=True))
    assert (eventually(lambda: endings), scene.said) == (["turn.cancelled"], [])


@pytest.mark.parametrize("streamed", [False, True])
async def test_a_tool_loop_with_the_sdks_own_objects(scene, api, call, streamed):
    async def ask():
        if not streamed:
            return await done(call(history=history))
        async with entered(call("stream", history)) as stream:
            return await done(api.final(stream))

    history = [user()]
    scene.model.script += [ToolCall("prices")] * 3
    for _ in range(3):
        history += api.round(await ask())
    await ask()
    scene.assert_one_turn(calls=4)


async def test_a_forced_tool_call_is_an_answer_that_may_be_followed_up(scene, api, call):
    scene.model.script.append(ToolCall("prices"))
    response = await done(call(tool_choice=api.forced))
    scene.assert_one_turn(answer="")

    await done(call(history=[user(), *api.round(response)]))
    assert scene.said == [("ana", QUESTION, ""), ("ana", "", ANSWER)]
    assert len(scene.kit.recalled) == 1


async def test_retries_add_nothing(scene, call):
    scene.model.faults.append(Response({}, 503, {"retry-after-ms": "1"}))
    await done(call())
    scene.assert_one_turn(calls=2)


async def test_the_sdks_error_passes_through(scene, call):
    endings = scene.watch_endings()
    scene.model.fault = Response({}, 400)
    with pytest.raises((openai.BadRequestError, anthropic.BadRequestError)):
        await done(call())
    assert (endings, scene.said) == (["turn.failed"], [])
