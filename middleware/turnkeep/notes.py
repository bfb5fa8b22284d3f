"""Saving one note at once, for a caller who is told whether it worked."""

import functools
import json
import time
import uuid
from datetime import datetime
from typing import TYPE_CHECKING

from turnhooks.queue import Batch, Job
from turnhooks.reporting import Origin
from turnhooks.steps import Steps, Wait, result_of
from turnkeep import spans
from turnkeep.capture import to_payload
from turnkeep.contract import Exchange
from turnkeep.errors import Rejected
from turnkeep.scrubbing import MAX_CHARACTERS, scrub
from turnkeep.slots import Binding

if TYPE_CHECKING:
    from turnkeep.memory import Memory

TIMEOUT = 60.0


def save_note(
    memory: "Memory", binding: Binding, text: str, at: datetime, session: str | None
) -> Steps[str]:
    """Returns the note's id."""
    text, cut = scrub(text)
    if cut or not text:
        raise Rejected(f"A note must hold between 1 and {MAX_CHARACTERS:,} characters.")
    note = Exchange(str(uuid.uuid4()), at, text, session=session, saved=True)
    origin, said = Origin("retain", note.id, binding.slot.name), time.time()
    call = binding.call(functools.partial(memory.report, origin=origin))

    async def save() -> str | None:
        with spans.operation("upsert_memory", binding):
            return await binding.slot.provider.save(call, note)

    receipt = yield from result_of(save(), TIMEOUT)
    if receipt is not None:
        # Until the service confirms it, the queue is where recall finds it.
        body = json.dumps(to_payload(note, binding.scope))
        job = Job(note.id, binding.lane, body, said, binding.slot.name)
        sent = Batch(call.operation_id, binding.lane, [job], receipt=receipt)
        if commit := memory.queue.put([job], sent):
            yield Wait(commit)
    memory.recaller.drop(binding.lane)
    return note.id
