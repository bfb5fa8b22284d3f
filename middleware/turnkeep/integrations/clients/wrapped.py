"""The client that the app holds.

Every form of a model call (`parse`, `stream`, raw responses and so on) ends in the client's
`post`. So a call is made on fresh copies of the SDK's own resource objects, built over a `post`
that runs a turn for the user of that moment. Nothing is shared between calls, and retries
happen inside the turn.
"""

import copy
import functools
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from turnkeep.errors import UsageError
from turnkeep.identity import User
from turnkeep.integrations.clients.posting import post_as_turn
from turnkeep.integrations.clients.stand_in import StandIn

if TYPE_CHECKING:
    from turnkeep.memory import Memory

Client = TypeVar("Client")

_RESPONSE_FORMS = ("with_raw_response", "with_streaming_response")
_ROOTS = ("chat", "responses", "messages", "beta", *_RESPONSE_FORMS)
_RESOURCES = {
    (*prefix, *resource)
    for prefix in ((), ("beta",))
    for resource in (("chat", "completions"), ("responses",), ("messages",))
}
_ON_THE_WAY = {resource[:n] for resource in _RESOURCES for n in range(len(resource) + 1)}
_MODEL_CALLS = ("create", "parse", "stream", "tool_runner")
_COPYING_METHODS = ("copy", "with_options", "with_middleware")


def wrap(memory: "Memory", client: Client, user: User | Callable[[], User]) -> Client:
    original = client.__wrapped__ if isinstance(client, _Client) else client
    if not _is_supported(original):
        raise UsageError(
            f"wrap() takes an OpenAI or Anthropic client, not {type(client).__name__}: OpenAI, "
            "AsyncOpenAI, Anthropic, AsyncAnthropic, or a cloud form such as AzureOpenAI. "
            "For Pydantic AI, LangChain and the OpenAI Agents SDK, see turnkeep.integrations. "
            "For anything else, use memory.turn() or @memory.handler."
        )
    if not (user is ... or callable(user)):
        memory.identities.resolve(user)
    is_async = inspect.iscoroutinefunction(cast(Any, original).post)
    return cast(Client, _Client(original, _Wrapping(memory, original, user, is_async)))


def _is_supported(client: object) -> bool:
    # Anthropic's cloud clients share only these bases. An SDK that is in use is already imported.
    modules = (sys.modules.get(f"{sdk}._base_client") for sdk in ("openai", "anthropic"))
    return any(isinstance(client, module.BaseClient) for module in modules if module)


@dataclass(frozen=True, slots=True)
class _Wrapping:
    memory: "Memory"
    client: Any
    user: User | Callable[[], User]
    is_async: bool

    def model_call(self, path: tuple[str, ...], original: Any) -> Any:
        @functools.wraps(original)
        def call(*args: Any, **kwargs: Any) -> Any:
            user = self.user() if callable(self.user) else self.user
            caller = self.memory.identities.resolve(user)
            post = post_as_turn(self.memory, caller, self.client.post, self.is_async)
            method: Any = functools.reduce(getattr, path, _ForOneCall(self.client, post=post))
            return method(*args, **kwargs)

        # The SDKs hide some coroutine functions behind a plain decorator.
        is_coroutine = inspect.iscoroutinefunction(original)
        return _CoroutineFunction.calling(call, original) if is_coroutine else call


class _CoroutineFunction(functools.partial[Any]):
    """Reads as `async def` to `inspect`, but runs at the call and not at the `await`."""

    _call: Callable[..., Any]

    @classmethod
    def calling(cls, call: Callable[..., Any], original: Any) -> Self:
        function = cls(original)
        functools.update_wrapper(function, original, updated=())
        function._call = call
        return function

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)


class _ForOneCall(StandIn):
    def __getattr__(self, name: str) -> Any:
        value = super().__getattr__(name)
        return type(value)(self) if name in _ROOTS else value


class _Resource(StandIn):
    """A step on the way from the client to a model call. What is set on it stays on it."""

    _wrapping: _Wrapping
    _path: tuple[str, ...]

    def __init__(self, original: Any, wrapping: _Wrapping, path: tuple[str, ...] = ()) -> None:
        super().__init__(original, _wrapping=wrapping, _path=path)

    def __getattr__(self, name: str) -> Any:
        value = super().__getattr__(name)
        if name.startswith("_"):
            return value
        path = (*self._path, name)
        route = tuple(step for step in path if step not in _RESPONSE_FORMS)
        if route in _ON_THE_WAY:
            value = _Resource(value, self._wrapping, path)
        elif name in _MODEL_CALLS and route[:-1] in _RESOURCES:
            if route == path and name in vars(self.__wrapped__):
                raise UsageError(
                    f"Something has replaced {'.'.join(path)} on this client. "
                    "Call memory.wrap() first, and apply the other wrapper to its result."
                )
            value = self._wrapping.model_call(path, value)
        else:
            return value
        return self.__dict__.setdefault(name, value)


class _Client(_Resource):
    def __getattr__(self, name: str) -> Any:
        value = super().__getattr__(name)
        if name in _COPYING_METHODS:
            return lambda *args, **kwargs: self._rewrap(value(*args, **kwargs))
        return value

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self.__wrapped__, name, value)

    def __copy__(self) -> Any:
        return self._rewrap(copy.copy(self.__wrapped__))

    def __enter__(self) -> Self:
        self.__wrapped__.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self.__wrapped__.__exit__(*error)

    async def __aenter__(self) -> Self:
        await self.__wrapped__.__aenter__()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.__wrapped__.__aexit__(*error)

    def _rewrap(self, client: Any) -> Any:
        return wrap(self._wrapping.memory, client, self._wrapping.user)
