"""The embedded store: one SQLite file, with no key and no server."""

import os
from pathlib import Path
from typing import Unpack

from turnhooks.sqlite import SqliteDatabase
from turnkeep.settings import Settings
from turnkeep.store.options import StoreArguments
from turnkeep.store.provider import Store
from turnkeep.store.schema import SQLITE

FILE_NAME = "memory.db"


class Local(Store):
    """Keeps memories in `data_dir`: by default, that of the first `Memory` it is given to."""

    name = "local"

    def __init__(
        self, *, data_dir: str | os.PathLike[str] | None = None, **options: Unpack[StoreArguments]
    ) -> None:
        super().__init__(SQLITE, **options)
        self._folder = None if data_dir is None else _absolute(data_dir)
        self._beside_queue = False

    @property
    def path(self) -> Path:
        """The database file."""
        self._folder = self._folder or _absolute(Settings.load().data_dir)
        return self._folder / FILE_NAME

    @property
    def address(self) -> str:
        # Without a path, queued turns still find their store after the folder has been moved.
        return "local:" if self._beside_queue else f"local:{self.path}"

    def attach(self, data_dir: Path, database_url: str | None) -> None:
        self._folder = self._folder or _absolute(data_dir)
        # A queue in Postgres is shared with hosts whose folders are not this one.
        self._beside_queue = self._folder == _absolute(data_dir) and not database_url

    def _database(self) -> SqliteDatabase:
        return SqliteDatabase(self.path, SQLITE.migrations)


def _absolute(folder: str | os.PathLike[str]) -> Path:
    return Path(os.path.abspath(os.path.expanduser(folder)))
