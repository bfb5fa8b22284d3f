"""The work that the database shows is still to do, and recording it as done.

Any process may take it up. Each write checks that its subject still exists, so that slow work
cannot bring back what was forgotten meanwhile.
"""

import time
from collections.abc import Sequence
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
    scope: str
    number: int
    exchange: Exchange


class Backlog:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    def never_embedded(self) -> list[Unembedded]:
        return self._notes("model = '' ORDER BY number DESC")

    def embedded_outside(self, space: str) -> list[Unembedded]:
        earlier = self._notes("model > '' AND model < ? ORDER BY model DESC", space)
        return earlier or self._notes("model > ? ORDER BY model", space)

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
        for scope, number, exchange in outdated:
            notes = notes_of(exchange)
            with self._tables.database.write() as connection:
                version = advance(connection, scope, removing=True)
                if version and _update(connection, number, _RECUT):
                    connection.execute(
                        "DELETE FROM turnkeep_notes"
                        " WHERE scope = ? AND exchange = ? AND role <> 'distilled'",
                        (scope, exchange.id),
                    )
                    insert_notes(connection, scope, version, exchange, notes)
        return bool(outdated)

    def claim_to_distil(self, lease: float) -> Pending | None:
        """The oldest exchange that waits for an LLM, kept from other processes for `lease`."""
        now = time.time()
        while due := self._exchanges("distil_at <= ? ORDER BY number LIMIT 1", now):
            with self._tables.database.write() as connection:
                if _update(connection, due[0].number, _CLAIM, now + lease, now):
                    return due[0]
        return None

    def postpone(self, pending: Pending, seconds: float) -> None:
        with self._tables.database.write() as connection:
            _update(connection, pending.number, _RESCHEDULE, time.time() + seconds)

    def save_distilled(self, pending: Pending, notes: Sequence[Note]) -> None:
        scope, number, exchange = pending
        with self._tables.database.write() as connection:
            version = advance(connection, scope)
            if version and _update(connection, number, _RESCHEDULE, None):
                insert_notes(connection, scope, version, exchange, notes)

    def scopes_older_than(self, moment: float) -> set[str]:
        found = self._tables.rows(
            f"SELECT scope FROM turnkeep_exchanges WHERE moment < ? LIMIT {BATCH}", moment
        )
        return {scope for (scope,) in found}

    def _notes(self, condition: str, *parameters: object) -> list[Unembedded]:
        sql = f"SELECT scope, number, text FROM turnkeep_notes WHERE {condition} LIMIT {BATCH}"
        return list(map(Unembedded._make, self._tables.rows(sql, *parameters)))

    def _exchanges(self, condition: str, *parameters: object) -> list[Pending]:
        sql = f"SELECT scope, number, {EXCHANGE_COLUMNS} FROM turnkeep_exchanges WHERE {condition}"
        found = self._tables.rows(sql, *parameters)
        return [Pending(scope, number, exchange_of(row)) for scope, number, *row in found]


def _update(connection: Connection, number: int, change: str, *values: object) -> bool:
    """`change` is `column = value WHERE condition`. False if the exchange is gone or fails it."""
    sql = f"UPDATE turnkeep_exchanges SET {change} AND number = ?"
    return connection.execute(sql, (*values, number)).rowcount > 0
