"""The work that the database shows is still to do, and recording it as done.

Any process may take it up. Each write checks that its subject still exists, so that slow work
cannot bring back what was forgotten meanwhile.
"""

import time
from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

from turnhooks.database import Connection
from turnkeep.contract import Exchange
from turnkeep.store.notes import VERSION, Note, notes_of
from turnkeep.store.tables import EXCHANGE_COLUMNS, Tables, advance, exchange_of, insert_notes

BATCH = 64
_RECUT = f"cut_by = {VERSION} WHERE cut_by < {VERSION}"
_CLAIM = "distil_at = ? WHERE distil_at <= ?"
_RESCHEDULE = "distil_at = ? WHERE distil_at IS NOT NULL"


class Unembedded(NamedTuple):
    scope: str
    number: int
    text: str


class Pending(NamedTuple):
    namespace: str
    scope: str
    number: int
    exchange: Exchange


class Backlog:
    """`served` holds the namespaces that this store has been used for.

    Other slots and apps may share the database, with their own models and limits, so their
    namespaces are left alone.
    """

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self.served: frozenset[str] = frozenset()

    def namespaces_to_index(self) -> Collection[str]:
        """Before its first use, a store takes the database's only namespace for its own."""
        if self.served:
            return self.served
        found = self._tables.rows("SELECT DISTINCT namespace FROM turnkeep_scopes LIMIT 2")
        return [namespace for (namespace,) in found] if len(found) == 1 else ()

    def never_embedded(self, namespace: str) -> list[Unembedded]:
        return self._notes("namespace = ? AND model = '' ORDER BY number DESC", namespace)

    def embedded_outside(self, namespace: str, space: str) -> list[Unembedded]:
        # Two ranges, each of which an index can find.
        below = "namespace = ? AND model > '' AND model < ? ORDER BY model"
        above = "namespace = ? AND model > ? ORDER BY model"
        return self._notes(below, namespace, space) or self._notes(above, namespace, space)

    def lacking(self, space: str, numbers: Sequence[int]) -> list[Unembedded]:
        marks = ", ".join("?" * len(numbers))
        return self._notes(f"number IN ({marks}) AND model <> ?", *numbers, space)

    def save_vectors(self, space: str, vectors: Sequence[tuple[Unembedded, bytes | None]]) -> None:
        """None records that the model refuses that note."""
        parameter = self._tables.dialect.vector_parameter
        with self._tables.database.write() as connection:
            # Scopes are locked in one order, so that two hosts cannot deadlock.
            in_order = sorted(vectors, key=lambda pair: pair[0])
            for scope, pairs in groupby(in_order, lambda pair: pair[0].scope):
                if version := advance(connection, scope):
                    connection.executemany(
                        "UPDATE turnkeep_notes SET changed = ?, model = ?, embedding = ?"
                        " WHERE number = ?",
                        [
                            (version, space, vector and parameter(vector), note.number)
                            for note, vector in pairs
                        ],
                    )

    def recut(self) -> bool:
        """Cut some exchanges again that earlier rules cut. False if there were none."""
        outdated = self._exchanges(f"cut_by < ? ORDER BY cut_by, number LIMIT {BATCH}", VERSION)
        for namespace, scope, number, exchange in outdated:
            notes = notes_of(exchange)
            with self._tables.database.write() as connection:
                version = advance(connection, scope, removing=True)
                if version and _update(connection, number, _RECUT):
                    connection.execute(
                        "DELETE FROM turnkeep_notes"
                        " WHERE scope = ? AND exchange = ? AND role <> 'distilled'",
                        (scope, exchange.id),
                    )
                    insert_notes(connection, namespace, scope, version, exchange, notes)
        return bool(outdated)

    def claim_to_distil(self, lease: float) -> Pending | None:
        """The oldest exchange that waits for an LLM, kept from other processes for `lease`."""
        now, oldest_due = time.time(), "namespace = ? AND distil_at <= ? ORDER BY number LIMIT 1"
        for namespace in self.namespaces_to_index():
            while due := self._exchanges(oldest_due, namespace, now):
                with self._tables.database.write() as connection:
                    if _update(connection, due[0].number, _CLAIM, now + lease, now):
                        return due[0]
        return None

    def postpone(self, pending: Pending, seconds: float) -> None:
        with self._tables.database.write() as connection:
            _update(connection, pending.number, _RESCHEDULE, time.time() + seconds)

    def save_distilled(self, pending: Pending, notes: Sequence[Note]) -> None:
        namespace, scope, number, exchange = pending
        with self._tables.database.write() as connection:
            version = advance(connection, scope)
            if version and _update(connection, number, _RESCHEDULE, None):
                insert_notes(connection, namespace, scope, version, exchange, notes)

    def scopes_older_than(self, moment: float) -> set[str]:
        sql = "SELECT scope FROM turnkeep_exchanges WHERE namespace = ? AND moment < ?"
        return {
            scope
            for namespace in self.served
            for (scope,) in self._tables.rows(
                f"{sql} ORDER BY moment LIMIT {BATCH}", namespace, moment
            )
        }

    def _notes(self, condition: str, *parameters: object) -> list[Unembedded]:
        sql = f"SELECT scope, number, text FROM turnkeep_notes WHERE {condition} LIMIT {BATCH}"
        return list(map(Unembedded._make, self._tables.rows(sql, *parameters)))

    def _exchanges(self, condition: str, *parameters: object) -> list[Pending]:
        sql = f"SELECT namespace, scope, number, {EXCHANGE_COLUMNS} FROM turnkeep_exchanges"
        found = self._tables.rows(f"{sql} WHERE {condition}", *parameters)
        return [Pending._make((*row[:3], exchange_of(row[3:]))) for row in found]


def _update(connection: Connection, number: int, change: str, *values: object) -> bool:
    """`change` is `column = value WHERE condition`. False if the exchange is gone or fails it."""
    sql = f"UPDATE turnkeep_exchanges SET {change} AND number = ?"
    return connection.execute(sql, (*values, number)).rowcount > 0
