import asyncio
import inspect
import typing

import pytest

from tests.memory.chat import said
from turnkeep import UsageError


def function(messages: str, *, user: str) -> str:
    """Answers."""
    return f"Saw bees: {'bees' in messages}"


async def coroutine(messages: str, *, user: str) -> str:
    return function(messages, user=user)


def generator(messages: str, *, user: str):
    yield from function(messages, user=user)


async def async_generator(messages: str, *, user: str):
    for chunk in function(messages, user=user):
        yield chunk


def returns_iterator(messages: str, *, user: str):
    return generator(messages, user=user)


async def returns_async_iterator(messages: str, *, user: str):
    return async_generator(messages, user=user)


KINDS = [function, coroutine, generator, async_generator, returns_iterator, returns_async_iterator]


def run(result):
    async def drive(result):
        result = await result if inspect.isawaitable(result) else result
        return [chunk async for chunk in result] if hasattr(result, "__aiter__") else list(result)

    return "".join(asyncio.run(drive(result)))


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_handler_is_a_turn(kit, knowing, kind):
    assert run(knowing.handler(kind)("Hello", user="ana")) == "Saw bees: True"
    assert (said(kit), kit.errors) == ([("Hello", "Saw bees: True")], [])


@pytest.mark.parametrize("kind", KINDS)
def test_a_handler_still_looks_like_its_function(memory, kind):
    handler = memory.handler(kind)
    looks = [inspect.signature, inspect.getdoc, typing.get_type_hints, lambda f: f.__name__]
    looks += [inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction]
    assert [look(handler) for look in looks] == [look(kind) for look in looks]


def test_methods_of_every_kind(kit, knowing):
    class Bot:
        @knowing.handler
        async def answer(self, prompt, user):
            return f"{type(self).__name__} {'bees' in prompt}"

        @knowing.handler
        @classmethod
        def on_class(cls, messages, user):
            return f"{cls.__name__} {'bees' in messages}"

        @staticmethod
        @knowing.handler
        def static(user, messages):
            return f"Bot {'bees' in messages}"

    assert inspect.iscoroutinefunction(Bot().answer)
    assert list(inspect.signature(Bot().answer).parameters) == ["prompt", "user"]
    results = [Bot().answer("A", "ana"), Bot.on_class("B", "ana"), Bot().static("ana", "C")]
    assert list(map(run, results)) == ["Bot True"] * 3


def test_the_user_is_read_at_the_call_and_not_at_the_first_chunk(kit, knowing):
    @knowing.handler
    def respond(messages):
        yield str("bees" in messages)

    with knowing.for_user("bo"):
        chunks = respond("Hello")
    with knowing.for_user("ana"):
        assert list(chunks) == ["False"]
    assert [retained.user for retained in kit.retained] == ["bo"]


@pytest.mark.parametrize("kind", [function, coroutine, generator, async_generator])
def test_a_blank_user_raises_at_the_call(memory, kind):
    with pytest.raises(UsageError, match="user"):
        memory.handler(kind)("Hello", user=None)


def test_send_and_the_return_value_pass_through(kit, memory):
    @memory.handler
    def respond(messages, user):
        yield (yield "Say: ")
        return 7

    chunks = respond("Hello", "ana")
    assert (next(chunks), chunks.send("this")) == ("Say: ", "this")
    with pytest.raises(StopIteration) as stop:
        next(chunks)
    assert (stop.value.value, said(kit)) == (7, [("Hello", "Say: this")])


def test_an_async_generator_takes_values_and_is_cleaned_up_when_abandoned(kit, memory):
    cleaned = []

    @memory.handler
    async def respond(messages, user):
        try:
            yield (yield "Say: ")
        except KeyError:
            yield "caught"
        finally:
            cleaned.append(True)

    async def main():
        chunks = respond("Hello", "ana")
        seen = [await anext(chunks), await chunks.asend("this"), await chunks.athrow(KeyError())]
        await chunks.aclose()
        return seen

    assert asyncio.run(main()) == ["Say: ", "this", "caught"]
    assert (cleaned, said(kit), kit.errors) == ([True], [], [])


def test_a_handlers_exception_passes_through_and_nothing_is_retained(kit, memory):
    @memory.handler
    def respond(messages, user):
        yield "Half"
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        list(respond("Hello", "ana"))
    assert said(kit) == []


def test_session_and_context_reach_the_turn_only_if_they_are_ours(memory):
    events = []
    memory.on("turn.completed")(events.append)
    respond = memory.handler(lambda messages, user, session=None, context=None: "Hi")
    respond("Hello", "ana", session=7, context={"team": "a"})
    respond("Hello", "ana", session=object(), context=object())
    assert [(event.session, event.context) for event in events] == [
        ("7", {"team": "a"}),
        (None, {}),
    ]


def test_a_function_with_no_messages_is_refused(memory):
    with pytest.raises(UsageError, match="parameter for the messages"):
        memory.handler(lambda user: None)


def test_user_id_names_the_user_and_for_user_beats_a_default(kit, memory):
    respond = memory.handler(lambda messages, user_id="guest": "Hi")
    respond("One", "bo")
    respond("Two")
    with memory.for_user("ana"):
        respond("Three")
    assert {(each.user, each.message) for each in kit.retained} == {
        ("bo", "One"),
        ("guest", "Two"),
        ("ana", "Three"),
    }


def test_a_handler_that_calls_another_is_one_turn(kit, knowing):
    inner = knowing.handler(lambda messages, user: str("bees" in str(messages)))
    outer = knowing.handler(lambda messages, user: inner(messages, user))
    assert outer([{"role": "user", "content": "Hello"}], "ana") == "True"
    assert (len(kit.recalled), said(kit)) == (1, [("Hello", "True")])


def test_a_history_that_takes_no_system_message_still_gets_the_block(kit, knowing):
    image = {"type": "image", "source": {"type": "url", "url": "https://example.com/fern.png"}}
    respond = kit.build(role="system").handler(lambda messages, user: messages)
    [message] = respond([{"role": "user", "content": [image]}], "ana")
    assert "bees" in message["content"][0]["text"]
