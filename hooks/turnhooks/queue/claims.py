"""Which worker has which lane, and what it should send next."""

import itertools
import time
import uuid
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from turnhooks.database import Connection
from turnhooks.queue.model import Batch, Lane, State
from turnhooks.queue.storage import IN_LANE, JOB_COLUMNS, Storage, job_from, lock_lane, marks

LEASE = 10.0
MAX_BATCH_BYTES = 500_000


@dataclass(frozen=True, slots=True)
class Outcome:
    """What becomes of a batch. `due` and `hold` say when it is next looked at."""

    state: State | Literal["done", "split"]
    attempts: int = 0
    receipt: str | None = None
    due: float = 0.0
    hold: float = 0.0
    error: str | None = None


class Claims:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._database = storage.database
        self._clock = storage.dialect.clock

    def claim(self, max_batches: Mapping[str, int], owner: str, limit: int) -> list[Batch] | None:
        """Take up to `limit` lanes, each with its next batch. None if no lane is due."""
        now = time.time()
        due_lanes = f"""SELECT destination, key FROM lanes
            WHERE destination IN ({marks(max_batches)}) AND due <= ? AND lease < {self._clock}
            ORDER BY due LIMIT ?"""
        # An idle worker takes no write lock.
        if not self._storage.select(due_lanes, (*max_batches, now, 1)):
            return None
        batches = []
        with self._database.write() as connection:
            locking = f"{due_lanes} {self._storage.dialect.skip_locked}"
            rows = connection.execute(locking, (*max_batches, now, limit)).fetchall()
            for lane in itertools.starmap(Lane, rows):
                due, state = min(_heads(connection, lane), default=(now + 1, "pending"))
                batch = due <= now and _batch(connection, lane, state, max_batches[lane[0]])
                if batch:
                    batches.append(batch)
                    self._lease(connection, lane, owner)
                else:
                    _free(connection, lane)
        return batches if rows else None

    def acquire(self, lane: Lane, owner: str) -> bool:
        """Take a lane if no one has it."""
        with self._database.write() as connection:
            lock_lane(connection, lane)
            return self._lease(connection, lane, owner)

    def renew(self, lane: Lane, owner: str) -> None:
        with self._database.write() as connection:
            connection.execute(
                f"UPDATE lanes SET lease = {self._clock} + {LEASE} WHERE {IN_LANE} AND owner = ?",
                (*lane, owner),
            )

    def following(self, batch: Batch) -> Batch | None:
        """The next pending work behind a batch whose lane we hold."""
        with self._database.write() as connection:
            lock_lane(connection, batch.lane)
            last = connection.execute(
                f"SELECT seq FROM jobs WHERE {IN_LANE} AND id = ?", (*batch.lane, batch.jobs[-1].id)
            ).fetchone()
            return _batch(connection, batch.lane, "pending", 1, last[0]) if last else None

    def release(self, lane: Lane, owner: str, outcomes: Sequence[tuple[Batch, Outcome]]) -> None:
        with self._database.write() as connection:
            lock_lane(connection, lane)
            # If our lease lapsed, the lane's new owner repeats the work and records it.
            if self._lease(connection, lane, owner):
                for batch, outcome in outcomes:
                    _record(connection, batch, outcome)
                _free(connection, lane)

    def hurry(self, destinations: Collection[str], states: Sequence[State]) -> None:
        """Cancel our own backoff, though not a wait that the service asked for."""
        resting = f"""SELECT destination, key FROM lanes
            WHERE destination IN ({marks(destinations)}) AND due > ? AND lease < {self._clock}"""
        parameters = (*destinations, time.time())
        if not self._storage.select(f"{resting} LIMIT 1", parameters):
            return
        with self._database.write() as connection:
            locking = f"{resting} {self._storage.dialect.skip_locked}"
            for lane in itertools.starmap(Lane, connection.execute(locking, parameters).fetchall()):
                for state in states:
                    connection.execute(
                        f"""UPDATE jobs SET due = hold WHERE seq =
                        (SELECT min(seq) FROM jobs WHERE {IN_LANE} AND state = ?)""",
                        (*lane, state),
                    )
                _free(connection, lane)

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

    def _lease(self, connection: Connection, lane: Lane, owner: str) -> bool:
        leased = connection.execute(
            f"""UPDATE lanes SET owner = ?, lease = {self._clock} + {LEASE}
            WHERE {IN_LANE} AND (owner = ? OR lease < {self._clock})""",
            (owner, *lane, owner),
        )
        return leased.rowcount > 0


