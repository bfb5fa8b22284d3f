"""The time added to a turn, beside the peers."""

from benchmarks.report.findings import Bar, Findings, Panel, Table, number, times
from benchmarks.rig.arena import Entrant
from benchmarks.rig.effort import Effort
from benchmarks.rig.entrants import BARE_RECALL, OURS, PEERS, TURNKEEP
from benchmarks.rig.pairing import SLOW, Added, Case, added_times

CONTINUING_SLOW, CONTINUING_FAST = Case(SLOW, 10), Case(0, 10)
NEW_SLOW, NEW_FAST = Case(SLOW, 0), Case(0, 0)


def measure(effort: Effort) -> Findings:
    results = added_times(
        effort.among(*OURS, *PEERS, BARE_RECALL),
        [CONTINUING_SLOW, CONTINUING_FAST, NEW_SLOW, NEW_FAST],
        rounds=effort.of(7),
        users=effort.of(40, least=2),
        seconds=1.0,
    )
    findings = Findings()
    for case, added in results.items():
        _describe(findings, case, added)
    for case, factor in ((CONTINUING_SLOW, 100), (CONTINUING_FAST, 5)):
        if peers := [added.p50 for entrant, added in results[case].items() if entrant.is_peer]:
            _judge_less(
                findings, case, results[case][TURNKEEP], factor, min(peers), "the best peer"
            )
    continuing, new = results[CONTINUING_SLOW], results[NEW_SLOW]
    recall = continuing[BARE_RECALL].p50
    _judge_less(findings, CONTINUING_SLOW, continuing[TURNKEEP], 100, recall, "one bare recall")
    ours, recall = new[TURNKEEP], new[BARE_RECALL].p50
    findings.judge(
        _title(NEW_SLOW),
        "within 1.1x of one bare recall",
        f"{times(ours.p50, recall)} ({number(ours.p50)} ms)",
        1.1 * recall - ours.p50,
        ours.margin,
    )
    return findings


def _title(case: Case) -> str:
    return f"{'Continuing turn' if case.history else 'New conversation'}, {case.service}"


def _judge_less(
    findings: Findings, case: Case, ours: Added, factor: int, theirs: float, whose: str
) -> None:
    measured = f"{times(theirs, ours.p50)} less ({number(ours.p50)} ms)"
    slack = theirs / factor - ours.p50
    findings.judge(_title(case), f"{factor}x less than {whose}", measured, slack, ours.margin)


def _describe(findings: Findings, case: Case, results: dict[Entrant, Added]) -> None:
    title = _title(case)
    rows = [
        [entrant.name, *map(number, (a.p50, a.margin, a.p99, a.cpu, a.bare.p50, len(a.seconds)))]
        for entrant, a in results.items()
    ]
    columns = ["", "Added p50", "±", "Added p99", "Added CPU", "Bare call", "Pairs"]
    findings.tables.append(Table(caption=f"{title} (ms)", columns=columns, rows=rows))
    for figure, label in (("p50", "added p50"), ("p99", "added p99"), ("cpu", "added CPU")):
        figures = {entrant: getattr(added, figure) for entrant, added in results.items()}
        findings.note_losses(f"{title}, {label}", figures, "ms")
    bars = [
        Bar(name=entrant.name, value=added.p50, p99=added.p99, ours=entrant in OURS)
        for entrant, added in results.items()
        if entrant != BARE_RECALL
    ]
    findings.panels.append(Panel(title=title, unit="ms added; less is better", bars=bars))
