"""Commands on the queue."""

import signal
import threading
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from turnkeep.cli.exits import Exit, stop
from turnkeep.cli.options import Setup, Timeout, Yes, confirm
from turnkeep.cli.output import progress_bar, say, show, show_json, show_table
from turnkeep.cli.wiring import remember_options

if TYPE_CHECKING:
    from turnkeep.admin import Backlog
    from turnkeep.memory import Memory

Ids = Annotated[list[str] | None, Argument(help="Turn ids. Without any, every rejected turn.")]


def status_by_default(context: typer.Context, setup: Setup) -> None:
    remember_options(context, setup)
    if context.invoked_subcommand is None:
        status(setup)


def status(setup: Setup) -> None:
    """Count what is queued, by destination and state."""
    from turnkeep import admin

    backlogs = admin.queue_status(setup.open(needs_data=True))
    if setup.as_json:
        show_json(backlogs)
    else:
        _show_backlogs(backlogs, "The queue is empty.")


def rejected(
    setup: Setup,
    every: Annotated[bool, Option("--all", help="Also list turns that are waiting.")] = False,
) -> None:
    """List the turns that were refused, with the reasons."""
    from turnkeep import admin

    turns = admin.queued_turns(setup.open(needs_data=True), None if every else "rejected")
    if setup.as_json:
        show_json(turns)
    elif turns:
        rows = ((t.id, t.state, t.user or None, t.queued_at, t.attempts, t.reason) for t in turns)
        show_table(("id", "state", "user", "queued", "attempts", "reason"), rows)
    else:
        show("The queue is empty." if every else "No turn was rejected.")


def retry(setup: Setup, ids: Ids = None, timeout: Timeout = 60) -> None:
    """Send rejected turns again, and any queued under another key."""
    from turnkeep import admin

    memory = setup.open(needs_data=True)
    count = admin.retry(memory, ids or None)
    say(f"Retrying {count:,} turn(s).")
    _deliver(setup, memory, timeout, retried=count)


def drain(setup: Setup, timeout: Timeout = 60) -> None:
    """Deliver what is queued, then exit."""
    _deliver(setup, setup.open(needs_data=True), timeout)


def drop(setup: Setup, ids: Ids = None, yes: Yes = False) -> None:
    """Delete turns from the queue for good."""
    from turnkeep import admin

    memory = setup.open(needs_data=True)
    confirm(f"Delete {f'{len(ids)} turn(s)' if ids else 'every rejected turn'} for good?", yes)
    count = admin.drop(memory, ids or None)
    if setup.as_json:
        show_json({"dropped": count})
    else:
        show(f"Dropped {count:,} turn(s).")


def worker(setup: Setup) -> None:
    """Deliver queued turns until stopped by SIGTERM or Ctrl-C."""
    from turnkeep import admin

    stopping = threading.Event()
    memory = setup.open()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    admin.queue_status(memory)  # An unusable queue is an error now, not a worker that idles.
    with memory:
        memory.start()
        place = "the database" if memory.settings.database_url else memory.data_dir
        say(f"Delivering turns queued in {place}.")
        # A wait with no timeout cannot be interrupted on Windows.
        while not stopping.wait(1):
            pass


def _deliver(setup: Setup, memory: "Memory", timeout: float, **counts: int) -> None:
    from turnkeep import admin

    with progress_bar("Delivering") as progress:
        left = admin.drain(memory, timeout=timeout, progress=progress)
    memory.close(timeout=0.5)
    if setup.as_json:
        show_json({**counts, "left": left})
    else:
        _show_backlogs(left, "Everything was delivered.")
    if left:
        stop(Exit.INCOMPLETE, "Some turns are undelivered. See `turnkeep queue rejected --all`.")


def _show_backlogs(backlogs: "list[Backlog]", if_none: str) -> None:
    if backlogs:
        rows = ((b.destination, b.state, b.turns, b.oldest, b.route) for b in backlogs)
        show_table(("destination", "state", "turns", "oldest", "route"), rows)
    else:
        show(if_none)
