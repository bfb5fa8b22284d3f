"""Reading and writing the store, in SQL that both databases take.

Every write first advances its scope's version. In Postgres that locks the scope's row, so a
scope's writes commit in the order of their versions, and a reader can ask for just what is new.
"""

import json
import uuid
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from turnhooks.database import Connection, Database
from turnkeep.contract import Exchange
from turnkeep.scope import Scope
from turnkeep.store.notes import VERSION, Note, StoredNote
from turnkeep.store.schema import Dialect

PAGE = 200
PATIENCE = 300.0
"""Seconds for which an erasure waits, perhaps while another rewrites the file."""
VERSIONS_AT_ONCE = 100
EXCHANGE_COLUMNS = "id, at, user_text, assistant_text, session, saved"
Position = tuple[float, int]
_START: Position = (-1e300, 0)


class Revision(NamedTuple):
    epoch: str
    version: int
    removals: int


class Tables:
    def __init__(self, database: Database, dialect: Dialect) -> None:
        self.database = database
        self.dialect = dialect

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        if not self.database.exists():
            return []
        with self.database.read() as connection:
            return connection.execute(sql, parameters).fetchall()

    def add(
        self, scope: Scope, exchanges: Sequence[tuple[Exchange, Sequence[Note]]], distil: bool
    ) -> None:
        """Store the exchanges that are neither stored nor forgotten."""
        owner = json.dumps([scope.value, scope.shared])
        with self.database.write() as connection:
            [(version,)] = connection.execute(
                "INSERT INTO turnkeep_scopes VALUES (?, ?, ?, ?, 1, 0) ON CONFLICT (scope)"
                " DO UPDATE SET version = turnkeep_scopes.version + 1 RETURNING version",
                (scope.key, scope.namespace, owner, uuid.uuid4().hex),
            ).fetchall()
            for exchange, notes in exchanges:
                if _insert_exchange(connection, scope, exchange, distil):
                    insert_notes(connection, scope.namespace, scope.key, version, exchange, notes)

    def revision(self, scope: str) -> Revision | None:
        found = self.rows(
            "SELECT epoch, version, removals FROM turnkeep_scopes WHERE scope = ?", scope
        )
        return Revision(*found[0]) if found else None

    def notes_since(self, scope: str, version: int, number: int) -> list[StoredNote]:
        """Notes added since a reader had this version and this last note, oldest first."""
        found = self.rows(
            "SELECT number, exchange, at, session, role, part, text, terms, traits, fact"
            " FROM turnkeep_notes WHERE scope = ? AND changed > ? AND number + 0 > ?",
            *(scope, version, number),
        )
        return sorted(map(StoredNote._make, found))

    def vectors_between(
        self, scope: str, after: int, through: int, space: str
    ) -> Iterator[list[tuple[int, bytes]]]:
        """Note numbers with their vectors, a span of versions at a time."""
        for start in range(after, through, VERSIONS_AT_ONCE):
            # `|| ''` keeps a planner to the scope's own index, whatever its statistics say.
            yield self.rows(
                f"SELECT number, {self.dialect.vector_bytes} FROM turnkeep_notes"
                " WHERE scope = ? AND changed > ? AND changed <= ?"
                " AND model || '' = ? AND embedding IS NOT NULL",
                *(scope, start, min(start + VERSIONS_AT_ONCE, through), space),
            )

    def note_numbers(self, scope: str) -> set[int]:
        found = self.rows("SELECT number FROM turnkeep_notes WHERE scope = ?", scope)
        return {number for (number,) in found}

    def exchanges_after(
        self, scope: str, session: str | None, after: Position | None
    ) -> list[tuple[Position, Exchange]]:
        sessions = () if session is None else (session,)
        found = self.rows(
            f"SELECT moment, number, {EXCHANGE_COLUMNS} FROM turnkeep_exchanges"
            f" WHERE scope = ? AND (moment, number) > (?, ?){' AND session = ?' * len(sessions)}"
            f" ORDER BY moment, number LIMIT {PAGE}",
            *(scope, *(after or _START), *sessions),
        )
        return [((moment, number), exchange_of(row)) for moment, number, *row in found]

    def scopes_after(self, key: str) -> list[Scope]:
        found = self.rows(
            "SELECT scope, namespace, owner FROM turnkeep_scopes AS s WHERE scope > ?"
            " AND EXISTS (SELECT 1 FROM turnkeep_exchanges WHERE scope = s.scope)"
            f" ORDER BY scope LIMIT {PAGE}",
            key,
        )
        return [_scope_of(key, namespace, *json.loads(owner)) for key, namespace, owner in found]

    def forget(self, scope: str, exchange_ids: Collection[str]) -> list[str]:
        """Delete these exchanges for good. Returns the ids of those there were."""
        with self.database.write(PATIENCE) as connection:
            advance(connection, scope, removing=True)
            _owe_scrub(connection)
            gone = [id for id in exchange_ids if _delete_exchange(connection, scope, id)]
            connection.executemany(
                "INSERT INTO turnkeep_forgotten VALUES (?, ?) ON CONFLICT DO NOTHING",
                [(scope, id) for id in gone],
            )
        return gone

    def erase(self, scope: str) -> None:
        with self.database.write(PATIENCE) as connection:
            if advance(connection, scope) is not None:
                _owe_scrub(connection)
                for table in ("notes", "exchanges", "forgotten", "scopes"):
                    connection.execute(f"DELETE FROM turnkeep_{table} WHERE scope = ?", (scope,))

    def prune(self, scope: str, before: float | None, keep: int | None) -> bool:
        """Drop exchanges said before a moment, or beyond the newest `keep`. True if any were."""
        ids = "SELECT id FROM turnkeep_exchanges WHERE scope = ?"
        surplus = []
        if before is not None:
            surplus += self.rows(f"{ids} AND moment < ?", scope, before)
        if keep is not None:
            newest_first = f"{ids} ORDER BY moment DESC, number DESC LIMIT {2**62} OFFSET ?"
            surplus += self.rows(newest_first, scope, keep)
        if surplus:
            with self.database.write() as connection:
                advance(connection, scope, removing=True)
                for (id,) in surplus:
                    _delete_exchange(connection, scope, id)
        return bool(surplus)


