"""Seeing, moving and repairing memory: what the `turnkeep` command does, from Python.

Each operation takes a `Memory` first, and has an async form whose name starts with `a`.
"""

from turnhooks.steps import awaitable, blocking
from turnkeep.admin import backlog, checkup, exporting, importing, listing, warming
from turnkeep.admin.backlog import Backlog, QueuedTurn
from turnkeep.admin.checkup import Check, Checkup
from turnkeep.admin.exporting import Exported
from turnkeep.admin.importing import Imported
from turnkeep.admin.json_lines import BadLine

__all__ = [
    "Backlog",
    "BadLine",
    "Check",
    "Checkup",
    "Exported",
    "Imported",
    "QueuedTurn",
    "adoctor",
    "adrain",
    "adrop",
    "aexport",
    "aimport_file",
    "alist_memories",
    "aqueue_status",
    "aqueued_turns",
    "aretry",
    "awarm_up",
    "doctor",
    "drain",
    "drop",
    "export",
    "import_file",
    "list_memories",
    "queue_status",
    "queued_turns",
    "retry",
    "warm_up",
]

doctor, adoctor = blocking(checkup.examine), awaitable(checkup.examine)
warm_up, awarm_up = blocking(warming.warm_up), awaitable(warming.warm_up)
list_memories, alist_memories = blocking(listing.memories), awaitable(listing.memories)
export, aexport = blocking(exporting.export), awaitable(exporting.export)
import_file, aimport_file = blocking(importing.import_file), awaitable(importing.import_file)
queue_status, aqueue_status = blocking(backlog.status), awaitable(backlog.status)
queued_turns, aqueued_turns = blocking(backlog.turns), awaitable(backlog.turns)
retry, aretry = blocking(backlog.retry), awaitable(backlog.retry)
drop, adrop = blocking(backlog.drop), awaitable(backlog.drop)
drain, adrain = blocking(backlog.drain), awaitable(backlog.drain)
