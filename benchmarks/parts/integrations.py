"""The time that each wrapper and adapter adds to its bare client."""

from benchmarks.report.findings import Findings, Table, number
from benchmarks.rig.effort import Effort
from benchmarks.rig.entrants import HINDSIGHT_WRAPPER, INTEGRATIONS
from benchmarks.rig.pairing import SLOW, Case, added_times

HISTORIES = (10, 1000)
# By the service's delay, how many times less than `wrap_openai` each must add.
FACTORS = {0: 2, SLOW: 50}


def measure(effort: Effort) -> Findings:
    entrants = effort.among(*INTEGRATIONS, HINDSIGHT_WRAPPER)
    cases = [Case(delay, history) for history in HISTORIES for delay in FACTORS]
    results = added_times(entrants, cases, effort.of(5), effort.of(30, least=2), seconds=0.6)
    findings = Findings()
    for history in HISTORIES:
        fast, slow = (results[Case(delay, history)] for delay in FACTORS)
        rows = [
            [
                entrant.name,
                number(fast[entrant].bare.p50),
                *(
                    cell
                    for added in (fast[entrant], slow[entrant])
                    for cell in (f"{number(added.p50)} ± {number(added.margin)}", number(added.p99))
                ),
            ]
            for entrant in entrants
        ]
        columns = ["", "Bare call", "Added p50, at once", "p99", "Added p50, at 50 ms", "p99"]
        caption = f"{history:,} messages of history (ms)"
        findings.tables.append(Table(caption=caption, columns=columns, rows=rows))
    for case in cases if effort.peers else ():
        added, factor = results[case], FACTORS[case.delay]
        theirs = added[HINDSIGHT_WRAPPER]
        limit = theirs.p50 / factor
        # The surest miss, or else the nearest thing to one.
        worst = max(INTEGRATIONS, key=lambda e: (added[e].p50 - limit) / (added[e].margin or 1))
        under = sum(added[entrant].p50 < limit for entrant in INTEGRATIONS)
        findings.judge(
            f"Every integration, {case.history:,} messages, {case.service}",
            f"under 1/{factor} of `wrap_openai`",
            f"{under} of {len(INTEGRATIONS)} under {number(limit)} ms; "
            f"{worst.name} adds {number(added[worst].p50)}",
            limit - added[worst].p50,
            added[worst].margin + theirs.margin / factor,
        )
    return findings