def advance(connection: Connection, scope: str, removing: bool = False) -> int | None:
    """The version that this transaction writes, or None if the scope is gone."""
    found = connection.execute(
        "UPDATE turnkeep_scopes SET version = version + 1, removals = removals + ?"
        " WHERE scope = ? RETURNING version",
        (int(removing), scope),
    ).fetchall()
    return int(found[0][0]) if found else None


def insert_notes(
    connection: Connection,
    namespace: str,
    scope: str,
    version: int,
    exchange: Exchange,
    notes: Sequence[Note],
) -> None:
    shared = (namespace, scope, version, exchange.id, exchange.at.isoformat(), exchange.session)
    connection.executemany(
        "INSERT INTO turnkeep_notes"
        " (namespace, scope, changed, exchange, at, session,"
        " role, part, text, terms, traits, fact, model)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [(*shared, *note, "" if note.terms else None) for note in notes],
    )


def exchange_of(row: Sequence[Any]) -> Exchange:
    id, at, user, assistant, session, saved = row
    return Exchange(id, datetime.fromisoformat(at), user, assistant, session, bool(saved))


def _insert_exchange(
    connection: Connection, scope: Scope, exchange: Exchange, distil: bool
) -> bool:
    inserted = connection.execute(
        "INSERT INTO turnkeep_exchanges"
        f" (namespace, scope, moment, cut_by, distil_at, {EXCHANGE_COLUMNS})"
        " SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?"
        " WHERE NOT EXISTS (SELECT 1 FROM turnkeep_forgotten WHERE scope = ? AND id = ?)"
        " ON CONFLICT (scope, id) DO NOTHING",
        (
            *(scope.namespace, scope.key, exchange.at.timestamp(), VERSION),
            0.0 if distil and exchange.user else None,
            *(exchange.id, exchange.at.isoformat(), exchange.user, exchange.assistant),
            *(exchange.session, int(exchange.saved), scope.key, exchange.id),
        ),
    )
    return inserted.rowcount > 0


def _delete_exchange(connection: Connection, scope: str, id: str) -> bool:
    connection.execute("DELETE FROM turnkeep_notes WHERE scope = ? AND exchange = ?", (scope, id))
    deleted = connection.execute(
        "DELETE FROM turnkeep_exchanges WHERE scope = ? AND id = ?", (scope, id)
    )
    return deleted.rowcount > 0


def _owe_scrub(connection: Connection) -> None:
    connection.execute("INSERT INTO turnkeep_unscrubbed VALUES (?)", (uuid.uuid4().hex,))


def _scope_of(key: str, namespace: str, value: str | list[str], shared: bool) -> Scope:
    return Scope(key, namespace, value if isinstance(value, str) else tuple(value), shared)
