"""Holding a whole import on disk, checked and scrubbed, before any of it is applied."""

import sqlite3
from collections.abc import Iterator
from datetime import datetime

from turnkeep.contract import Exchange
from turnkeep.slots import Binding


class Stage:
    """Gives each scope's exchanges back once each, oldest first, with their lines."""

    def __init__(self) -> None:
        # With no name, SQLite uses an owner-only file that is unlinked from the start.
        self._database = sqlite3.connect("")
        self._database.execute(
            "CREATE TABLE staged (place, moment, line, id, at, user, assistant, session, saved,"
            " UNIQUE (place, id))"
        )
        self.places: dict[Binding, int] = {}
        self.size = 0

    def add(self, binding: Binding, line: int, said: Exchange) -> bool:
        """False if the scope already has an entry with that id."""
        place = self.places.setdefault(binding, len(self.places))
        fields = (said.id, said.at.isoformat(), said.user, said.assistant, said.session, said.saved)
        added = self._database.execute(
            "INSERT OR IGNORE INTO staged VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (place, said.at.timestamp(), line, *fields),
        ).rowcount
        self.size += added
        return bool(added)

    def exchanges(self, binding: Binding) -> Iterator[tuple[int, Exchange]]:
        rows = self._database.execute(
            "SELECT line, id, at, user, assistant, session, saved FROM staged"
            " WHERE place = ? ORDER BY moment, rowid",
            (self.places[binding],),
        )
        for line, id, at, user, assistant, session, saved in rows:
            when = datetime.fromisoformat(at)
            yield line, Exchange(id, when, user, assistant, session, bool(saved))

    def close(self) -> None:
        self._database.close()
