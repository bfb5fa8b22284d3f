"""Running each call of a function as a turn."""

import functools
import inspect
import types
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator, Iterator, Mapping
from typing import TYPE_CHECKING, Any
from uuid import UUID

from turnkeep.errors import UsageError
from turnkeep.turn import Turn

if TYPE_CHECKING:
    from turnkeep.memory import Memory

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
_NOT_MESSAGES = ("self", "cls", "user", "user_id", "session", "session_id", "context")


class Handler(functools.partial[Any]):
    """Stands in for the function.

    A wrapper written as a coroutine or generator would learn who the user is only when it is
    first resumed, perhaps in someone else's context. This learns at the call, and being a
    `partial` it still shows `inspect` what kind of function it is.
    """

    _memory: "Memory"
    _signature: inspect.Signature
    _messages_name: str
    _run: Callable[[Turn, Callable[[], Any]], Any]

    @classmethod
    def of(cls, memory: "Memory", function: Any) -> Any:
        if isinstance(function, staticmethod | classmethod):
            return type(function)(cls.of(memory, function.__func__))
        if not callable(function):
            raise UsageError("Put @memory.handler, with no brackets, above a function.")
        handler = cls(function)
        functools.update_wrapper(handler, function, updated=())
        handler._memory = memory
        handler._signature = inspect.signature(function)
        handler._messages_name = _messages_parameter(handler._signature)
        handler._run = next((run for test, run in _KINDS if test(function)), _run_function)
        return handler

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        function = self.__wrapped__  # type: ignore[attr-defined]
        bound = self._signature.bind(*args, **kwargs)
        given = {**kwargs, **bound.arguments}
        bound.apply_defaults()
        if not self._memory.identities.has_ambient:
            defaults = {name: value for name, value in bound.arguments.items() if value is not None}
            given = defaults | given
        # These names may mean something else to the app, such as a database session.
        session, context = given.get("session_id", given.get("session")), given.get("context")
        turn = self._memory.turn(
            bound.arguments[self._messages_name],
            user=given.get("user_id", given.get("user", ...)),
            session=session if isinstance(session, str | int | UUID) else None,
            context=context if isinstance(context, Mapping) else None,
        )
        turn.sends_messages_only = True

        def call() -> Any:
            bound.arguments[self._messages_name] = turn.messages
            return function(*bound.args, **bound.kwargs)

        return self._run(turn, call)


def _messages_parameter(signature: inspect.Signature) -> str:
    names = [name for name, each in signature.parameters.items() if each.kind not in _VARIADIC]
    others = [name for name in names if name not in _NOT_MESSAGES]
    if not others:
        raise UsageError("A handler needs a parameter for the messages, as in respond(messages).")
    return "messages" if "messages" in others else others[0]


def _settle(turn: Turn, result: Any) -> Any:
    if isinstance(result, Iterator | AsyncIterator):
        return turn.stream(result)
    if inspect.iscoroutine(result):
        result.close()
        raise UsageError("The handler returned a coroutine. Make it `async def`, and await that.")
    turn.complete(result)
    return result


def _run_function(turn: Turn, call: Callable[[], Any]) -> Any:
    with turn:
        return _settle(turn, call())


async def _run_coroutine(turn: Turn, call: Callable[[], Any]) -> Any:
    async with turn:
        return _settle(turn, await call())


def _run_generator(turn: Turn, call: Callable[[], Any]) -> Generator[Any, Any, Any]:
    with turn:
        chunks: Any = turn.stream(call())
        return (yield from chunks)


async def _run_async_generator(turn: Turn, call: Callable[[], Any]) -> AsyncGenerator[Any, Any]:
    # Async generators have no `yield from`.
    async with turn, turn.stream(call()) as chunks:
        step = chunks.asend(None)
        while True:
            try:
                chunk = await step
            except StopAsyncIteration:
                return
            try:
                step = chunks.asend((yield chunk))
            except GeneratorExit:
                raise
            except BaseException as error:
                step = chunks.athrow(error)


_KINDS: list[tuple[Callable[[Any], bool], Callable[[Turn, Callable[[], Any]], Any]]] = [
    (inspect.isasyncgenfunction, _run_async_generator),
    (inspect.isgeneratorfunction, _run_generator),
    (inspect.iscoroutinefunction, _run_coroutine),
]
