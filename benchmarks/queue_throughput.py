"""Turns a second through the queue, from the first turn until the last is delivered.

    python -m benchmarks.queue_throughput [--processes 4] [--database-url URL]

Each process serves its users at once on one event loop. The service is the tests' Hindsight, on
loopback, in a process of its own.
"""

import argparse
import asyncio
import multiprocessing
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

from tests.support.fake_hindsight import FakeHindsight
from turnkeep import hindsight_memory


async def chat(memory, user, turns, added):
    for n in range(turns):
        began = time.perf_counter()
        async with memory.turn(f"Statement {n} of {user}", user=user, session="chat") as turn:
            turn.complete("Noted. " * 20)
        added += [time.perf_counter() - began] if n else []
        await asyncio.sleep(0)  # Where the model would be called.


def serve(process, url, folder, options, start):
    errors, added = [], []

    async def everyone(memory):
        users = (f"{process}-{n}" for n in range(options.users // options.processes))
        await asyncio.gather(*(chat(memory, user, options.turns, added) for user in users))

    with hindsight_memory(
        api_url=url,
        api_key=None,
        data_dir=folder,
        database_url=options.database_url,
        recall_timeout=30,
        on_error=lambda error, phase: errors.append(str(error)),
    ) as memory:
        asyncio.run(chat(memory, f"warm-up {process}", 1, []))
        assert memory.flush()
        start.wait()
        began, used = time.time(), time.process_time()
        asyncio.run(everyone(memory))
        assert memory.flush(600)
        return began, time.time(), time.process_time() - used, added, errors


def measure(options):
    context = multiprocessing.get_context("spawn")
    with (
        FakeHindsight() as service,
        tempfile.TemporaryDirectory() as folder,
        context.Manager() as manager,
        ProcessPoolExecutor(options.processes, context) as pool,
    ):
        service.delay, start = options.delay, manager.Barrier(options.processes)
        futures = [
            pool.submit(serve, n, service.url, folder, options, start)
            for n in range(options.processes)
        ]
        began, ended, used, added, errors = zip(*(each.result() for each in futures), strict=True)
        turns = options.users // options.processes * options.processes * options.turns
        assert len(service.stored()) == turns + options.processes
    print(
        f"{turns / (max(ended) - min(began)):,.0f} turns/s, "
        f"{sum(used) / turns * 1000:.2f} ms of CPU a turn, "
        f"continuing turn {statistics.median(x for each in added for x in each) * 1000:.2f} ms, "
        f"{len(service.requests)} requests, {sum(map(len, errors))} errors",
        *{error for each in errors for error in each},
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--users", type=int, default=200)
    parser.add_argument("--turns", type=int, default=20, help="for each user")
    parser.add_argument("--delay", type=float, default=0.05, help="the service's, in seconds")
    parser.add_argument("--database-url", default="", help="of an empty Postgres database")
    measure(parser.parse_args())
