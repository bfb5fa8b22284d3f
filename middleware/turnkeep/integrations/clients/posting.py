"""One request to a model, made inside a turn."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from turnkeep.identity import Caller
from turnkeep.integrations.clients.raw_streams import watch_raw
from turnkeep.integrations.clients.requests import api_of
from turnkeep.integrations.clients.streams import watch
from turnkeep.turn import Turn

if TYPE_CHECKING:
    from turnkeep.memory import Memory

Post = Callable[..., Any]


def post_as_turn(memory: "Memory", caller: Caller, post: Post, is_async: bool) -> Post:
    """A replacement for a client's `post`."""

    def replacement(path: str, **options: Any) -> Any:
        body: Any = options.get("body")
        if not (api := api_of(path, body)):
            return post(path, **options)
        turn = api.turn(memory, caller, body)

        def send() -> Any:
            return post(path, **{**options, "body": api.body(turn, body)})

        return (_run_async if is_async else _run)(turn, send, bool(options.get("stream")))

    return replacement


def _run(turn: Turn, send: Post, streamed: bool) -> Any:
    with turn:
        result = send()
        if not streamed and (http := _http_response(result)):
            http.read()
        return _settle(turn, result, streamed, is_async=False)


async def _run_async(turn: Turn, send: Post, streamed: bool) -> Any:
    async with turn:
        result = await send()
        if not streamed and (http := _http_response(result)):
            await http.aread()
        return _settle(turn, result, streamed, is_async=True)


def _http_response(result: object) -> Any:
    """Only the raw-response forms have one."""
    return getattr(result, "http_response", None)


def _settle(turn: Turn, result: Any, streamed: bool, is_async: bool) -> Any:
    http = _http_response(result)
    if not streamed:
        turn.complete(_decoded(http.content) if http else result)
    elif http:
        watch_raw(turn, http, is_async)
    else:
        return watch(turn, result)
    return result


def _decoded(content: bytes) -> object:
    try:
        return json.loads(content)
    except ValueError:
        return content  # The turn reports it as unreadable.
