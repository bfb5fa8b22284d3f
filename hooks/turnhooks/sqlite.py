"""A SQLite file that is private, versioned, and safe across threads, processes and fork."""

import contextlib
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from turnhooks import fork
from turnhooks.database import Busy
from turnhooks.errors import Unavailable
from turnhooks.files import make_private_folder

T = TypeVar("T")

DEFAULT_WAIT = 10.0
_LOCK_POLL = 0.0005
_CHECKPOINT_EVERY = 200


class _Handle:
    """A connection, open or not, that one thread uses at a time."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.connection: sqlite3.Connection | None = None

    def close(self) -> None:
        with self.lock:
            connection, self.connection = self.connection, None
            if connection is not None:
                connection.close()


class SqliteDatabase:
    """A `Database` in one file, or in memory if `path` is None.

    Each migration is a list of statements, and the file's format version is how many have run.
    """

    def __init__(
        self, path: Path | None, migrations: Sequence[Sequence[str]], page_bytes: int = 4096
    ) -> None:
        self._page_bytes = page_bytes
        self.path = path
        self._migrations = migrations
        self._writer = _Handle()
        self._reader = _Handle() if path else self._writer
        self._checkpointer = _Handle()
        self._commits = 0
        if path:
            with _registry_lock:
                _files.add(self)

    def read(
        self, wait: float = DEFAULT_WAIT
    ) -> contextlib.AbstractContextManager[sqlite3.Connection]:
        return self._using(self._reader, time.monotonic() + wait)

    @contextlib.contextmanager
    def write(self, wait: float = DEFAULT_WAIT) -> Iterator[sqlite3.Connection]:
        deadline = time.monotonic() + wait
        with self._using(self._writer, deadline) as connection, _begun(connection, deadline):
            yield connection
        self._commits += 1
        # A checkpoint syncs the disk, so it is left to writers that have time to wait.
        if self.path and wait >= 1 and self._commits >= _CHECKPOINT_EVERY:
            self._commits = 0
            with contextlib.suppress(Unavailable):  # The commit stands; a later one tries again.
                self._checkpoint()

    def exists(self) -> bool:
        if self._writer.connection is not None:
            return True
        try:
            # A full disk leaves a file that is empty, and that cannot be opened.
            return self.path is not None and os.path.getsize(self.path) > 0
        except OSError:
            return False

    def scrub(self) -> None:
        # secure_delete has zeroed the pages; older copies of them remain in the log.
        deadline = time.monotonic() + DEFAULT_WAIT
        with self._using(self._writer, deadline) as connection:
            while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() > deadline:
                    raise Busy(f"{self.path} is being read, so its log could not be wiped.")
                time.sleep(_LOCK_POLL)

    def close(self) -> None:
        for handle in self._handles():
            handle.close()

    def _handles(self) -> tuple[_Handle, ...]:
        return self._checkpointer, self._writer, self._reader

    def _checkpoint(self) -> None:
        deadline = time.monotonic() + 1
        # The second pass is short, and holds writers off so that the log can start over.
        for handle in (self._checkpointer, self._writer):
            with self._using(handle, deadline) as connection:
                connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    @contextlib.contextmanager
    def _using(self, handle: _Handle, deadline: float) -> Iterator[sqlite3.Connection]:
        if not handle.lock.acquire(timeout=max(0.0, deadline - time.monotonic())):
            raise Busy(f"{self.path} is locked.")
        try:
            if handle.connection is None:
                handle.connection = _until(deadline, lambda: self._connect(deadline))
                # A reader meets a lock only while another process recovers the log. Writers poll.
                patience = 250 if handle is self._reader else 1
                handle.connection.execute(f"PRAGMA busy_timeout = {patience}")
            yield handle.connection
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except (sqlite3.DatabaseError, OSError) as error:
            raise self._explain(error) from error
        finally:
            handle.lock.release()

    def _explain(self, error: Exception) -> Unavailable:
        if _is_busy(error):
            return Busy(f"{self.path} is locked.")
        if _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return Unavailable(
                f"{self.path} is damaged ({error}). Restore it from a backup, or move it aside."
            )
        return Unavailable(f"{self.path} cannot be used: {error}")

    def _connect(self, deadline: float) -> sqlite3.Connection:
        if self.path:
            _create_private(self.path)
        connection = sqlite3.connect(
            self.path or ":memory:", timeout=0, isolation_level=None, check_same_thread=False
        )
        try:
            version = self._version(connection)
            connection.execute(f"PRAGMA page_size = {self._page_bytes}")
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("PRAGMA temp_store = MEMORY")
            connection.execute("PRAGMA journal_size_limit = 16000000")
            # Only a backstop, in case no patient writer comes by.
            connection.execute("PRAGMA wal_autocheckpoint = 10000")
            if version < len(self._migrations):
                self._migrate(connection, deadline)
        except BaseException:
            connection.close()
            raise
        return connection

    def _version(self, connection: sqlite3.Connection) -> int:
        version, tables = connection.execute(
            "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
        ).fetchone()
        if version > len(self._migrations):
            raise Unavailable(
                f"{self.path} has format version {version}, and this release reads up to "
                f"{len(self._migrations)}. Upgrade turnkeep."
            )
        if tables and not version:
            raise Unavailable(f"{self.path} is another program's database. Choose another path.")
        return int(version)

    def _migrate(self, connection: sqlite3.Connection, deadline: float) -> None:
        with _begun(connection, deadline):
            for migration in self._migrations[self._version(connection) :]:
                for statement in migration:
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(self._migrations)}")


def _begun(connection: sqlite3.Connection, deadline: float) -> sqlite3.Connection:
    """Begin a transaction. Leaving the connection's `with` block ends it."""
    _until(deadline, lambda: connection.execute("BEGIN IMMEDIATE"))
    return connection


def _until(deadline: float, attempt: Callable[[], T]) -> T:
    # SQLite's own busy handler backs off to 100 ms, which starves a writer under load, and
    # does not cover switching a new file to WAL.
    while True:
        try:
            return attempt()
        except sqlite3.OperationalError as error:
            if not _is_busy(error) or time.monotonic() >= deadline:
                raise
            time.sleep(_LOCK_POLL)


def _code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _is_busy(error: Exception) -> bool:
    return _code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


def _create_private(path: Path) -> None:
    # Closing any descriptor of a file drops the process's locks on it, so never open one that
    # SQLite may already have.
    with _creation_lock:
        if not path.exists():
            make_private_folder(path.parent)
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))


_creation_lock = threading.Lock()
_registry_lock = threading.Lock()
_files: weakref.WeakSet[SqliteDatabase] = weakref.WeakSet()


@contextlib.contextmanager
def _all_closed() -> Iterator[None]:
    # A child inherits SQLite's record of its file locks but not the locks, and would go on to
    # lose writes. So nothing is open during a fork, and both sides reconnect.
    with _registry_lock, contextlib.ExitStack() as held:
        for database in list(_files):
            for handle in database._handles():
                held.enter_context(handle.lock)
                handle.close()
        yield


fork.guards.append(_all_closed)
