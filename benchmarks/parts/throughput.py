"""Turns a second for many users at once, until all are delivered."""

import statistics

from benchmarks.report.findings import Bar, Findings, Panel, Table, number, times
from benchmarks.rig.arena import Arena
from benchmarks.rig.effort import Effort
from benchmarks.rig.entrants import HINDSIGHT_WRAPPER, NO_MEMORY, OURS, SUPERMEMORY
from benchmarks.rig.pairing import SLOW

USERS, TURNS_EACH = 200, 5


def measure(effort: Effort) -> Findings:
    users = effort.of(USERS, least=2)
    entrants = effort.among(*OURS, HINDSIGHT_WRAPPER, SUPERMEMORY, NO_MEMORY)
    runs = {entrant: [] for entrant in entrants}
    with Arena() as arena:
        remotes = [arena.admit(entrant) for entrant in entrants]
        for remote in remotes:
            arena.play(remote, "meet", users=1)
        arena.memory.answer_after(SLOW)
        for remote in remotes * effort.of(3):
            run = arena.play(remote, "crowd", users=users, turns=TURNS_EACH)
            runs[remote.entrant].append(users * TURNS_EACH / run["seconds"])
    rates = {entrant: statistics.median(each) for entrant, each in runs.items()}
    title = f"Turns a second, {users} users at once"
    rows = [
        [entrant.name, *map(number, (rates[entrant], min(each), max(each)))]
        for entrant, each in runs.items()
    ]
    bars = [Bar(name=e.name, value=rates[e], ours=e in OURS) for e in rates if e != NO_MEMORY]
    findings = Findings(
        tables=[Table(caption=title, columns=["", "Median", "Slowest", "Fastest"], rows=rows)],
        panels=[Panel(title=title, unit="turns a second; more is better", bars=bars)],
    )
    findings.note_losses(title, rates, "more is better", more_is_better=True)
    if effort.peers:
        ours = max(rates[entrant] for entrant in OURS)
        theirs = max(rate for entrant, rate in rates.items() if entrant.is_peer)
        measured = f"{times(ours, theirs)} ({number(ours)} a second)"
        findings.judge(title, "2x the best peer", measured, ours - 2 * theirs)
    return findings
