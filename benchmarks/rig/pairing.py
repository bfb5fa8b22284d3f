"""The time that memory adds to a call, with the contestants taking turns."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from benchmarks.rig.arena import Arena, Entrant
from benchmarks.rig.samples import Samples

SLOW = 0.05


class Case(NamedTuple):
    """`delay` is the memory service's, in seconds. A `history` of 0 is a new conversation."""

    delay: float
    history: int

    @property
    def service(self) -> str:
        return f"service at {self.delay * 1000:g} ms" if self.delay else "service at once"


@dataclass
class Added(Samples):
    bare: Samples = field(default_factory=Samples)
    cpu_seconds: float = 0.0

    @property
    def cpu(self) -> float:
        return self.cpu_seconds / len(self.seconds) * 1000


def added_times(
    entrants: Sequence[Entrant], cases: Sequence[Case], rounds: int, users: int, seconds: float
) -> dict[Case, dict[Entrant, Added]]:
    """In each round and case, a contestant has `seconds` to give each user one turn."""
    results: dict[Case, dict[Entrant, Added]] = {case: defaultdict(Added) for case in cases}
    with Arena() as arena:
        remotes = [arena.admit(entrant) for entrant in entrants]
        for remote in remotes:
            arena.play(remote, "meet", users=users)
        for case in list(cases) * rounds:
            arena.memory.answer_after(case.delay)
            for remote in remotes:
                block = arena.play(remote, "pairs", history=case.history, seconds=seconds)
                added = results[case][remote.entrant]
                added.seconds += block["added"]
                added.bare.seconds += block["bare"]
                added.cpu_seconds += block["added_cpu"]
    return results
