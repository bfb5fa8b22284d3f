"""Starting the services and the contestants, and checking that each did its job."""

import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import httpx

from benchmarks.rig.environment import ROOT, peer_python


class Entrant(NamedTuple):
    """`path` names a `Contestant` in this package, as `module:class`."""

    name: str
    path: str

    @property
    def is_peer(self) -> bool:
        return self.path.startswith("peers:")


class Cheated(Exception):
    """A contestant skipped part of the work, so its time means nothing."""


@contextlib.contextmanager
def child(python: object, module: str, *arguments: str) -> Iterator[subprocess.Popen[str]]:
    command = [str(python), "-m", module, *arguments]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@dataclass
class Service:
    url: str
    _client: httpx.Client
    delay: float = 0.0

    def take_ledger(self) -> dict[str, int]:
        return self._client.post(f"{self.url}/control", json={"delay": self.delay}).json()

    def answer_after(self, delay: float) -> None:
        self.delay = delay
        self.take_ledger()


@dataclass
class Remote:
    """A `Player` in another process."""

    entrant: Entrant
    _process: subprocess.Popen[str]

    def __call__(self, method: str, **arguments: object) -> Any:
        print(json.dumps([method, arguments]), file=self._process.stdin, flush=True)
        if not (line := self._process.stdout.readline()):
            raise RuntimeError(f"{self.entrant.name} stopped. Its error is above.")
        return json.loads(line)


class Arena(contextlib.ExitStack):
    """The model and the memory service have a process each, so neither holds up the other."""

    def __enter__(self) -> Self:
        self._client = self.enter_context(httpx.Client(trust_env=False))
        self.model, self.memory = self._serve(), self._serve()
        return self

    def folder(self) -> str:
        return self.enter_context(tempfile.TemporaryDirectory())

    def admit(self, entrant: Entrant) -> Remote:
        python = peer_python() if entrant.is_peer else sys.executable
        arguments = (entrant.path, self.model.url, self.memory.url, self.folder())
        process = self.enter_context(child(python, "benchmarks.rig.player", *arguments))
        return Remote(entrant, process)

    def play(self, remote: Remote, method: str, **arguments: object) -> dict[str, Any]:
        """Its result, with the memory service's ledger. Raises unless memory did its job."""
        self.model.take_ledger(), self.memory.take_ledger()
        result = remote(method, **arguments)
        model, memory = self.model.take_ledger(), self.memory.take_ledger()
        done, due = (model["with_memory"], memory["tickets"]), (result["calls"], result["turns"])
        if done != due:
            raise Cheated(
                f"{remote.entrant.name} put memory in {done[0]} of {due[0]} prompts, "
                f"and delivered {done[1]} of {due[1]} turns."
            )
        return {**result, **memory}

    def _serve(self) -> Service:
        process = self.enter_context(child(sys.executable, "benchmarks.rig.mock"))
        return Service(process.stdout.readline().strip(), self._client)
