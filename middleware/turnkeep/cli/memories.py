"""Commands on one user's memories."""

import sys
from typing import Annotated

from typer import Argument, Option

from turnkeep.cli.exits import Exit, stop
from turnkeep.cli.options import Setup, Slot, Whose, Yes, confirm, time_in
from turnkeep.cli.output import inert, progress_bar, say, show, show_json, show_table


def recall(
    setup: Setup,
    whose: Whose,
    query: Annotated[str | None, Argument(help="A message. Without one, the profile.")] = None,
    explain: Annotated[bool, Option("--explain", help="Say why each item is there.")] = False,
    at: Annotated[str | None, Option(metavar="TIME", help="Recall as of this time.")] = None,
) -> None:
    """Show the exact block that a turn would get."""
    from turnkeep import admin

    with setup.open(whose, needs_data=True) as memory:
        arguments, when = whose.arguments(memory), time_in(at)
        if query:
            with progress_bar("Loading"):
                admin.warm_up(memory)
        found = memory.recall(query, at=when, **arguments)
    if setup.as_json:
        show_json({"text": found.text, "degraded": found.degraded, "items": found.items})
    elif found.text:
        show(found.text)
        if explain:
            show("")
            rows = (
                (
                    item.slot,
                    item.kind,
                    None if item.score is None else f"{item.score:.3f}",
                    item.why or f"{memory.slots[item.slot].provider.name} returned it",
                    item.text,
                )
                for item in found.items
            )
            show_table(("slot", "section", "score", "why", "text"), rows)
    elif not found.degraded:
        say("Nothing was recalled, so a turn would get no block.")
    if found.degraded:
        code = Exit.INCOMPLETE if found.text else Exit.UNAVAILABLE
        stop(code, "A fault may have left memories out. `turnkeep doctor` says more.")


def list_(
    setup: Setup,
    whose: Whose,
    slot: Slot = None,
    current: Annotated[
        bool, Option("--current", help="Leave out superseded and expired history.")
    ] = False,
) -> None:
    """List a user's memories, with their history."""
    from turnkeep import admin

    memory = setup.open(whose, needs_data=True)
    items = admin.list_memories(memory, slot=slot, **whose.arguments(memory))
    items = [item for item in items if not current or item.status not in ("superseded", "expired")]
    if setup.as_json:
        show_json(items)
    elif items:
        named = len(memory.slots) > 1
        rows = (
            (i.id, i.slot if named else None, i.at and i.at.date(), i.status, i.speaker, i.text)
            for i in items
        )
        show_table(("id", "slot", "date", "status", "speaker", "text"), rows)
    else:
        say("This user has no memories.")


def remember(
    setup: Setup,
    whose: Whose,
    text: Annotated[str, Argument(help="The note, or - to read it from standard input.")],
    slot: Slot = None,
) -> None:
    """Save a note, and print its id."""
    from turnkeep.scrubbing import MAX_CHARACTERS

    if text == "-":
        try:
            text = sys.stdin.read(MAX_CHARACTERS + 1)
        except UnicodeDecodeError:
            stop(Exit.USAGE, f"Error: Standard input is not {sys.stdin.encoding} text.")
    if not text.strip() or len(text) > MAX_CHARACTERS:
        stop(Exit.USAGE, f"Error: A note must hold between 1 and {MAX_CHARACTERS:,} characters.")
    with setup.open(whose) as memory:
        id = memory.remember(text, slot=slot, **whose.arguments(memory))
    if setup.as_json:
        show_json({"id": id})
    else:
        show(id)


def forget(
    setup: Setup,
    whose: Whose,
    id: Annotated[str | None, Option("--id", metavar="ID", help="Erase only this one.")] = None,
    slot: Slot = None,
    everything: Annotated[
        bool, Option("--everything", help="Allow erasing a bank or slot that users share.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Erase one memory, or all of a user's."""
    with setup.open(whose, needs_data=True) as memory:
        arguments = whose.arguments(memory)
        if id is None:
            owner = memory.identities.resolve(arguments["user"]).user
            what = f"user {owner!r}" if owner and not everything else "everyone who shares it"
            confirm(inert(f"Erase all memory{f' in {slot}' if slot else ''} of {what}?"), yes)
        memory.forget(id=id, slot=slot, everything=everything, **arguments)
    if setup.as_json:
        show_json({"erased": True, "id": id})
    else:
        show("Erased.")
