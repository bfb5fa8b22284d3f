"""Reading the entries of a file that holds exports, transcripts or both."""

from collections.abc import Iterator
from typing import IO, Any

from pydantic import ValidationError

from turnkeep.admin import json_lines
from turnkeep.admin.json_lines import BadLine
from turnkeep.admin.records import FORMAT, VERSION, Entry, Record
from turnkeep.admin.transcripts import Transcripts

_CUT_SHORT = 'the export stops before its "end" line, so it was cut short. Export again'


def entries_in(file: IO[bytes]) -> Iterator[Entry]:
    """Raises `BadLine` at the first thing that is wrong."""
    transcripts, in_export, line = Transcripts(), False, 0
    for line, value in json_lines.read(file):
        kind = value.get("type") if isinstance(value, dict) else None
        try:
            if kind == "header":
                _check_header(value, in_export)
                in_export = True
            elif in_export and kind == "end":
                in_export = False
            elif in_export:
                yield Record.model_validate(value).entry(line)
            elif kind in ("exchange", "note", "memory", "end"):
                raise ValueError('an export must start with its "header" line')
            else:
                yield from transcripts.read(line, value)
        except ValueError as error:
            raise BadLine(line, f"{_problem(error).rstrip('.')}.") from None
    if in_export or not line:
        raise BadLine(line or 1, f"{_CUT_SHORT}." if in_export else "the file is empty.")
    yield from transcripts.finish()


def _check_header(header: dict[str, Any], in_export: bool) -> None:
    if in_export:
        raise ValueError(_CUT_SHORT)
    if header.get("format") != FORMAT:
        raise ValueError(f'"format" must be "{FORMAT}"')
    if header.get("version") != VERSION:
        raise ValueError(
            f"this export has version {str(header.get('version'))[:20]}, "
            f"and this release reads version {VERSION}. Upgrade turnkeep"
        )


def _problem(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    # pydantic's whole message would quote the conversation.
    first = error.errors()[0]
    if not first["loc"]:
        return "each line of an export must be an object"
    return f'"{first["loc"][0]}": {first["msg"].removeprefix("Value error, ")}'
