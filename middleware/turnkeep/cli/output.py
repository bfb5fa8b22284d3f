"""Printing. Results go to standard output and all else to standard error, always as inert text."""

import contextlib
import dataclasses
import json
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, TextIO

# In a narrower terminal, whole ids leave no room beside them, so the last column goes below.
_ROOM_FOR_IDS = 120
_NEVER_WRAPPED = ("id", "date", "queued", "oldest")


def inert(text: str) -> str:
    """Show control characters as escapes, so that stored text cannot drive the terminal."""
    from turnkeep.admin.json_lines import CONTROLS

    return CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def show(text: str) -> None:
    _write(sys.stdout, text)


def say(text: str) -> None:
    _write(sys.stderr, text)


def show_json(value: object) -> None:
    show(json.dumps(value, default=_jsonable))


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Wrapped to fit a terminal, and otherwise one row a line, for `grep` and `cut`."""
    cells = [[_cell(value) for value in row] for row in rows]
    if not sys.stdout.isatty():
        show("\n".join("\t".join(row) for row in (headings, *cells)))
        return
    width = shutil.get_terminal_size().columns
    if headings[0] == "id" and width < _ROOM_FOR_IDS:
        for *details, text in cells:
            show("  ".join(filter(None, details)))
            show(textwrap.indent(textwrap.fill(text, max(20, width - 4)), "    "))
        return
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    used = [place for place in range(len(headings)) if any(row[place] for row in cells)]
    names = [headings[place] for place in used]
    columns = [Column(name, no_wrap=name in _NEVER_WRAPPED, overflow="fold") for name in names]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    for row in cells:
        table.add_row(*(Text(row[place]) for place in used))
    Console().print(table)


@contextlib.contextmanager
def progress_bar(
    label: str, hidden: bool = False
) -> Iterator[Callable[[int, int | None], None] | None]:
    """A function to report progress to, or None if there is no terminal to draw on."""
    if hidden or not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _write(stream: TextIO, text: str) -> None:
    encoding = stream.encoding or "utf-8"
    print(inert(text).encode(encoding, "backslashreplace").decode(encoding), file=stream)


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat(" ", "minutes")
    if isinstance(value, tuple):
        value = json.dumps(value, ensure_ascii=False)
    # A line break would let one stored text pose as another row.
    return "" if value is None else inert(str(value)).replace("\n", "\\n").replace("\t", "\\t")


def _jsonable(value: Any) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
