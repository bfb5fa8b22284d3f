"""Times the `turnkeep` command from start to exit, on the embedded store with keyword ranking.

python benchmarks/command_line.py [TURNS ...]
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CORE = "import anyio, httpx, opentelemetry.sdk.trace, pydantic_settings, structlog, tenacity"
# Leaves turns in the queue as rejected, for the queue's commands to work on.
REJECT = """
import sys
from turnkeep import Memory
from turnkeep.errors import Rejected
from turnkeep.providers import Local

class Refusing(Local):
    async def capture(self, call, exchanges):
        raise Rejected("Refused.")

with Memory(Refusing(), on_error=lambda error, phase: None) as memory:
    for number in range(int(sys.argv[1])):
        memory.retain(f"Message {number}", user=number % 50)
    memory.flush(600)
"""
COMMANDS = {
    "import": "import chats.jsonl --user ana",
    "import, repeated": "import chats.jsonl --user ana",
    "export": "export --all",
    "list": "list --user ana",
    "recall": "recall --user ana orchard",
    "remember": "remember --user ana bees",
    "doctor": "doctor",
    "forget": "forget --user ana --yes",
    "eval": "eval cases.jsonl",
    "queue status": "queue status",
    "queue rejected": "queue rejected",
    "queue retry": "queue retry",
    "queue drop": "queue drop --yes",
}


def run(*arguments: str) -> tuple[float, float]:
    """Seconds on the clock, and on the processor."""
    started, used = time.perf_counter(), processor_seconds()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - started, processor_seconds() - used


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def write_inputs(size: int) -> None:
    turns = [
        {
            "at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_700_000_000 + 600 * number)),
            "user": f"I planted tree {number} in the orchard. When should it be pruned?",
            "assistant": f"Prune tree {number} in late winter, before its buds open.",
        }
        for number in range(size)
    ]
    chats = (
        [{"role": role, "content": turn[role], "at": turn["at"]} for role in ("user", "assistant")]
        for turn in turns
    )
    Path("chats.jsonl").write_text("\n".join(map(json.dumps, chats)))
    probes = [{"query": f"tree {n}", "evidence": [f"tree {n} in"]} for n in range(0, size, 50)]
    Path("cases.jsonl").write_text(json.dumps({"id": "ana", "turns": turns, "probes": probes}))


def main() -> None:
    for name in [name for name in os.environ if name.startswith("TURNKEEP_")]:
        del os.environ[name]
    os.environ["TURNKEEP_RANKING"] = "keyword"
    pairs = [(run("-m", "turnkeep", "--help"), run("-c", CORE)) for _ in range(7)]
    for name, runs in zip(("--help", "core imports"), zip(*pairs, strict=True), strict=True):
        clock, processor = map(statistics.median, zip(*runs, strict=True))
        print(f"{name:26} {clock:6.2f} s {processor:6.2f} s of CPU")
    for size in map(int, sys.argv[1:] or (1000, 10_000)):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            write_inputs(size)
            for name, command in COMMANDS.items():
                if name in ("queue status", "queue drop"):
                    run("-c", REJECT, str(size // 10))
                clock, processor = run("-m", "turnkeep", *command.split())
                print(f"{name:18} {size:7} {clock:6.2f} s {processor:6.2f} s of CPU", flush=True)


if __name__ == "__main__":
    main()
