"""What the queue and the stores need from a SQL database."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from turnhooks.errors import Unavailable


class Busy(Unavailable):
    """The database could not be had within the time allowed."""


class Rows(Protocol):
    @property
    def rowcount(self) -> int: ...
    def fetchone(self) -> Any: ...
    def fetchall(self) -> list[Any]: ...


class Connection(Protocol):
    """Statements mark their parameters with `?`."""

    def execute(self, sql: str, parameters: Sequence[Any] = ..., /) -> Rows: ...
    def executemany(self, sql: str, parameters: Iterable[Sequence[Any]], /) -> object: ...


class Database(Protocol):
    """Blocking and thread-safe. It connects on first use, and its faults are `Unavailable`.

    `wait` is how many seconds to wait for a lock or a connection before raising `Busy`.
    """

    def read(self, wait: float = ...) -> AbstractContextManager[Connection]:
        """A connection on which each statement sees the latest commit."""

    def write(self, wait: float = ...) -> AbstractContextManager[Connection]:
        """A transaction, committed unless the block raises."""

    def exists(self) -> bool:
        """False if it is known to hold nothing, so that reading need not create it."""

    def scrub(self) -> None:
        """Remove deleted rows from the database's files."""

    def close(self) -> None: ...
