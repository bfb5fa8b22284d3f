"""The store's tables, and all that differs between SQLite and Postgres."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Dialect:
    """Vectors travel as big-endian half floats, which is how pgvector sends a `halfvec`."""

    migrations: Sequence[Sequence[str]]
    vector_parameter: Callable[[bytes], object]
    vector_bytes: str
    rewrite: Sequence[str]
    """Statements that leave no deleted bytes in the database's file."""


def _tables(serial: str, blob: str, vector: str) -> list[str]:
    return [
        # `version` counts a scope's writes, and `removals` those that took something away.
        # `epoch` is new each time the scope is created, so an erased one is never mistaken.
        """CREATE TABLE turnkeep_scopes (
            scope TEXT PRIMARY KEY,
            namespace TEXT NOT NULL,
            owner TEXT NOT NULL,
            epoch TEXT NOT NULL,
            version BIGINT NOT NULL,
            removals BIGINT NOT NULL
        )""",
        # `cut_by` is the `notes.VERSION` that made its notes. `distil_at` is when an LLM may next
        # be asked about it, or NULL if none is to be.
        f"""CREATE TABLE turnkeep_exchanges (
            number {serial},
            namespace TEXT NOT NULL,
            scope TEXT NOT NULL,
            id TEXT NOT NULL,
            at TEXT NOT NULL,
            moment DOUBLE PRECISION NOT NULL,
            session TEXT,
            saved INTEGER NOT NULL,
            cut_by INTEGER NOT NULL,
            distil_at DOUBLE PRECISION,
            user_text TEXT NOT NULL,
            assistant_text TEXT NOT NULL,
            UNIQUE (scope, id)
        )""",
        "CREATE INDEX turnkeep_exchanges_in_order ON turnkeep_exchanges (scope, moment, number)",
        "CREATE INDEX turnkeep_exchanges_by_age ON turnkeep_exchanges (namespace, moment)",
        "CREATE INDEX turnkeep_exchanges_by_cut ON turnkeep_exchanges (cut_by, number)",
        "CREATE INDEX turnkeep_exchanges_to_distil ON turnkeep_exchanges (namespace, number)"
        " WHERE distil_at IS NOT NULL",
        # `changed` is the scope's version when the note was last written. `model` made its
        # embedding; it is '' until one has, and NULL for a note that is not searched.
        f"""CREATE TABLE turnkeep_notes (
            number {serial},
            namespace TEXT NOT NULL,
            scope TEXT NOT NULL,
            changed BIGINT NOT NULL,
            exchange TEXT NOT NULL,
            at TEXT NOT NULL,
            session TEXT,
            role TEXT NOT NULL,
            part INTEGER NOT NULL,
            text TEXT NOT NULL,
            terms {blob} NOT NULL,
            traits INTEGER NOT NULL,
            fact TEXT,
            model TEXT,
            embedding {vector}
        )""",
        "CREATE INDEX turnkeep_notes_by_change ON turnkeep_notes (scope, changed)",
        "CREATE INDEX turnkeep_notes_by_exchange ON turnkeep_notes (scope, exchange)",
        "CREATE INDEX turnkeep_notes_by_model ON turnkeep_notes (namespace, model, number)",
        # Only ids, so that a retry cannot bring a forgotten exchange back.
        """CREATE TABLE turnkeep_forgotten (
            scope TEXT NOT NULL,
            id TEXT NOT NULL,
            PRIMARY KEY (scope, id)
        )""",
        "CREATE TABLE turnkeep_unscrubbed (id TEXT PRIMARY KEY)",
    ]


def _halfvec_literal(vector: bytes) -> str:
    import numpy as np

    return str(np.frombuffer(vector, ">f2").tolist())


# In `public`, where the database's other users will look for it.
_ENABLE_PGVECTOR = """DO $$ BEGIN
    CREATE EXTENSION IF NOT EXISTS vector SCHEMA public;
    PERFORM 'halfvec'::regtype;
EXCEPTION WHEN OTHERS THEN
    RAISE EXCEPTION USING MESSAGE = 'pgvector 0.7 or later is needed: ' || SQLERRM
        || '. Install it on the server, and run CREATE EXTENSION vector as an administrator';
END $$"""

SQLITE = Dialect(
    migrations=[_tables("INTEGER PRIMARY KEY AUTOINCREMENT", "BLOB", "BLOB")],
    vector_parameter=bytes,
    vector_bytes="embedding",
    rewrite=("PRAGMA busy_timeout = 300000", "PRAGMA temp_store = FILE", "VACUUM"),
)
POSTGRES = Dialect(
    migrations=[
        [
            _ENABLE_PGVECTOR,
            *_tables("BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "BYTEA", "halfvec"),
        ]
    ],
    vector_parameter=_halfvec_literal,
    # The first four bytes give the length.
    vector_bytes="substring(halfvec_send(embedding) FROM 5)",
    rewrite=(),
)
