"""The queue's tables, and the little that differs between SQLite and Postgres."""

from dataclasses import dataclass

PAGE_BYTES = 1024


@dataclass(frozen=True)
class Dialect:
    serial: str
    clock: str
    """Leases run on the database's clock, which all hosts share."""
    skip_locked: str
    among: str
    """Tests membership of a correlated subquery in a way that uses an index."""
    bytes_in_use: str
    padding: str = ""

    @property
    def migrations(self) -> list[list[str]]:
        return [
            [
                # `due` is null when there is nothing to do. A lane's row is also its lock, and
                # outlives its jobs only to record that something in it was erased.
                # Workers keep off it until `wanted`, and forgets until `unsettled`.
                """CREATE TABLE lanes (
                    destination TEXT NOT NULL,
                    key TEXT NOT NULL,
                    due DOUBLE PRECISION,
                    owner TEXT,
                    lease DOUBLE PRECISION NOT NULL DEFAULT 0,
                    wanted DOUBLE PRECISION NOT NULL DEFAULT 0,
                    unsettled DOUBLE PRECISION NOT NULL DEFAULT 0,
                    erased DOUBLE PRECISION NOT NULL DEFAULT 0,
                    revision BIGINT NOT NULL DEFAULT 0,
                    PRIMARY KEY (key, destination)
                )""",
                "CREATE INDEX lanes_due ON lanes (destination, due) WHERE due IS NOT NULL",
                # `due` is our own backoff, which a flush may skip. `hold` is the service's.
                f"""CREATE TABLE jobs (
                    seq {self.serial},
                    id TEXT NOT NULL,
                    destination TEXT NOT NULL,
                    key TEXT NOT NULL,
                    state TEXT NOT NULL,
                    said DOUBLE PRECISION NOT NULL,
                    created DOUBLE PRECISION NOT NULL,
                    label TEXT NOT NULL,
                    trace TEXT NOT NULL,
                    batch TEXT,
                    receipt TEXT,
                    attempts INTEGER NOT NULL DEFAULT 0,
                    due DOUBLE PRECISION NOT NULL DEFAULT 0,
                    hold DOUBLE PRECISION NOT NULL DEFAULT 0,
                    error TEXT,
                    {self.padding}
                    body TEXT NOT NULL,
                    UNIQUE (key, destination, id)
                )""",
                "CREATE INDEX jobs_in_order ON jobs (key, destination, state, seq)",
                "CREATE INDEX jobs_in_batch ON jobs (batch) WHERE batch IS NOT NULL",
            ]
        ]


SQLITE = Dialect(
    serial="INTEGER PRIMARY KEY",
    clock="((julianday('now') - 2440587.5) * 86400)",
    skip_locked="",
    among="IN ({})",
    bytes_in_use="""SELECT (page_count - freelist_count) * page_size
        FROM pragma_page_count, pragma_freelist_count, pragma_page_size""",
    # Rows that move between pages leave copies behind, which `secure_delete` misses. This pushes
    # each body onto overflow pages, which never move and are zeroed when freed, so that a forget
    # need not rewrite the file.
    padding=f"padding BLOB DEFAULT (zeroblob({PAGE_BYTES})),",
)
POSTGRES = Dialect(
    serial="BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    clock="date_part('epoch', clock_timestamp())",
    skip_locked="FOR UPDATE SKIP LOCKED",
    among="= ANY(ARRAY({}))",
    # The table's size on disk would also count the space that deleted rows left free.
    bytes_in_use="SELECT coalesce(sum(pg_column_size(body) + 500), 0) FROM jobs",
)
