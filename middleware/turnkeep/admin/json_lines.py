"""Reading and writing JSON Lines."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from turnkeep.errors import UsageError

MAX_LINE_BYTES = 32 * 2**20

CONTROLS = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]",
)
"""What could drive a terminal, reorder or split a line, or fail to encode."""


class BadLine(UsageError):
    """A file cannot be imported, and none of it was. `line` counts from 1."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"Line {line}: {problem} Nothing was imported.")
        self.line = line


def encode(value: object) -> bytes:
    text = json.dumps(value, ensure_ascii=False)
    return CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode() + b"\n"


def read(file: IO[bytes]) -> Iterator[tuple[int, Any]]:
    """Each value with its line. A file that is one indented value is taken too."""
    number, first = 0, True
    while data := file.readline(MAX_LINE_BYTES + 1):
        number += 1
        if not (text := _decoded(data, number).strip()):
            continue
        if first and text[-1] in "[{,":
            text = _decoded(data + file.read(MAX_LINE_BYTES + 1), number)
        first = False
        yield number, _parsed(text, number)


def _decoded(data: bytes, number: int) -> str:
    if len(data) > MAX_LINE_BYTES:
        limit = f"{MAX_LINE_BYTES // 2**20} MiB"
        raise BadLine(number, f"this value is over {limit}. Put each conversation on its own line.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        number += data.count(b"\n", 0, error.start)
        raise BadLine(number, "this is not UTF-8. Save the file as UTF-8.") from None


def _parsed(text: str, number: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        problem = f"this is not JSON ({error.msg}, column {error.colno})."
        if error.msg == "Extra data":
            problem += " End each value with a line feed."
        raise BadLine(number + error.lineno - 1, problem) from None
    except (RecursionError, ValueError):
        raise BadLine(number, "this is nested too deeply, or holds too long a number.") from None
