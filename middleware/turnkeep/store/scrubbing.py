"""Getting forgotten text out of the database's files.

SQLite's `secure_delete` zeroes a row where it lies, but not the copies that earlier page splits
left behind, so the file has to be rewritten. A deletion records that debt in its own transaction.
A retry or a later process then settles it, and one rewrite serves all the deletions before it.
"""

import contextlib
import threading
from collections.abc import Callable

from turnhooks.database import Database
from turnkeep.store.tables import PATIENCE, Tables


class Scrubber:
    def __init__(self, tables: Tables, open_database: Callable[[], Database]) -> None:
        self._tables = tables
        self._open_database = open_database
        self._lock = threading.Lock()

    def settle(self) -> None:
        database = self._tables.database
        with self._lock:
            if debts := self._tables.rows("SELECT id FROM turnkeep_unscrubbed"):
                self._rewrite()
                database.scrub()
                with database.write(PATIENCE) as connection:
                    connection.executemany("DELETE FROM turnkeep_unscrubbed WHERE id = ?", debts)

    def _rewrite(self) -> None:
        if statements := self._tables.dialect.rewrite:
            # On a connection of its own, so that recalls go on meanwhile.
            with contextlib.closing(self._open_database()) as database, database.read() as own:
                for statement in statements:
                    own.execute(statement)
