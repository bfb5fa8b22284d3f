"""Commands that say how well memory works."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from turnkeep.cli.exits import Exit, stop
from turnkeep.cli.options import Setup, Timeout
from turnkeep.cli.output import progress_bar, show, show_json, show_table


def doctor(setup: Setup, timeout: Timeout = 60) -> None:
    """Show the settings, and prove write, recall and forget."""
    from turnkeep import admin

    memory = setup.open(recall_timeout=None)
    with progress_bar("Checking"):
        found = admin.doctor(memory, timeout=timeout)
    if setup.as_json:
        show_json({"healthy": found.healthy, "settings": found.settings, "checks": found.checks})
    else:
        show_table(("setting", "value"), found.settings.items())
        show("")
        rows = ((check.name, check.status, check.detail, check.fix) for check in found.checks)
        show_table(("check", "status", "detail", "fix"), rows)
    if not found.healthy:
        stop(Exit.INCOMPLETE, "Some checks failed.")


def eval_(
    setup: Setup,
    file: Annotated[Path, Argument(help="Cases, as JSON Lines.")],
    timeout: Timeout = 3600,
) -> None:
    """Score recall on recorded chats, leaving nothing behind."""
    from turnkeep.evaluation import evaluate, read_cases

    cases = read_cases(file)
    with setup.open() as memory, progress_bar("Evaluating") as bar:
        results = evaluate(
            memory,
            cases,
            progress=(lambda step: bar(step.done, step.total)) if bar else None,
            flush_timeout=timeout,
        )
    if setup.as_json:
        show_json(results.as_dict())
    else:
        rows = (
            (
                kind,
                s.probes,
                f"{s.recall:.3f}",
                round(s.tokens),
                f"{s.p50_ms:.1f}",
                f"{s.p95_ms:.1f}",
            )
            for kind, s in (*results.by_kind.items(), ("overall", results.overall))
        )
        show_table(("kind", "probes", "recall", "tokens", "p50 ms", "p95 ms"), rows)
    problems = []
    if results.overall.degraded:
        problems.append(f"{results.overall.degraded:,} recall(s) met a fault, so may score low.")
    if results.left_behind:
        problems.append(f"These users could not be erased: {', '.join(results.left_behind)}.")
    if problems:
        stop(Exit.INCOMPLETE, " ".join(problems))
