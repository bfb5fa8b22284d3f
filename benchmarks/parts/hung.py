"""How long turns wait for a service that never answers."""

import time

from benchmarks.report.findings import Findings, Table, number
from benchmarks.rig import chats
from benchmarks.rig.arena import Arena
from benchmarks.rig.effort import Effort
from benchmarks.rig.samples import Samples
from turnkeep import hindsight_memory

RECALL_TIMEOUT = 2.0
A_FEW = 5
# A thread wakes a little after its deadline, and the turn must then be queued.
GRACE_MS = 10
NO_WAIT_MS = 20


def measure(effort: Effort) -> Findings:
    timeout, seconds = RECALL_TIMEOUT * effort.share, []
    with (
        Arena() as arena,
        hindsight_memory(
            api_url=arena.memory.url,
            api_key=None,
            data_dir=arena.folder(),
            recall_timeout=timeout,
            on_error=lambda error, phase: None,
        ) as memory,
    ):
        memory.retain("Open the queue.", user="ana")
        memory.flush()
        # Long enough to outlast the run's patience, and short enough to close cleanly after it.
        arena.memory.answer_after(5 * timeout)
        for ticket in range(effort.of(100, least=2 * A_FEW)):
            began = time.perf_counter()
            with memory.turn([chats.question(ticket)], user=f"user-{ticket}") as turn:
                turn.complete(chats.REPLY)
            seconds.append(time.perf_counter() - began)
            assert turn.recall.degraded
            time.sleep(0.03)
        arena.memory.answer_after(0)
    waited = [each for each in seconds if each > timeout / 2]
    longest, later = max(seconds) * 1000, Samples(seconds[A_FEW:])
    longest_later = max(later.seconds) * 1000
    columns = ["Turns", "Turns that waited", "Longest", f"After the first {A_FEW}: p50", "Longest"]
    row = [len(seconds), len(waited), longest, later.p50, longest_later]
    findings = Findings(
        tables=[Table(caption="Whole turns (ms)", columns=columns, rows=[list(map(number, row))])]
    )
    findings.judge(
        "Service hung, longest turn",
        f"`recall_timeout` ({timeout:g} s), to within {GRACE_MS} ms",
        f"{number(longest)} ms",
        timeout * 1000 + GRACE_MS - longest,
    )
    findings.judge(
        f"Service hung, longest turn after the first {A_FEW}",
        f"no wait (under {NO_WAIT_MS} ms)",
        f"{number(longest_later)} ms",
        NO_WAIT_MS - longest_later,
    )
    return findings
