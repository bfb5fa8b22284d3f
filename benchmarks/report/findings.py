"""What a part hands to the report."""

import math
from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel

from benchmarks.rig.arena import Entrant
from benchmarks.rig.entrants import OURS

LOSS_COLUMNS = ["Measure", *(entrant.name for entrant in OURS), "Best peer", ""]


class Table(BaseModel):
    columns: list[str]
    rows: list[list[str]]
    caption: str = ""


class Target(BaseModel):
    measure: str
    target: str
    measured: str
    verdict: Literal["met", "missed", "within noise"]


class Bar(BaseModel):
    name: str
    value: float
    ours: bool
    p99: float | None = None


class Panel(BaseModel):
    title: str
    unit: str
    bars: list[Bar]


class Findings(BaseModel):
    tables: list[Table] = []
    targets: list[Target] = []
    losses: list[list[str]] = []
    panels: list[Panel] = []
    setting: str = ""

    def judge(
        self, measure: str, target: str, measured: str, slack: float, noise: float = 0
    ) -> None:
        """`slack` is how far inside its limit the figure is, in the same unit as `noise`."""
        verdict = "within noise" if abs(slack) < noise else "met" if slack >= 0 else "missed"
        self.targets.append(
            Target(measure=measure, target=target, measured=measured, verdict=verdict)
        )

    def note_losses(
        self,
        measure: str,
        figures: Mapping[Entrant, float],
        unit: str,
        more_is_better: bool = False,
    ) -> None:
        """Record where the best peer beats one of ours."""
        sign = -1 if more_is_better else 1
        peers = [entrant for entrant in figures if entrant.is_peer]
        best = min(peers, key=lambda peer: sign * figures[peer], default=None)
        ours = [figures.get(entrant) for entrant in OURS]
        if best and any(sign * figures[best] < sign * each for each in ours if each is not None):
            cells = ["" if each is None else number(each) for each in ours]
            self.losses.append([f"{measure} ({unit})", *cells, number(figures[best]), best.name])


def number(value: float) -> str:
    """To three figures, but no finer than hundredths."""
    decimals = 2 - int(math.log10(max(abs(value), 1)))
    return f"{value:,.{0 if isinstance(value, int) else max(decimals, 0)}f}"


def times(larger: float, smaller: float) -> str:
    return f"{number(larger / smaller)}x" if smaller > 0 else "unmeasurably"
