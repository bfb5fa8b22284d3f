"""Each `turnkeep` command on the embedded store, at a usual size and at ten times it."""

import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.report.findings import Findings, number, times
from benchmarks.report.growth import SCALE, growth_findings
from benchmarks.rig import chats
from benchmarks.rig.effort import Effort
from benchmarks.rig.launching import IMPORT_CORE, seconds_to_run
from benchmarks.rig.samples import Samples

EXCHANGES = 100
TURNKEEP = Path(sys.executable).with_name("turnkeep")
# In this order, each finds what the one before it left.
COMMANDS = (
    "import chats.jsonl --user ana",
    "recall --user ana bicycle",
    "list --user ana",
    "remember --user ana Cycles",
    "export --user ana",
    "queue",
    "doctor",
    "forget --user ana --yes",
)


def measure(effort: Effort) -> Findings:
    usual = effort.of(EXCHANGES)
    taken: dict[tuple[str, int], Samples] = defaultdict(Samples)
    core, help = Samples(), Samples()
    for size in (usual, usual * SCALE) * effort.of(2):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "chats.jsonl").write_text("".join(map(_transcript, range(size))))
            for command in COMMANDS:
                seconds = seconds_to_run([TURNKEEP, *command.split()], folder)
                taken[command, size].seconds.append(seconds)
            for _ in range(effort.of(3)):
                core.seconds.append(seconds_to_run(IMPORT_CORE, folder))
                help.seconds.append(seconds_to_run([TURNKEEP, "--help"], folder))
    pairs = {
        f"`{command.split()[0]}`": (taken[command, usual], taken[command, usual * SCALE])
        for command in COMMANDS
    }
    findings = growth_findings(f"Commands, on {usual} exchanges", pairs)
    findings.judge(
        "`turnkeep --help`",
        "under 2x importing the core dependencies",
        f"{times(help.p50, core.p50)} ({number(help.p50)} ms)",
        2 * core.p50 - help.p50,
        2 * core.margin + help.margin,
    )
    return findings


def _transcript(ticket: int) -> str:
    return json.dumps({"messages": [chats.question(ticket), chats.answer()]}) + "\n"
