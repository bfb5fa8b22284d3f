"""The chart for the README."""

import math
from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.report.findings import Panel, number

OURS, THEIRS, QUIET = "#0b7a75", "#aab2bb", "#57606a"
COLUMNS = 2


def draw(panels: Sequence[Panel], path: Path) -> None:
    rows = math.ceil(len(panels) / COLUMNS)
    figure = Figure(figsize=(11, 2.2 * rows), layout="constrained")
    figure.get_layout_engine().set(hspace=0.1, wspace=0.04, w_pad=0.12, h_pad=0.08)
    for place, panel in enumerate(panels, 1):
        _draw_panel(figure.add_subplot(rows, COLUMNS, place), panel)
    figure.savefig(path, dpi=130)


def _draw_panel(axes: Axes, panel: Panel) -> None:
    names, values = [bar.name for bar in panel.bars], [bar.value for bar in panel.bars]
    bars = axes.barh(names, values, color=[OURS if bar.ours else THEIRS for bar in panel.bars])
    labels = [
        number(bar.value) + ("" if bar.p99 is None else f"  (p99 {number(bar.p99)})")
        for bar in panel.bars
    ]
    axes.bar_label(bars, labels, padding=4, fontsize=9)
    axes.set_title(panel.title, loc="left", fontsize=11, fontweight="bold", pad=18)
    axes.text(0, 1.03, panel.unit, transform=axes.transAxes, fontsize=9, color=QUIET)
    axes.set(xlim=(0, max(values) * 1.6), xticks=[])
    axes.invert_yaxis()
    axes.tick_params(length=0, labelsize=9)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
