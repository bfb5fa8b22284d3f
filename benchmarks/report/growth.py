"""Findings for work that is timed at a usual size and at ten times it."""

from collections.abc import Mapping

from benchmarks.report.findings import Findings, Table, number, times
from benchmarks.rig.heartbeat import Watched
from benchmarks.rig.samples import Samples

SCALE = 10
# asyncio's own debug mode calls a callback slow at 100 ms.
STALL_MS = 50

Pair = tuple[Samples, Samples]


def growth_findings(subject: str, pairs: Mapping[str, Pair]) -> Findings:
    growth = {name: large.p50 / usual.p50 for name, (usual, large) in pairs.items()}
    held = {
        name: max(usual.held, large.held)
        for name, (usual, large) in pairs.items()
        if isinstance(usual, Watched)
    }
    columns = ["", "Usual p50", "p99", f"{SCALE}x p50", "p99", "Growth"]
    rows = [
        [
            name,
            *map(number, (usual.p50, usual.p99, large.p50, large.p99)),
            times(growth[name], 1),
            *([number(held[name])] if held else []),
        ]
        for name, (usual, large) in pairs.items()
    ]
    columns += ["Loop held"] if held else []
    findings = Findings(tables=[Table(caption=f"{subject} (ms)", columns=columns, rows=rows)])
    worst = max(growth, key=growth.get)
    measured = f"{times(growth[worst], 1)} at most ({worst})"
    findings.judge(
        f"{subject}, {SCALE}x the size", f"under {SCALE}x", measured, SCALE - growth[worst]
    )
    if worst := max(held, key=held.get, default=None):
        measured = f"{number(held[worst])} ms at most ({worst})"
        measure = f"{subject}, caller's loop held"
        findings.judge(measure, f"under {STALL_MS} ms", measured, STALL_MS - held[worst])
    return findings
