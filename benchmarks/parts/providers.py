"""A new conversation's turn on each provider, with a usual number of memories and ten times it."""

import asyncio
import functools
import os
import sys
import time
import uuid
from collections.abc import Callable

from benchmarks.report.findings import Findings, Table, number
from benchmarks.report.growth import SCALE, growth_findings
from benchmarks.rig import chats
from benchmarks.rig.arena import Arena, child
from benchmarks.rig.effort import Effort
from benchmarks.rig.heartbeat import Watched, watch
from benchmarks.store import scratch_database
from turnkeep import Memory, providers
from turnkeep.contract import Provider

# Ten times this still fits in a file-memory document.
MEMORIES = 30
PATIENCE = 300


def measure(effort: Effort) -> Findings:
    pairs, rows, usual = {}, [], effort.of(MEMORIES, least=2)
    with Arena() as arena:
        for name, build in _builders(arena).items():
            with Memory(build(), data_dir=arena.folder(), recall_timeout=PATIENCE) as memory:
                _fill_and_time(memory, 1, 1)  # Loads any model, and opens connections.
                (small, stored_small), (large, stored_large) = (
                    _fill_and_time(memory, size, effort.of(40, least=2))
                    for size in (usual, usual * SCALE)
                )
            pairs[name] = small, large
            rows.append([name, number(stored_small), number(stored_large)])
    findings = growth_findings(f"Providers, a new conversation among {usual} memories", pairs)
    columns = ["", f"{usual} memories", f"{usual * SCALE} memories"]
    findings.tables.append(Table(caption="Storing (ms a memory)", columns=columns, rows=rows))
    return findings


def _builders(arena: Arena) -> dict[str, Callable[[], Provider]]:
    def served(fake: str, build: Callable[[str, str], Provider], *arguments: str) -> Callable:
        process = child(sys.executable, "benchmarks.rig.fakes", fake, *arguments)
        return lambda: build(*arena.enter_context(process).stdout.readline().split())

    builders = {
        "Local": providers.Local,
        "FileMemory": functools.partial(providers.FileMemory, max_characters=60_000),
        "Hindsight": served(
            "fake_hindsight:FakeHindsight",
            lambda url, key: providers.Hindsight(api_url=url, api_key=key),
        ),
        "Supermemory": served(
            "fake_supermemory:FakeSupermemory",
            lambda url, key: providers.Supermemory(base_url=url, api_key=key),
        ),
        "Mem0": served(
            "fake_mem0:FakeHostedMem0", lambda url, key: providers.Mem0(base_url=url, api_key=key)
        ),
        "Arcana": served(
            "fake_arcana:FakeArcana",
            lambda url, key: providers.Arcana(
                url=url,
                api_key=key,
                resolve_workspace=lambda scope: scope.value,
                indexing_seconds=0,
            ),
        ),
    }
    if redis := os.environ.get("TEST_REDIS_URL"):
        builders["Upstash"] = served(
            "fake_upstash:FakeUpstash",
            lambda url, token: providers.Upstash(url=url, token=token),
            redis,
        )
    if postgres := os.environ.get("TEST_POSTGRES_URL"):
        builders["Postgres"] = lambda: providers.Postgres(
            arena.enter_context(scratch_database(postgres))
        )
    return builders


def _fill_and_time(memory: Memory, size: int, turns: int) -> tuple[Watched, float]:
    """The turns' times, and the milliseconds that each memory took to store."""
    user = uuid.uuid4().hex
    store = memory.retain if memory.slots["memory"].captures else memory.remember
    began = time.perf_counter()
    for ticket in range(size):
        store(chats.question(ticket)["content"], user=user)
    assert memory.flush(timeout=PATIENCE)
    storing = (time.perf_counter() - began) / size * 1000

    async def turn(ticket: int) -> None:
        async with memory.turn([chats.question(ticket)], user=user) as turn:
            assert "bicycle" in turn.recall.text and not turn.recall.degraded
            turn.withhold()  # The number of memories must stay as it is.
            turn.complete(chats.REPLY)

    watched = asyncio.run(watch(turn, turns))
    if memory.slots["memory"].provider.name == "upstash":  # Its Redis outlives the run.
        memory.forget(user=user)
    return watched, storing
