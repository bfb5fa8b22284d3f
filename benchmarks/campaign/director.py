"""Starting the workers, and bringing faults on them in a seeded order."""

import collections
import contextlib
import json
import os
import random
import sqlite3
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.campaign.ledger import Ledger
from benchmarks.campaign.service import Service
from turnkeep import hindsight_memory

SPELLS = ("outage", "throttling", "slowness", "lost replies")
FAULTS = (*SPELLS, "kill", "fork", "full disk", "locked database")
SAMPLES = 60
DRAIN_TIMEOUT = 600


@dataclass
class Plan:
    """The seed fixes the chats and the order of faults, though not how threads interleave."""

    seed: int = 1
    turns: int = 100_000
    users: int = 1000
    processes: int = 4
    rounds: int = 12
    """How many times each fault strikes."""
    hangs: int = 4
    """Spells in which some requests are never answered. Each such request takes 30 s."""
    deadline: int = 1800


class Worker:
    def __init__(self, name, plan, environment, ledger):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "benchmarks.campaign.worker", name, str(plan.users)],
            cwd=Path(__file__).parents[2],
            env=environment,
            text=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )
        self._readers = [
            threading.Thread(target=read, args=(ledger,)) for read in (self._log, self._stderr)
        ]
        for reader in self._readers:
            reader.start()

    def order(self, order):
        print(order, file=self.process.stdin, flush=True)

    def finish(self):
        self.process.stdin.close()
        for reader in self._readers:
            reader.join()
        with self.process:
            pass

    def _log(self, ledger):
        for line in self.process.stdout:
            ledger.add(**json.loads(line))

    def _stderr(self, ledger):
        if said := self.process.stderr.read():
            ledger.add("raised", error=said[-2000:])


class Director:
    def __init__(self, plan, folder, service):
        self.ledger, self.struck = Ledger(), collections.Counter()
        self._plan, self._folder, self._service = plan, folder, service
        self._chance = random.Random(plan.seed)
        self._all = []
        self._workers = [self._hire() for _ in range(plan.processes)]

    def play(self):
        plan, deadline = self._plan, time.monotonic() + self._plan.deadline
        faults = [*FAULTS * plan.rounds, *["hang"] * plan.hangs]
        self._chance.shuffle(faults)
        cues = [((n + 1) / (len(faults) + 1), fault) for n, fault in enumerate(faults)]
        cues += [((n + 1) / SAMPLES, "usage") for n in range(SAMPLES)]
        for share, cue in sorted(cues):
            while len(self.ledger.turns) < share * plan.turns:
                if time.monotonic() > deadline:
                    raise TimeoutError(f"Only {len(self.ledger.turns)} turns: {self.ledger.raised}")
                time.sleep(0.005)
            self._strike(cue)

    def dismiss(self):
        self._service.recover()
        for worker in self._all:
            worker.process.stdin.close()
        for worker in self._all:
            worker.finish()

    def _hire(self):
        # The developer's own settings must not reach a worker.
        ours = ("TURNKEEP_", "HINDSIGHT_")
        environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(ours)},
            "HINDSIGHT_API_URL": self._service.url,
            "TURNKEEP_DATA_DIR": str(self._folder),
            "PYTHONWARNINGS": "ignore::DeprecationWarning",  # Python's own, about fork.
        }
        name = f"s{self._plan.seed}w{len(self._all)}"
        self._all.append(Worker(name, self._plan, environment, self.ledger))
        return self._all[-1]

    def _strike(self, cue):
        # The first worker is never killed, so that its use of resources shows a whole run.
        if cue == "usage":
            self._workers[0].order(cue)
            return
        self.struck[cue] += 1
        if cue == "kill":
            victim = self._chance.randrange(1, len(self._workers))
            process = self._workers[victim].process
            process.kill()
            process.wait()
            self.ledger.died[process.pid] = time.time()
            self._workers[victim] = self._hire()
        elif cue == "locked database":
            database = sqlite3.connect(self._folder / "queue.db", timeout=60)
            with contextlib.closing(database):
                database.execute("BEGIN IMMEDIATE")
                time.sleep(self._chance.uniform(1.2, 2))
        elif cue in ("fork", "full disk"):
            self._chance.choice(self._workers).order(cue)
        else:
            self._service.suffer(cue, self._chance.uniform(0.3, 1.5))


def run(plan, folder):
    began = time.monotonic()
    with Service(plan.seed) as service:
        director = Director(plan, folder, service)
        try:
            director.play()
        finally:
            director.dismiss()
        options = {"api_key": None, "bank_id": "default", "database_url": "", "data_dir": folder}
        with hindsight_memory(api_url=service.url, **options) as memory:
            memory.flush(DRAIN_TIMEOUT, indexed=True)
            verdict = director.ledger.judge(service, left=memory.queue.tallies())
    verdict.counts |= {**director.struck, "seconds": round(time.monotonic() - began)}
    return verdict
