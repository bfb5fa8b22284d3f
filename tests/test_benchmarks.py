"""The benchmark's Turnkeep-only parts run, at a sliver of their size. No timing is asserted."""

import pytest

from benchmarks.__main__ import PAGE, PARTS, run
from benchmarks.parts.imports import extras_imported
from benchmarks.report import page
from benchmarks.report.findings import Findings
from benchmarks.rig.arena import Arena, Cheated
from benchmarks.rig.effort import Effort
from benchmarks.rig.entrants import TURNKEEP
from benchmarks.rig.samples import Samples


@pytest.mark.parametrize("part", [part for part in PARTS if part != "embedded"])
def test_a_part_runs_and_has_its_place_in_the_docs(part, monkeypatch):
    monkeypatch.setenv("TURNKEEP_RANKING", "keyword")
    findings = run(part, Effort(share=0.02, peers=False))
    written = page.filled(PAGE.read_text("utf-8"), {part: findings})
    assert findings.tables
    assert all(" | ".join(table.rows[0]) in written for table in findings.tables)


def test_a_contestant_that_skips_the_work_stops_the_run(monkeypatch):
    monkeypatch.setenv("TURNKEEP_RETAIN", "false")
    with Arena() as arena, pytest.raises(Cheated, match="delivered 0 of 2"):
        arena.play(arena.admit(TURNKEEP), "meet", users=2)


def test_importing_brings_in_no_extra():
    assert extras_imported() == []


def test_percentiles_are_samples_and_the_margin_comes_from_their_ranks():
    samples = Samples([rank / 1000 for rank in range(1, 101)])
    assert (samples.p50, samples.p99, samples.margin) == pytest.approx((50.5, 99, 10.5))


@pytest.mark.parametrize(("slack", "verdict"), [(2, "met"), (-2, "missed"), (0.5, "within noise")])
def test_a_figure_near_its_limit_is_not_called_met(slack, verdict):
    findings = Findings()
    findings.judge("measure", "target", "measured", slack, noise=1)
    assert findings.targets[0].verdict == verdict
