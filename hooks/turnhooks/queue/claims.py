"""Which worker has which lane, and what it should send next."""

import time
import uuid
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from turnhooks.database import Connection
from turnhooks.queue import batching
from turnhooks.queue.model import Batch, Lane, State
from turnhooks.queue.storage import IN_LANE, Storage, lock_lanes, marks

LEASE = 10.0
# How long workers keep off a lane after a forget has asked for it.
_RIGHT_OF_WAY = 1.0
# Short, since closing and forking wait for it. The worker tries again.
_SETTLE_WAIT = 2.0


class Outcome(NamedTuple):
    """What becomes of a batch. `due` and `hold` say when it is next looked at."""

    state: State | Literal["done", "split"]
    attempts: int = 0
    receipt: str | None = None
    due: float = 0.0
    hold: float = 0.0
    error: str | None = None


Outcomes = list[tuple[Batch, Outcome]]


class Want(NamedTuple):
    """How many of a destination's lanes a worker has room for."""

    destination: str
    lanes: int
    max_batch: int


class Claims:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._database = storage.database
        self._clock = clock = storage.dialect.clock
        self._due_lanes = f"""SELECT destination, key FROM lanes
            WHERE destination = ? AND due <= ? AND lease < {clock} AND wanted < {clock}
            ORDER BY due LIMIT ?"""

    def settle(
        self,
        owner: str,
        finished: Mapping[Lane, Outcomes],
        renewed: Collection[Lane] = (),
        wants: Sequence[Want] = (),
    ) -> list[Batch]:
        """In one transaction: record and free some lanes, renew others, and take more."""
        # An idle worker takes no write lock.
        if not (finished or renewed or any(map(self._has_work, wants))):
            return []
        with self._database.write(_SETTLE_WAIT) as connection:
            if held := sorted({*finished, *renewed}):
                # If another has taken a lane since our lease lapsed, it repeats the work.
                self._lease(connection, held, owner, take=False)
                ours = [lane for lane in _owned(connection, held, owner) if lane in finished]
                _record(connection, [each for lane in ours for each in finished[lane]])
                _free(connection, ours)
            return [batch for want in wants for batch in self._claim(connection, owner, want)]

    def acquire(self, lane: Lane, owner: str, only_ask: bool = False) -> bool:
        """Take a lane if no one has it. Otherwise keep workers off, or it might never be free."""
        with self._database.write() as connection:
            lock_lanes(connection, [lane])
            unsettled = connection.execute(
                f"SELECT 1 FROM lanes WHERE {IN_LANE} AND unsettled > {self._clock}", lane
            ).fetchall()
            if not (only_ask or unsettled):
                self._lease(connection, [lane], owner)
            taken = bool(_owned(connection, [lane], owner))
            wanted = "0" if taken or unsettled else f"{self._clock} + {_RIGHT_OF_WAY}"
            connection.execute(f"UPDATE lanes SET wanted = {wanted} WHERE {IN_LANE}", lane)
            return taken

    def cut_off(self, lanes: Collection[Lane]) -> None:
        """Make forgets wait as they would for a dead worker: an abandoned request may yet land."""
        with self._database.write(_SETTLE_WAIT) as connection:
            connection.executemany(
                f"UPDATE lanes SET unsettled = {self._clock} + {LEASE} WHERE {IN_LANE}",
                sorted(lanes),
            )

    def following(self, batch: Batch) -> Batch | None:
        """The next pending work behind a batch whose lane we hold."""
        with self._database.write() as connection:
            lock_lanes(connection, [batch.lane])
            return batching.after(connection, batch)

    def hurry(self, destinations: Collection[str], states: Sequence[State]) -> None:
        """Cancel our own backoff, though not a wait that the service asked for."""
        resting = f"""SELECT destination, key FROM lanes
            WHERE destination IN ({marks(destinations)}) AND due IS NOT NULL
            AND lease < {self._clock} AND EXISTS (
                SELECT 1 FROM jobs WHERE jobs.key = lanes.key
                AND jobs.destination = lanes.destination AND state IN ({marks(states)})
                AND jobs.due > hold AND jobs.due > ?
            )"""
        parameters = (*destinations, *states, time.time())
        if not self._storage.select(f"{resting} LIMIT 1", parameters):
            return
        with self._database.write() as connection:
            locking = f"{resting} {self._storage.dialect.skip_locked}"
            lanes = [Lane(*row) for row in connection.execute(locking, parameters).fetchall()]
            connection.executemany(
                f"""UPDATE jobs SET due = hold
                WHERE {IN_LANE} AND state IN ({marks(states)}) AND due > hold""",
                [(*lane, *states) for lane in lanes],
            )
            _free(connection, lanes)

    def backlog(
        self, destinations: Collection[str], states: Sequence[State], before: float, limit: int
    ) -> int:
        """How many jobs from before that time are in those states, counting up to `limit`."""
        rows = self._storage.select(
            f"""SELECT count(*) FROM (
                SELECT 1 FROM lanes CROSS JOIN jobs
                WHERE lanes.destination IN ({marks(destinations)}) AND lanes.due IS NOT NULL
                AND jobs.destination = lanes.destination AND jobs.key = lanes.key
                AND state IN ({marks(states)}) AND said <= ? LIMIT ?
            ) AS waiting""",
            (*destinations, *states, before, limit),
        )
        return int(rows[0][0]) if rows else 0

    def active(self, destinations: Collection[str]) -> bool:
        """Whether any lane is being delivered or about to be, rather than backing off."""
        return bool(
            self._storage.select(
                f"SELECT 1 FROM lanes WHERE destination IN ({marks(destinations)}) AND due <= ? "
                "LIMIT 1",
                (*destinations, time.time()),
            )
        )

    def _has_work(self, want: Want) -> bool:
        return bool(self._storage.select(self._due_lanes, (want.destination, time.time(), 1)))

    def _claim(self, connection: Connection, owner: str, want: Want) -> list[Batch]:
        locking = f"{self._due_lanes} {self._storage.dialect.skip_locked}"
        rows = connection.execute(locking, (want.destination, time.time(), want.lanes)).fetchall()
        if not (lanes := {Lane(*row) for row in rows}):
            return []
        batches = batching.due(connection, self._storage, lanes, want.max_batch)
        taken = {batch.lane for batch in batches}
        self._lease(connection, taken, owner)
        _free(connection, lanes - taken)
        return batches

    def _lease(
        self, connection: Connection, lanes: Collection[Lane], owner: str, take: bool = True
    ) -> None:
        or_free = f"OR lease < {self._clock}" if take else ""
        connection.executemany(
            f"""UPDATE lanes SET owner = ?, lease = {self._clock} + {LEASE}
            WHERE {IN_LANE} AND (owner = ? {or_free})""",
            [(owner, *lane, owner) for lane in lanes],
        )


