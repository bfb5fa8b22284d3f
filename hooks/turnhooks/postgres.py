"""A Postgres schema that is versioned, and safe for many hosts to set up at once.

Needs psycopg, so import this module only when Postgres is wanted.
"""

import contextlib
import functools
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from turnhooks.database import Busy
from turnhooks.errors import Unavailable, UsageError
from turnhooks.process import PerProcess

DEFAULT_WAIT = 10.0
MAX_CONNECTIONS = 8
_SETUP_LOCK = 0x7475726E
# A host that vanishes must not hold a thread for TCP's default hours.
_CONNECTION_DEFAULTS = {
    "application_name": "turnkeep",
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 15_000,
}


class PostgresConnection:
    """A psycopg connection that takes `?` for parameters."""

    def __init__(self, raw: psycopg.Connection[Any]) -> None:
        self.raw = raw

    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> psycopg.Cursor[Any]:
        return self.raw.execute(_psycopg_style(sql), parameters)

    def executemany(self, sql: str, parameters: Iterable[Sequence[Any]], /) -> None:
        match rows := list(parameters):
            case [only]:  # A pipeline would cost more than it saves.
                self.execute(sql, only)
            case [_, *_]:
                self.raw.cursor().executemany(_psycopg_style(sql), rows)


class _Pool:
    # psycopg_pool connects in threads of its own, which turns every cause into a timeout.
    def __init__(self) -> None:
        self.idle: list[psycopg.Connection[Any]] = []
        self.permits = threading.Semaphore(MAX_CONNECTIONS)

    def close_idle(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self.idle.pop().close()


class PostgresDatabase:
    """A `Database` in one schema. Its format version is how many migrations have run."""

    def __init__(self, url: str, schema: str, migrations: Sequence[Sequence[str]]) -> None:
        try:
            self._settings: dict[str, Any] = _CONNECTION_DEFAULTS | conninfo_to_dict(url)
        except psycopg.ProgrammingError:
            raise UsageError(
                "Check database_url (or TURNKEEP_DATABASE_URL): it must look like "
                "postgresql://user:password@host/database."
            ) from None
        self._schema = schema
        self._migrations = migrations
        self._pool = PerProcess(_Pool)

    @contextlib.contextmanager
    def read(self, wait: float = DEFAULT_WAIT) -> Iterator[PostgresConnection]:
        pool = self._pool.get()
        if not pool.permits.acquire(timeout=wait):
            raise Busy("All connections to Postgres are in use.")
        try:
            with self._borrowed(pool) as raw:
                yield PostgresConnection(raw)
        except (psycopg.IntegrityError, psycopg.DataError):
            raise
        except psycopg.Error as error:
            # Only the first line: the detail below it may quote a row.
            reason = str(error).strip().partition("\n")[0]
            raise Unavailable(
                f"Postgres failed ({reason}). Check TURNKEEP_DATABASE_URL."
            ) from error
        finally:
            pool.permits.release()

    @contextlib.contextmanager
    def write(self, wait: float = DEFAULT_WAIT) -> Iterator[PostgresConnection]:
        with self.read(wait) as connection, connection.raw.transaction():
            yield connection

    def exists(self) -> bool:
        return True

    def scrub(self) -> None:
        """Left to the server's vacuum: rewriting a table would lock out every host."""

    def close(self) -> None:
        self._pool.get().close_idle()

    @contextlib.contextmanager
    def _borrowed(self, pool: _Pool) -> Iterator[psycopg.Connection[Any]]:
        raw = self._idle_connection(pool) or self._connect()
        try:
            yield raw
        finally:
            if raw.info.transaction_status == psycopg.pq.TransactionStatus.IDLE:
                pool.idle.append(raw)
            else:
                raw.close()

    def _idle_connection(self, pool: _Pool) -> psycopg.Connection[Any] | None:
        with contextlib.suppress(IndexError):
            while True:
                raw = pool.idle.pop()
                try:
                    # A server that has restarted has said goodbye, and then hung up.
                    raw.pgconn.consume_input()
                    raw.pgconn.consume_input()
                except psycopg.OperationalError:
                    raw.close()
                else:
                    return raw
        return None

    def _connect(self) -> psycopg.Connection[Any]:
        raw = psycopg.connect(autocommit=True, **self._settings)
        try:
            raw.execute(
                """SELECT set_config('search_path', concat_ws(', ', %s::text,
                    nullif(current_setting('search_path'), '')), false),
                set_config('default_transaction_isolation', 'read committed', false),
                set_config('idle_in_transaction_session_timeout', '10s', false)""",
                (self._schema,),
            )
            if self._version(raw) < len(self._migrations):
                self._migrate(raw)
        except BaseException:
            raw.close()
            raise
        return raw

    def _version(self, raw: psycopg.Connection[Any]) -> int:
        tables = raw.execute(
            "SELECT 1 FROM pg_tables WHERE schemaname = %s AND tablename = 'format'",
            (self._schema,),
        ).fetchall()
        rows = tables and raw.execute(f"SELECT version FROM {self._schema}.format").fetchall()
        version = int(rows[0][0]) if rows else 0
        if version > len(self._migrations):
            raise Unavailable(
                f"The Postgres schema {self._schema} has format version {version}, and this "
                f"release reads up to {len(self._migrations)}. Upgrade turnkeep."
            )
        return version

    def _migrate(self, raw: psycopg.Connection[Any]) -> None:
        # Locked before the transaction begins, so that it sees what the last holder created.
        raw.execute("SELECT pg_advisory_lock(%s)", (_SETUP_LOCK,))
        with raw.transaction():
            version = self._version(raw)
            if not version:
                if not raw.execute("SELECT to_regnamespace(%s)", (self._schema,)).fetchall()[0][0]:
                    raw.execute(f"CREATE SCHEMA {self._schema}")
                raw.execute(f"CREATE TABLE {self._schema}.format AS SELECT 0 AS version")
            for migration in self._migrations[version:]:
                for statement in migration:
                    raw.execute(statement)
            raw.execute(f"UPDATE {self._schema}.format SET version = {len(self._migrations)}")
        raw.execute("SELECT pg_advisory_unlock(%s)", (_SETUP_LOCK,))


@functools.lru_cache(maxsize=512)
def _psycopg_style(sql: str) -> str:
    return sql.replace("%", "%%").replace("?", "%s")
