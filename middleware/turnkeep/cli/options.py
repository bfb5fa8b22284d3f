"""The options that commands share, and what they open."""

import json
import sys
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from turnkeep.cli.exits import Exit, stop

if TYPE_CHECKING:
    from turnkeep.memory import Memory

# A command starts cold, and has no user waiting on a reply.
_COLD_RECALL_TIMEOUT = 30.0

Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
Slot = Annotated[str | None, Option(metavar="NAME", help="Use this slot only.")]
Timeout = Annotated[float, Option(metavar="SECONDS", help="How long to wait.")]


@dataclass(frozen=True)
class Setup:
    app: Annotated[
        str | None, Option(metavar="MODULE:NAME", help="Use your application's own Memory.")
    ] = None
    env_file: Annotated[
        Path | None, Option(metavar="FILE", help="Read variables from here, not from ./.env.")
    ] = None
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False

    def open(
        self,
        whose: "Whose | None" = None,
        *,
        needs_data: bool = False,
        recall_timeout: float | None = _COLD_RECALL_TIMEOUT,
    ) -> "Memory":
        from turnkeep.admin.presence import missing_data
        from turnkeep.cli.loading import load_env_file, load_memory

        load_env_file(self.env_file)
        memory = load_memory(self.app, bool(whose and whose.shared_bank), recall_timeout)
        if needs_data and (path := missing_data(memory)):
            advice = "Run this in your application's folder, or set TURNKEEP_DATA_DIR."
            stop(Exit.NOT_FOUND, f"There is no data here: {path} does not exist. {advice}")
        return memory


@dataclass(frozen=True)
class Whose:
    user: Annotated[str | None, Option("--user", "-u", metavar="ID", help="Whose memory.")] = None
    user_json: Annotated[
        str | None, Option(metavar="JSON", help="""A tuple user, such as '["acme", 7]'.""")
    ] = None
    shared_bank: Annotated[
        bool, Option("--shared-bank", help="Hindsight's shared bank, which has no user.")
    ] = False
    attributes: Annotated[
        str | None, Option("--context", metavar="JSON", help="An object for scope resolvers.")
    ] = None

    def __post_init__(self) -> None:
        if self.ways_given > 1:
            stop(Exit.USAGE, "Error: Give only one of --user, --user-json and --shared-bank.")

    @property
    def ways_given(self) -> int:
        return (self.user is not None) + (self.user_json is not None) + bool(self.shared_bank)

    def arguments(self, memory: "Memory", *, required: bool = True) -> dict[str, Any]:
        """`user` and `context`, as the library takes them."""
        identities = memory.identities
        if required and not (self.ways_given or identities.pinned or identities.allows_nobody):
            stop(Exit.USAGE, "Error: Say whose memory with --user (or --user-json, --shared-bank).")
        user: Any = ... if self.user is None else self.user
        if self.user_json is not None:
            user = _parsed("--user-json", self.user_json)
        context = None if self.attributes is None else _parsed("--context", self.attributes)
        return {"user": tuple(user) if isinstance(user, list) else user, "context": context}


def time_in(text: str | None) -> datetime | None:
    from turnkeep.admin.records import moment_of

    try:
        return moment_of(text)
    except ValueError as error:
        stop(Exit.USAGE, f"Error: Check --at: {error}.")


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        stop(Exit.USAGE, f"{question} There is no terminal to ask on, so pass --yes.")
    if not typer.confirm(question, err=True):
        stop(Exit.INCOMPLETE, "Nothing was changed.")


def _parsed(option: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (RecursionError, ValueError) as error:
        stop(Exit.USAGE, f"Error: {option} is not JSON: {error}.")
