"""`turn` and `handler` with no model call, at a usual size and at ten times it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable

from openai.types.chat import ChatCompletionMessage

from benchmarks.report.findings import Findings
from benchmarks.report.growth import SCALE, growth_findings
from benchmarks.rig import chats
from benchmarks.rig.arena import Arena
from benchmarks.rig.effort import Effort
from benchmarks.rig.heartbeat import Watched, watch
from turnkeep import Memory, hindsight_memory

USER = "ana"

Work = Callable[[int], Awaitable[object]]


def measure(effort: Effort) -> Findings:
    jobs = {
        "`turn`, 100 messages": _long_history,
        "`turn`, 100 messages with SDK objects": _sdk_history,
        "`turn`, a question and reply of 5 kB each": _long_texts,
        "`turn.stream`, 200 chunks": _stream,
        "`handler`, 100 messages": _handler,
    }
    with (
        Arena() as arena,
        hindsight_memory(api_url=arena.memory.url, api_key=None, data_dir=arena.folder()) as memory,
    ):
        assert chats.KNOWN_FACT in memory.recall(user=USER).text

        def timed(work: Work) -> Watched:
            asyncio.run(watch(work, 1))
            watched = asyncio.run(watch(work, effort.of(200, least=2)))
            assert memory.flush()
            return watched

        pairs = {
            name: (timed(job(memory, 1)), timed(job(memory, SCALE))) for name, job in jobs.items()
        }
    return growth_findings("Turns", pairs)


def _asking_after(history: int) -> list[dict]:
    return [*chats.history(history), chats.question()]


def _turn(memory: Memory, messages: list, reply: str = chats.REPLY) -> Work:
    async def work(_: int) -> None:
        async with memory.turn(messages, user=USER) as turn:
            turn.complete(reply)

    return work


def _long_history(memory: Memory, scale: int) -> Work:
    return _turn(memory, _asking_after(100 * scale))


def _sdk_history(memory: Memory, scale: int) -> Work:
    history = _asking_after(100 * scale)
    as_sent = [ChatCompletionMessage(**m) if m["role"] == "assistant" else m for m in history]
    return _turn(memory, as_sent)


def _long_texts(memory: Memory, scale: int) -> Work:
    text = (f"{chats.REPLY} " * 40)[:5000] * scale
    return _turn(memory, [*chats.history(2), {"role": "user", "content": text}], text)


def _stream(memory: Memory, scale: int) -> Work:
    async def chunks() -> AsyncIterator[dict]:
        for _ in range(200 * scale):
            yield {"choices": [{"index": 0, "delta": {"content": "word "}}]}

    async def work(_: int) -> None:
        async with memory.turn(_asking_after(2), user=USER) as turn:
            async for _chunk in turn.stream(chunks()):
                pass

    return work


def _handler(memory: Memory, scale: int) -> Work:
    messages = _asking_after(100 * scale)

    @memory.handler
    async def respond(messages: list, *, user: str) -> str:
        return chats.REPLY

    return lambda _: respond(messages, user=USER)
