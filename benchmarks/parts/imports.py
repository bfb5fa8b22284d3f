"""How long importing takes, and whether it brings in an extra."""

import subprocess
import sys
import tempfile

from benchmarks.report.findings import Findings, Table, number, times
from benchmarks.rig.effort import Effort
from benchmarks.rig.environment import peer_python
from benchmarks.rig.launching import CORE_IMPORTS, seconds_to_run
from benchmarks.rig.samples import Samples

OURS = ("import turnkeep", "from turnkeep import Memory")
PEERS = ("import hindsight_litellm", "import supermemory_openai")
EXTRAS = {
    *("fastembed", "onnxruntime", "psycopg", "pgvector", "redis"),
    *("openai", "anthropic", "pydantic_ai", "langchain", "langchain_core", "agents"),
}


def measure(effort: Effort) -> Findings:
    pythons = dict.fromkeys(("pass", CORE_IMPORTS, *OURS), sys.executable)
    pythons |= dict.fromkeys(PEERS, peer_python()) if effort.peers else {}
    taken = {code: Samples() for code in pythons}
    with tempfile.TemporaryDirectory() as folder:
        # The first round only writes bytecode. The peers are slow, and far from close.
        for round in range(1 + effort.of(15)):
            for code in (code for code in pythons if round < 3 or code not in PEERS):
                seconds = seconds_to_run([pythons[code], "-c", code], folder)
                taken[code].seconds += [seconds] if round else []
    rows = [[f"`{code}`", number(each.p50), number(each.margin)] for code, each in taken.items()]
    table = Table(caption="A new process (ms)", columns=["", "p50", "±"], rows=rows)
    findings, core = Findings(tables=[table]), taken[CORE_IMPORTS]
    for code in OURS:
        ours = taken[code]
        measured = f"{times(ours.p50, core.p50)} ({number(ours.p50)} ms)"
        target = "no slower than the core dependencies"
        findings.judge(
            f"`{code}`", target, measured, core.p50 - ours.p50, core.margin + ours.margin
        )
    extras = extras_imported()
    findings.judge("Extras imported", "none", ", ".join(extras) or "none", -len(extras))
    return findings


def extras_imported() -> list[str]:
    code = "from turnkeep import *; import sys; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    return sorted(EXTRAS.intersection(modules))
