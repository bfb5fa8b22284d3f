"""Choosing the jobs that go out together. Once chosen, they stay together under one id."""

import itertools
import time
import uuid
from collections.abc import Collection, Sequence
from typing import NamedTuple

from turnhooks.database import Connection
from turnhooks.queue.model import Batch, Lane
from turnhooks.queue.storage import IN_LANE, JOB_COLUMNS, Storage, job_from, marks

MAX_BATCH_BYTES = 500_000
# Sending goes first, unless a confirmation is this many seconds more overdue.
_YIELD = {"pending": 0.0, "accepted": 30.0}
DUE = "CASE WHEN jobs.due > created THEN jobs.due ELSE created END"


class _Candidate(NamedTuple):
    seq: int
    batch: str | None
    size: int
    due: float


_CANDIDATE = f"seq, batch, length(body), {DUE}"


def due(
    connection: Connection, storage: Storage, lanes: Collection[Lane], max_batch: int
) -> list[Batch]:
    """For each lane, its oldest pending or accepted batch, if one is due."""
    select = f"SELECT jobs.destination, jobs.key, state, {_CANDIDATE}"
    rows = connection.execute(
        f"""{select} {storage.ends(lanes, "pending", "seq", max_batch)}
        UNION ALL {select} {storage.ends(lanes, "accepted", "seq", 1)} ORDER BY seq""",
        [lane.key for lane in lanes] * 2,
    ).fetchall()
    runs: dict[Lane, dict[str, list[_Candidate]]] = {}
    for row in rows:
        if (lane := Lane(*row[:2])) in lanes:
            runs.setdefault(lane, {}).setdefault(row[2], []).append(_Candidate(*row[3:]))
    now, chosen = time.time(), []
    for by_state in runs.values():
        if ready := [(r[0].due + _YIELD[s], r) for s, r in by_state.items() if r[0].due <= now]:
            chosen.append(min(ready)[1])
    return _batches(connection, chosen)


def after(connection: Connection, batch: Batch) -> Batch | None:
    """The next pending work behind a batch."""
    row = connection.execute(
        f"""SELECT {_CANDIDATE} FROM jobs WHERE {IN_LANE} AND state = 'pending'
        AND seq > (SELECT seq FROM jobs WHERE {IN_LANE} AND id = ?) ORDER BY seq LIMIT 1""",
        (*batch.lane, *batch.lane, batch.jobs[-1].id),
    ).fetchone()
    return _batches(connection, [[_Candidate(*row)]])[0] if row else None


def _batches(connection: Connection, runs: Sequence[Sequence[_Candidate]]) -> list[Batch]:
    """The batch that each run of jobs begins with, formed now if it has none."""
    if not runs:
        return []
    ids = [run[0].batch or str(uuid.uuid4()) for run in runs]
    connection.executemany(
        "UPDATE jobs SET batch = ? WHERE seq = ?",
        [(id, seq) for id, run in zip(ids, runs, strict=True) for seq in _unbatched(run)],
    )
    rows = connection.execute(
        f"""SELECT {JOB_COLUMNS}, attempts, receipt, batch FROM jobs
        WHERE batch IN ({marks(ids)}) ORDER BY batch, seq""",
        ids,
    ).fetchall()
    batches = []
    for id, group in itertools.groupby(rows, key=lambda row: row[-1]):
        members = list(group)
        jobs = [job_from(row) for row in members]
        batches.append(Batch(id, jobs[0].lane, jobs, *members[0][-3:-1]))
    return batches


def _unbatched(run: Sequence[_Candidate]) -> list[int]:
    fresh = list(itertools.takewhile(lambda job: job.batch is None, run))
    totals = itertools.accumulate(job.size for job in fresh)
    return [job.seq for job in fresh[: max(1, sum(n <= MAX_BATCH_BYTES for n in totals))]]
