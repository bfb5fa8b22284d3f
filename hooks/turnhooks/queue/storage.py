"""Putting jobs into a database, reading them, and erasing them.

Every transaction locks a lane's row before it touches that lane's jobs.
"""

import time
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from turnhooks.database import Connection, Database
from turnhooks.queue.model import Batch, Job, Lane, QueuedJob, QueueFull, State, Tally, turn_of
from turnhooks.queue.schema import Dialect

PATIENT = 10.0
IN_LANE = "destination = ? AND key = ?"
JOB_COLUMNS = "id, destination, key, body, said, label, trace"
_PAGE = 200


def job_from(row: Sequence[Any]) -> Job:
    return Job(row[0], Lane(row[1], row[2]), *row[3:7])


def marks(values: Collection[object]) -> str:
    return ", ".join("?" * len(values))


def lock_lane(connection: Connection, lane: Lane, due: float | None = None) -> None:
    """Lock the lane's row, creating it if need be, and bring it forward to `due`."""
    connection.execute(
        """INSERT INTO lanes (destination, key, due) VALUES (?, ?, ?)
        ON CONFLICT (key, destination) DO UPDATE SET due = excluded.due
        WHERE excluded.due < coalesce(lanes.due, 1e300)""",
        (*lane, due),
    )


class Storage:
    def __init__(self, database: Database, dialect: Dialect, max_bytes: int) -> None:
        self.database = database
        self.dialect = dialect
        self._max_bytes = max_bytes
        self._room = 0

    def put(self, jobs: Sequence[Job], sent: Batch | None = None, wait: float = PATIENT) -> None:
        """Commit jobs. `sent` carries over the batch that they have already gone out in."""
        self._reserve(sum(len(job.body) for job in jobs), wait)
        now = time.time()
        batch = (sent.id, len(jobs), sent.receipt) if sent else (None, 0, None)
        state = sent.state if sent else "pending"
        with self.database.write(wait) as connection:
            for lane in sorted({job.lane for job in jobs}):
                lock_lane(connection, lane, now)
            for job in jobs:
                row = (job.id, *job.lane, job.body, job.said, job.label, job.trace)
                connection.execute(
                    f"""INSERT INTO jobs ({JOB_COLUMNS}, state, created, batch, batch_size, receipt)
                    SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ? FROM lanes
                    WHERE {IN_LANE} AND erased < ? ON CONFLICT DO NOTHING""",
                    (*row, state, now, *batch, *job.lane, job.said),
                )

    def revision(self, lane: Lane, wait: float = PATIENT) -> int:
        """A number that grows whenever something in the lane is erased."""
        rows = self.select(f"SELECT revision FROM lanes WHERE {IN_LANE}", lane, wait)
        return int(rows[0][0]) if rows else 0

    def erased_at(self, lane: Lane, wait: float = PATIENT) -> float:
        rows = self.select(f"SELECT erased FROM lanes WHERE {IN_LANE}", lane, wait)
        return float(rows[0][0]) if rows else 0.0

    def unconfirmed(self, lane: Lane, limit: int, wait: float = PATIENT) -> list[Job]:
        """The newest jobs that the destination may not show yet."""
        newest = f"""SELECT {JOB_COLUMNS}, seq FROM jobs
            WHERE {IN_LANE} AND state = ? ORDER BY seq DESC LIMIT ?"""
        rows = self.select(
            f"""SELECT * FROM ({newest}) AS a UNION ALL SELECT * FROM ({newest}) AS b
            ORDER BY seq DESC LIMIT ?""",
            (*lane, "pending", limit, *lane, "accepted", limit, limit),
            wait,
        )
        return [job_from(row) for row in rows]

    def accepted(self, lane: Lane) -> dict[str, str]:
        """The receipt of each job that the destination has, by the job's id."""
        sql = f"SELECT id, receipt FROM jobs WHERE {IN_LANE} AND state = 'accepted'"
        return dict(self.select(sql, lane))

    def destinations(self, key: str) -> list[str]:
        rows = self.select(
            """SELECT destination FROM jobs WHERE key = ?
            UNION SELECT destination FROM lanes WHERE key = ?""",
            (key, key),
        )
        return [destination for (destination,) in rows]

    def purge(self, lane: Lane, ids: Collection[str] | None, erased: float = 0.0) -> int:
        """Delete some jobs or all, and refuse from now on any that was said before `erased`."""
        with self.database.write() as connection:
            lock_lane(connection, lane)
            connection.execute(
                f"""UPDATE lanes SET revision = revision + 1,
                erased = CASE WHEN erased > ? THEN erased ELSE ? END WHERE {IN_LANE}""",
                (erased, erased, *lane),
            )
            rows = connection.execute(f"SELECT id, seq FROM jobs WHERE {IN_LANE}", lane).fetchall()
            chosen = None if ids is None else set(ids)
            doomed = [(seq,) for id, seq in rows if chosen is None or chosen & {id, turn_of(id)}]
            connection.executemany("DELETE FROM jobs WHERE seq = ?", doomed)
            return len(doomed)

    def tallies(self) -> list[Tally]:
        rows = self.select(
            "SELECT destination, state, count(*), min(created) FROM jobs GROUP BY 1, 2"
        )
        return [Tally(*row) for row in rows]

    def jobs(self, state: State | None) -> Iterator[QueuedJob]:
        after = 0
        while rows := self.select(
            f"""SELECT {JOB_COLUMNS}, state, created, attempts, error, seq FROM jobs
            WHERE seq > ? AND state LIKE ? ORDER BY seq LIMIT {_PAGE}""",
            (after, state or "%"),
        ):
            yield from (QueuedJob(job_from(row), *row[7:11]) for row in rows)
            after = rows[-1][-1]

    def requeue(self, job: Job, destination: str) -> None:
        """Make a job pending again. A rejected one goes out under a new operation id."""
        lane = Lane(destination, job.lane.key)
        with self.database.write() as connection:
            for each in sorted({lane, job.lane}):
                lock_lane(connection, each, time.time())
            connection.execute(
                f"""UPDATE jobs SET destination = ?, attempts = 0, due = 0, hold = 0, error = NULL,
                batch = CASE WHEN state = 'rejected' THEN NULL ELSE batch END,
                receipt = CASE WHEN state = 'rejected' THEN NULL ELSE receipt END,
                state = CASE WHEN state = 'rejected' THEN 'pending' ELSE state END
                WHERE {IN_LANE} AND id = ?""",
                (destination, *job.lane, job.id),
            )

    def select(self, sql: str, parameters: Sequence[Any] = (), wait: float = PATIENT) -> list[Any]:
        if not self.database.exists():
            return []
        with self.database.read(wait) as connection:
            return connection.execute(sql, parameters).fetchall()

    def _reserve(self, size: int, wait: float) -> None:
        # Measuring costs as much as a commit, so it is done once per slice of the free space.
        if self._room < size:
            rows = self.select(self.dialect.bytes_in_use, (), wait)
            free = self._max_bytes - (int(rows[0][0]) if rows else 0)
            if free < size:
                raise QueueFull(
                    f"The queue is at its limit of {self._max_bytes:,} bytes, so this turn was "
                    "not kept. Run `turnkeep queue` to see what is holding it up."
                )
            self._room = max(size, free // 256)
        self._room -= size