def _owned(connection: Connection, lanes: Collection[Lane], owner: str) -> list[Lane]:
    rows = connection.execute(
        f"SELECT destination, key FROM lanes WHERE key IN ({marks(lanes)}) AND owner = ?",
        (*(lane.key for lane in lanes), owner),
    )
    return [Lane(*row) for row in rows.fetchall()]


def _record(connection: Connection, outcomes: Outcomes) -> None:
    done, changed = [], []
    for batch, outcome in outcomes:
        for job in batch.jobs:
            if outcome.state == "done":
                done.append((*job.lane, job.id))
            else:
                split = outcome.state == "split"
                place = ("pending", str(uuid.uuid4())) if split else (outcome.state, batch.id)
                changed.append((*place, *outcome[1:], *job.lane, job.id))
    connection.executemany(
        f"""UPDATE jobs SET state = ?, batch = ?, attempts = ?, receipt = ?, due = ?, hold = ?,
        error = ? WHERE {IN_LANE} AND id = ?""",
        changed,
    )
    connection.executemany(f"DELETE FROM jobs WHERE {IN_LANE} AND id = ?", done)


def _free(connection: Connection, lanes: Collection[Lane]) -> None:
    oldest = f"""SELECT {batching.DUE} AS due FROM jobs
        WHERE {IN_LANE} AND state = ? ORDER BY seq LIMIT 1"""
    connection.executemany(
        f"""UPDATE lanes SET owner = NULL, lease = 0, due = (
            SELECT min(due) FROM (
                SELECT due FROM ({oldest}) AS a UNION ALL SELECT due FROM ({oldest}) AS b
            ) AS heads
        ) WHERE {IN_LANE}""",
        [(*lane, "pending", *lane, "accepted", *lane) for lane in lanes],
    )
    connection.executemany(
        f"DELETE FROM lanes WHERE {IN_LANE} AND due IS NULL AND revision = 0 AND unsettled < ?",
        [(*lane, time.time()) for lane in lanes],
    )
