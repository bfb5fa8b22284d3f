"""Putting jobs into a database, reading them, and erasing them.

Every transaction locks a lane's row before it touches that lane's jobs, and locks lanes in
sorted order. Work on many lanes takes a fixed number of statements, as each may be a round trip.
"""

import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from turnhooks.database import Connection, Database
from turnhooks.queue.model import Batch, Job, Lane, QueuedJob, QueueFull, State, Tally, turn_of
from turnhooks.queue.pace import Pace
from turnhooks.queue.schema import Dialect

PATIENT = 10.0
IN_LANE = "destination = ? AND key = ?"
JOB_COLUMNS = "id, jobs.destination, jobs.key, body, said, label, trace"
UNCONFIRMED: tuple[State, ...] = ("pending", "accepted")
_PAGE = 200


class Standing(NamedTuple):
    """`revision` grows whenever something in the lane is erased. `erased` is when all of it was."""

    revision: int
    erased: float
    has_jobs: bool


def job_from(row: Sequence[Any]) -> Job:
    return Job(row[0], Lane(row[1], row[2]), *row[3:7])


def marks(values: Collection[object]) -> str:
    return ", ".join("?" * len(values))


def lock_lanes(connection: Connection, lanes: Iterable[Lane], due: float | None = None) -> None:
    """Lock the lanes' rows, creating them if need be, and bring them forward to `due`."""
    connection.executemany(
        """INSERT INTO lanes (destination, key, due) VALUES (?, ?, ?)
        ON CONFLICT (key, destination) DO UPDATE SET due = excluded.due
        WHERE excluded.due < coalesce(lanes.due, 1e300)""",
        [(*lane, due) for lane in sorted(set(lanes))],
    )


class Storage:
    def __init__(
        self, database: Database, dialect: Dialect, max_bytes: int, pace: Pace | None = None
    ) -> None:
        self._pace = pace
        self.database = database
        self.dialect = dialect
        self._max_bytes = max_bytes
        self._room = 0

    def put(self, jobs: Sequence[Job], sent: Batch | None = None, wait: float = PATIENT) -> None:
        """Commit jobs. `sent` carries over the batch that they have already gone out in."""
        self._reserve(sum(len(job.body) for job in jobs), wait)
        now = time.time()
        due = now + (self._pace.wait_for(len(jobs)) if self._pace and not sent else 0.0)
        status = (sent.state, sent.id, sent.receipt) if sent else ("pending", None, None)
        with self.database.write(wait) as connection:
            lock_lanes(connection, (job.lane for job in jobs), due)
            connection.executemany(
                f"""INSERT INTO jobs (destination, key, id, body, said, label, trace,
                created, due, state, batch, receipt)
                SELECT destination, key, ?, ?, ?, ?, ?, ?, ?, ?, ?, ? FROM lanes
                WHERE {IN_LANE} AND erased < ? ON CONFLICT DO NOTHING""",
                [
                    (j.id, j.body, j.said, j.label, j.trace, now, due, *status, *j.lane, j.said)
                    for j in jobs
                ],
            )

    def revision(self, lane: Lane, wait: float) -> int:
        rows = self.select(f"SELECT revision FROM lanes WHERE {IN_LANE}", lane, wait)
        return int(rows[0][0]) if rows else 0

    def standings(self, lanes: Collection[Lane], wait: float = PATIENT) -> dict[Lane, Standing]:
        """Lanes that have no jobs and were never erased are left out."""
        rows = self.select(
            f"""SELECT destination, key, revision, erased, due IS NOT NULL FROM lanes
            WHERE key IN ({marks(lanes)})""",
            [lane.key for lane in lanes],
            wait,
        )
        return {lane: Standing(*row[2:]) for row in rows if (lane := Lane(*row[:2])) in lanes}

    def ends(self, lanes: Collection[Lane], state: State, order: str, limit: int) -> str:
        """A FROM clause for the first jobs of each lane. Its parameters are the lanes' keys.

        It also gives the jobs of other destinations' lanes that have those keys.
        """
        first = f"""SELECT seq FROM jobs WHERE key = lanes.key AND destination = lanes.destination
            AND state = '{state}' ORDER BY {order} LIMIT {limit:d}"""
        return f"""FROM lanes CROSS JOIN jobs
            WHERE lanes.key IN ({marks(lanes)}) AND jobs.seq {self.dialect.among.format(first)}"""

    def unconfirmed(self, lanes: Collection[Lane], limit: int, wait: float = PATIENT) -> list[Job]:
        """Each lane's newest jobs that the destination may not show yet."""
        newest = (self.ends(lanes, state, "seq DESC", limit) for state in UNCONFIRMED)
        rows = self.select(
            " UNION ALL ".join(f"SELECT {JOB_COLUMNS} {each}" for each in newest),
            [lane.key for lane in lanes] * len(UNCONFIRMED),
            wait,
        )
        return [job for job in map(job_from, rows) if job.lane in lanes]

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
            lock_lanes(connection, [lane])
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

    def requeue(self, lane: Lane, ids: Collection[str], destination: str) -> None:
        """Make jobs pending again. A rejected one goes out under a new operation id.

        A batch moves whole: the service would ignore a second part sent under the same id.
        """
        with self.database.write() as connection:
            lock_lanes(connection, [lane, Lane(destination, lane.key)], time.time())
            connection.executemany(
                """UPDATE jobs SET destination = ?, attempts = 0, due = 0, hold = 0, error = NULL,
                batch = CASE WHEN state = 'rejected' THEN NULL ELSE batch END,
                receipt = CASE WHEN state = 'rejected' THEN NULL ELSE receipt END,
                state = CASE WHEN state = 'rejected' THEN 'pending' ELSE state END
                WHERE seq IN (
                    SELECT coalesce(mate.seq, chosen.seq) FROM jobs AS chosen
                    LEFT JOIN jobs AS mate ON mate.batch = chosen.batch
                    WHERE chosen.destination = ? AND chosen.key = ? AND chosen.id = ?
                )""",
                [(destination, *lane, id) for id in ids],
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
