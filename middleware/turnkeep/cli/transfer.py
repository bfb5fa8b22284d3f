"""Commands that move memories in and out."""

import sys
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from turnkeep.cli.exits import Exit, stop
from turnkeep.cli.options import Setup, Slot, Timeout, Whose, time_in
from turnkeep.cli.output import progress_bar, say, show, show_json

_REJECTIONS_SHOWN = 20


def export(
    setup: Setup,
    whose: Whose,
    everyone: Annotated[bool, Option("--all", help="Export every user.")] = False,
    output: Annotated[
        str, Option("--output", "-o", metavar="FILE", help="Write to an owner-only file.")
    ] = "-",
    slot: Slot = None,
) -> None:
    """Write one user's memories, or everyone's, as JSON Lines."""
    from turnkeep import admin

    memory = setup.open(whose, needs_data=True)
    arguments = whose.arguments(memory, required=not everyone)
    file = sys.stdout.buffer if output == "-" else output
    with progress_bar("Exporting", hidden=output == "-" and sys.stdout.isatty()) as progress:
        done = admin.export(
            memory, file, everyone=everyone, slot=slot, progress=progress, **arguments
        )
    if setup.as_json and output != "-":
        show_json(done)
    else:
        say(f"Exported {done.records:,} record(s) from {done.scopes:,} scope(s).")


def import_(
    setup: Setup,
    whose: Whose,
    file: Annotated[str, Argument(help="An export or chat transcripts, or - for standard input.")],
    slot: Annotated[str | None, Option(metavar="NAME", help="Put it all in this slot.")] = None,
    at: Annotated[str | None, Option(metavar="TIME", help="The date of undated chats.")] = None,
    timeout: Timeout = 600,
) -> None:
    """Import an export, or OpenAI-style chat transcripts."""
    from turnkeep import admin

    with setup.open(whose) as memory, progress_bar("Importing") as progress:
        done = admin.import_file(
            memory,
            sys.stdin.buffer if file == "-" else file,
            shared=whose.shared_bank,
            slot=slot,
            at=time_in(at),
            timeout=timeout,
            progress=progress,
            **whose.arguments(memory, required=False),
        )
    if setup.as_json:
        show_json({**asdict(done), "complete": done.complete})
    else:
        show(f"Stored {done.stored:,}; {done.already_there:,} already there.")
    for notice in done.notices:
        say(notice)
    for line, reason in done.rejected[:_REJECTIONS_SHOWN]:
        say(f"Line {line} was refused: {reason}")
    if len(done.rejected) > _REJECTIONS_SHOWN:
        say(f"{len(done.rejected):,} were refused in all. --json lists them.")
    if done.unconfirmed:
        say(f"{done.unconfirmed:,} were accepted, but the service has not confirmed them yet.")
    if done.stopped:
        left = f"{done.remaining:,} were not sent. Run the same import again to finish."
        stop(Exit.UNAVAILABLE, f"Error: {done.stopped} {left}")
    if not done.complete:
        stop(Exit.INCOMPLETE, "The import is incomplete.")
