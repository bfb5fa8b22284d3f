"""Which worker has which lane, and what it should send next."""

import itertools
import math
import time
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from turnhooks.database import Connection
from turnhooks.queue.model import Batch, Lane, State
from turnhooks.queue.storage import IN_LANE, JOB_COLUMNS, Storage, job_from, lock_lane, marks

LEASE = 10.0
MAX_BATCH_BYTES = 500_000
# How long workers keep off a lane after a forget has asked for it.
_RIGHT_OF_WAY = 1.0
# Short, since closing and forking wait for it. The worker tries again.
_SETTLE_WAIT = 2.0


@dataclass(frozen=True, slots=True)
class Outcome:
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
            for lane in sorted({*finished, *renewed}):
                # If another has taken the lane since our lease lapsed, it repeats the work.
                if self._lease(connection, lane, owner, take=False) and lane in finished:
                    for batch, outcome in finished[lane]:
                        _record(connection, batch, outcome)
                    _free(connection, lane)
            return [batch for want in wants for batch in self._claim(connection, owner, want)]

    def acquire(self, lane: Lane, owner: str, only_ask: bool = False) -> bool:
        """Take a lane if no one has it. Otherwise keep workers off, or it might never be free."""
        with self._database.write() as connection:
            lock_lane(connection, lane)
            taken = not only_ask and self._lease(connection, lane, owner)
            wanted = "0" if taken else f"{self._clock} + {_RIGHT_OF_WAY}"
            connection.execute(f"UPDATE lanes SET wanted = {wanted} WHERE {IN_LANE}", lane)
            return taken

    def following(self, batch: Batch) -> Batch | None:
        """The next pending work behind a batch whose lane we hold."""
        with self._database.write() as connection:
            lock_lane(connection, batch.lane)
            last = connection.execute(
                f"SELECT seq FROM jobs WHERE {IN_LANE} AND id = ?", (*batch.lane, batch.jobs[-1].id)
            ).fetchone()
            return _batch(connection, batch.lane, "pending", 1, last[0]) if last else None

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
            for lane in itertools.starmap(Lane, connection.execute(locking, parameters).fetchall()):
                connection.execute(
                    f"""UPDATE jobs SET due = hold
                    WHERE {IN_LANE} AND state IN ({marks(states)}) AND due > hold""",
                    (*lane, *states),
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

    def _has_work(self, want: Want) -> bool:
        return bool(self._storage.select(self._due_lanes, (want.destination, time.time(), 1)))

    def _claim(self, connection: Connection, owner: str, want: Want) -> Iterator[Batch]:
        now = time.time()
        locking = f"{self._due_lanes} {self._storage.dialect.skip_locked}"
        rows = connection.execute(locking, (want.destination, now, want.lanes)).fetchall()
        for lane in itertools.starmap(Lane, rows):
            due, state = min(_heads(connection, lane), default=(math.inf, "pending"))
            if due <= now and (batch := _batch(connection, lane, state, want.max_batch)):
                self._lease(connection, lane, owner)
                yield batch
            else:
                _free(connection, lane)

    def _lease(self, connection: Connection, lane: Lane, owner: str, take: bool = True) -> bool:
        or_free = f"OR lease < {self._clock}" if take else ""
        leased = connection.execute(
            f"""UPDATE lanes SET owner = ?, lease = {self._clock} + {LEASE}
            WHERE {IN_LANE} AND (owner = ? {or_free})""",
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