def _heads(connection: Connection, lane: Lane) -> list[tuple[float, State]]:
    """When the oldest pending job and the oldest accepted one are due."""
    oldest = f"""SELECT CASE WHEN due > created THEN due ELSE created END AS due, state FROM jobs
        WHERE {IN_LANE} AND state = ? ORDER BY seq LIMIT 1"""
    rows = connection.execute(
        f"SELECT * FROM ({oldest}) AS a UNION ALL SELECT * FROM ({oldest}) AS b",
        (*lane, "pending", *lane, "accepted"),
    ).fetchall()
    return [(due, state) for due, state in rows]


def _batch(
    connection: Connection, lane: Lane, state: State, max_batch: int, after: int = 0
) -> Batch | None:
    in_order = f"FROM jobs WHERE {IN_LANE} AND state = ? AND seq > ?"
    where = (*lane, state, after)
    candidates = connection.execute(
        f"""SELECT batch, batch_size, attempts, receipt, seq, length(body) {in_order}
        ORDER BY seq LIMIT ?""",
        (*where, max_batch),
    ).fetchall()
    if not candidates:
        return None
    batch_id, size, attempts, receipt = candidates[0][:4]
    if batch_id is None:
        fresh = list(itertools.takewhile(lambda row: row[0] is None, candidates))
        totals = itertools.accumulate(row[5] for row in fresh)
        batch_id, size = str(uuid.uuid4()), max(1, sum(n <= MAX_BATCH_BYTES for n in totals))
        members = [row[4] for row in fresh[:size]]
        connection.execute(
            f"UPDATE jobs SET batch = ?, batch_size = ? WHERE seq IN ({marks(members)})",
            (batch_id, size, *members),
        )
    rows = connection.execute(
        f"SELECT {JOB_COLUMNS} {in_order} AND batch = ? ORDER BY seq LIMIT ?",
        (*where, batch_id, size),
    ).fetchall()
    return Batch(batch_id, lane, [job_from(row) for row in rows], attempts, receipt)


def _record(connection: Connection, batch: Batch, outcome: Outcome) -> None:
    ids = [job.id for job in batch.jobs]
    members, where = f"{IN_LANE} AND id IN ({marks(ids)})", (*batch.lane, *ids)
    if outcome.state == "done":
        connection.execute(f"DELETE FROM jobs WHERE {members}", where)
    elif outcome.state == "split":
        connection.executemany(
            f"""UPDATE jobs SET state = 'pending', batch = ?, batch_size = 1, receipt = NULL,
            attempts = 0, due = 0, hold = 0 WHERE {IN_LANE} AND id = ?""",
            [(str(uuid.uuid4()), *batch.lane, id) for id in ids],
        )
    else:
        changes = (outcome.attempts, outcome.receipt, outcome.due, outcome.hold, outcome.error)
        connection.execute(
            f"""UPDATE jobs SET state = ?, attempts = ?, receipt = ?, due = ?, hold = ?, error = ?
            WHERE {members}""",
            (outcome.state, *changes, *where),
        )


def _free(connection: Connection, lane: Lane) -> None:
    due = min((due for due, _ in _heads(connection, lane)), default=None)
    connection.execute(
        f"UPDATE lanes SET due = ?, owner = NULL, lease = 0 WHERE {IN_LANE}", (due, *lane)
    )
    if due is None:
        connection.execute(f"DELETE FROM lanes WHERE {IN_LANE} AND revision = 0", lane)
