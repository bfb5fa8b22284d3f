"""Recall from the embedded store, beside mem0's embedded mode."""

from benchmarks.report.findings import Findings, Table, number, times
from benchmarks.rig.effort import Effort
from benchmarks.store import beside_mem0

# By the number of memories, how many times faster recall must be.
FACTORS = {1000: 5, 10_000: 20}
_SYSTEMS = {
    "recall_ms": "Turnkeep",
    "mem0_recall_ms": "mem0ai {mem0_version}",
    "mem0_without_bm25_recall_ms": "mem0ai {mem0_version}, vectors only",
}


def measure(effort: Effort) -> Findings:
    findings, rows = Findings(), []
    for size, factor in FACTORS.items() if effort.peers else ():
        figures = beside_mem0(effort.of(size, least=50), effort.of(60, least=10))
        memories = number(figures["memories"])
        for key, name in _SYSTEMS.items():
            rows.append([name.format(**figures), memories, *map(number, figures[key].values())])
        ours, hybrid, vectors_only = (figures[key]["p50"] for key in _SYSTEMS)
        findings.judge(
            f"Embedded recall, {memories} memories",
            f"{factor}x faster than mem0",
            f"{times(hybrid, ours)} ({number(ours)} ms); "
            f"{times(vectors_only, ours)} against its vectors alone",
            hybrid / factor - ours,
        )
        columns = ["", "Memories", *figures["recall_ms"]]
        findings.tables = [Table(caption="One recall (ms)", columns=columns, rows=rows)]
    return findings
