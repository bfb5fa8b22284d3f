"""Puts one contestant through the work, in its own process: a JSON request a line in, one out.

Each result says how many prompts must have held memory (`calls`) and how many `turns` must have
been delivered, for the arena to check against what the services saw.
"""

import asyncio
import functools
import gc
import inspect
import itertools
import json
import os
import pkgutil
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from benchmarks.rig import chats
from benchmarks.rig.contestant import Ask, Contestant

# Real turns find the processor's caches cold. So does every timed call, with or without memory.
REST = 0.01


class User(NamedTuple):
    bare: Ask
    remembering: Ask
    asked: list[dict]


class Player:
    def __init__(self, contestant: Contestant) -> None:
        self._contestant = contestant
        self._tickets = (f"{os.getpid()}-{number}" for number in itertools.count())
        self._users: list[User] = []
        self._turns_taken = 0

    def meet(self, users: int) -> dict[str, Any]:
        """Give each user their clients and a first turn, so that connections are open."""
        contestant = self._contestant
        self._users = [
            User(contestant.bare(), contestant.remembering(f"user-{n}"), []) for n in range(users)
        ]
        for bare, remembering, asked in self._users:
            messages = self._next_turn(asked, 0)
            for ask in (bare, remembering):
                self._time(ask, contestant.convert(messages))
        self._settle()
        # Otherwise a full collection of the SDKs' own objects would land on some calls at random.
        gc.freeze()
        return self._owed(users)

    def pairs(self, history: int, seconds: float) -> dict[str, Any]:
        """One turn for each user, as time allows, beside the same call without memory.

        Background work ends before the next call is timed, so it cannot slow the bare call and
        shrink the difference. Its cost shows in `added_cpu`.
        """
        bare_times, added, bare_cpu = [], [], 0.0
        deadline, cpu = time.monotonic() + seconds, time.process_time()
        while len(added) < len(self._users) and (not added or time.monotonic() < deadline):
            bare, remembering, asked = self._users[self._turns_taken % len(self._users)]
            self._turns_taken += 1
            messages, taken = self._next_turn(asked, history), {}
            for ask in (bare, remembering) if self._turns_taken % 2 else (remembering, bare):
                began = time.process_time()
                prompt = self._contestant.convert(messages)
                time.sleep(REST)
                taken[ask] = self._time(ask, prompt)
                if ask is bare:
                    bare_cpu += time.process_time() - began
                else:
                    self._settle()
            bare_times.append(taken[bare])
            added.append(taken[remembering] - taken[bare])
        added_cpu = time.process_time() - cpu - 2 * bare_cpu
        return self._owed(len(added), bare=bare_times, added=added, added_cpu=added_cpu)

    def crowd(self, users: int, turns: int) -> dict[str, Any]:
        """Everyone holds a conversation at once: as tasks if async, or else as threads."""
        asks = [self._contestant.remembering(f"crowd-{n}") for n in range(users)]
        talks = [self._conversation(turns) for _ in asks]
        together = self._as_tasks if self._contestant.asynchronous else self._as_threads
        gc.collect()  # The last crowd's clients.
        began = together(asks, talks)
        self._run(self._contestant.drain)
        seconds = time.perf_counter() - began
        self._settle()
        return self._owed(users * turns, seconds=seconds)

    def chat(self, turns: int, pause: float) -> dict[str, Any]:
        """One conversation, whose turns have 0, 1, 2 and 3 rounds of tools in rotation."""
        ask, messages = self._contestant.remembering(f"chat-{turns}-{pause}"), chats.history(0)
        calls = 0
        for turn in range(turns):
            messages.append(chats.question(next(self._tickets)))
            for _ in range(turn % 4):
                options = {"tools": chats.TOOLS, "tool_choice": "required"}
                reply = self._run(functools.partial(ask, messages=list(messages), **options))
                call = reply.choices[0].message.tool_calls[0].model_dump(exclude_none=True)
                messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": "In stock"})
            self._time(ask, list(messages))
            messages.append(chats.answer())
            calls += turn % 4 + 1
            self._idle(pause)
        self._settle()
        return self._owed(turns, calls=calls)

    def _idle(self, seconds: float) -> None:
        sleep = asyncio.sleep if self._contestant.asynchronous else time.sleep
        self._run(functools.partial(sleep, seconds))

    def _owed(self, turns: int, calls: int | None = None, **figures: object) -> dict[str, Any]:
        calls = (calls or turns) * self._contestant.injects
        return {"calls": calls, "turns": turns * self._contestant.retains, **figures}

    def _next_turn(self, asked: list[dict], history: int) -> list[dict]:
        messages = [*chats.history(history, asked), chats.question(next(self._tickets))]
        asked.append(messages[-1])
        return messages

    def _conversation(self, turns: int) -> list[Any]:
        asked: list[dict] = []
        return [self._next_turn(asked, 2 * turn) for turn in range(turns)]

    def _settle(self) -> None:
        self._run(self._contestant.settle)

    def _run(self, function: Callable[[], Any]) -> Any:
        result = function()
        is_pending = inspect.isawaitable(result)
        return asyncio.get_event_loop().run_until_complete(result) if is_pending else result

    def _time(self, ask: Ask, messages: Any) -> float:
        async def awaited() -> float:
            began = time.perf_counter()
            await ask(messages=messages)
            return time.perf_counter() - began

        if self._contestant.asynchronous:
            return self._run(awaited)
        began = time.perf_counter()
        ask(messages=messages)
        return time.perf_counter() - began

    def _as_tasks(self, asks: list[Ask], talks: list[list[Any]]) -> float:
        async def talk(ask: Ask, prompts: list[Any]) -> None:
            for messages in prompts:
                await ask(messages=messages)

        began = time.perf_counter()
        self._run(lambda: asyncio.gather(*map(talk, asks, talks)))
        return began

    def _as_threads(self, asks: list[Ask], talks: list[list[Any]]) -> float:
        began = []
        start = threading.Barrier(len(asks), lambda: began.append(time.perf_counter()))

        def talk(ask: Ask, prompts: list[Any]) -> None:
            start.wait()
            for messages in prompts:
                ask(messages=messages)

        with ThreadPoolExecutor(len(asks)) as pool:
            list(pool.map(talk, asks, talks))
        return began[0]


def main(path: str, *arguments: str) -> None:
    # Some peers print.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    asyncio.set_event_loop(asyncio.new_event_loop())
    player = Player(pkgutil.resolve_name(f"benchmarks.rig.{path}")(*arguments))
    for method, options in map(json.loads, sys.stdin):
        print(json.dumps(getattr(player, method)(**options)), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
