"""Findings as Markdown, and their places in the docs page."""

import re
from collections.abc import Mapping

from benchmarks.report.findings import LOSS_COLUMNS, Findings, Table

_FIGURES = re.compile(r"(<!-- figures: (\w+) -->\n).*?(<!-- /figures -->)", re.DOTALL)


def sections(results: Mapping[str, Findings]) -> dict[str, str]:
    """Each part's tables, then the targets and the losses of them all."""
    rows = [
        [each.measure, each.target, each.measured, each.verdict.replace("missed", "**missed**")]
        for findings in results.values()
        for each in findings.targets
    ]
    losses = [loss for findings in results.values() for loss in findings.losses]
    return {
        **{
            name: "\n\n".join([*map(_markdown, findings.tables), f"*{findings.setting}*"])
            for name, findings in results.items()
        },
        "targets": _markdown(Table(columns=["Measure", "Target", "Measured", ""], rows=rows)),
        "losses": _markdown(Table(columns=LOSS_COLUMNS, rows=losses)) if losses else "None.",
    }


def filled(page: str, results: Mapping[str, Findings]) -> str:
    texts = sections(results)
    return _FIGURES.sub(lambda m: f"{m[1]}{texts.get(m[2], 'Not measured.')}\n{m[3]}", page)


def _markdown(table: Table) -> str:
    lines = [table.columns, ["---"] * len(table.columns), *table.rows]
    caption = f"**{table.caption}**\n\n" if table.caption else ""
    return caption + "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
