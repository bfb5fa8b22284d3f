"""One question to a provider, whose answer is trusted for nothing."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import get_args

from opentelemetry.trace import Span

from turnkeep import spans
from turnkeep.block import BYTES_PER_TOKEN, Line
from turnkeep.contract import Item, Kind, Query, Status
from turnkeep.errors import Failure
from turnkeep.slots import Binding
from turnkeep.text import shorten, storable

MAX_QUERY_BYTES = 2000
MAX_ITEMS = 5000
MAX_DOCUMENT_CHARACTERS = 65_536
# A few times what fits is kept, since a long item may be passed over for shorter ones.
_SPARE = 4
_KINDS = get_args(Kind)
_STATUSES = get_args(Status)


async def search(
    binding: Binding, query: Query, report: Callable[[Exception], None], parent: Span | None = None
) -> list[Line]:
    with spans.operation("search_memory", binding, parent) as span:
        items = await binding.slot.provider.recall(binding.call(report), query)
        lines = _checked(items, binding, query.max_tokens * BYTES_PER_TOKEN)
        span.set_attribute(spans.RECORD_COUNT, len(lines))
        return lines


def line_for(item: Item, slot: str, max_bytes: int) -> Line:
    text = item.text if item.kind == "document" else shorten(storable(item.text), max_bytes)
    return Line.of(dataclasses.replace(item, text=text, slot=slot))


def _checked(items: object, binding: Binding, max_bytes: int) -> list[Line]:
    name = binding.slot.provider.name
    if not isinstance(items, Iterable) or isinstance(items, str):
        raise Failure(f"The {name} provider returned {type(items).__name__}, not a list of Items.")
    lines: list[Line] = []
    room, document = max_bytes * _SPARE, 0
    for item in itertools.islice(items, MAX_ITEMS):
        if not _is_item(item):
            raise Failure(f"The {name} provider returned something that is not a valid Item.")
        if item.kind == "document" and (document := document + len(item.text)) > (
            MAX_DOCUMENT_CHARACTERS
        ):
            raise Failure(f"The {name} provider returned a document past its size limit.")
        if item.text.strip() and (room > 0 or item.kind == "document"):
            lines.append(line_for(item, binding.slot.name, max_bytes))
            room -= min(lines[-1].size, max_bytes // _SPARE) * (item.kind != "document")
    return lines


def _is_item(item: object) -> bool:
    return (
        isinstance(item, Item)
        and isinstance(item.text, str)
        and isinstance(item.id, str | None)
        and isinstance(item.at, datetime | None)
        and item.kind in _KINDS
        and item.speaker in ("user", "assistant", None)
        and item.status in _STATUSES
    )
