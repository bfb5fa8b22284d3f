"""How much of the work to do."""

from dataclasses import dataclass

from benchmarks.rig.arena import Entrant


@dataclass(frozen=True)
class Effort:
    """`share` scales sample counts and sizes. Only the whole gives figures fit to publish."""

    share: float = 1.0
    peers: bool = True

    def of(self, count: int, least: int = 1) -> int:
        return max(least, round(count * self.share))

    def among(self, *entrants: Entrant) -> list[Entrant]:
        return [entrant for entrant in entrants if self.peers or not entrant.is_peer]
