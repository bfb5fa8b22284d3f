"""The embedded store's behaviour, in a Postgres database that many hosts share."""

from pathlib import Path
from typing import Unpack

from turnhooks.database import Database
from turnkeep.errors import UsageError, import_extra
from turnkeep.settings import Settings
from turnkeep.store.options import StoreArguments
from turnkeep.store.provider import Store
from turnkeep.store.schema import POSTGRES

SCHEMA = "turnkeep_store"


class Postgres(Store):
    """`database_url` is by default that of the `Memory`, or TURNKEEP_DATABASE_URL."""

    name = "postgres"

    def __init__(self, database_url: str | None = None, **options: Unpack[StoreArguments]) -> None:
        import_extra("psycopg", "postgres")
        super().__init__(POSTGRES, **options)
        self._database_url = database_url
        self._beside_queue = False
        if database_url:
            self._database()

    @property
    def address(self) -> str:
        from psycopg.conninfo import conninfo_to_dict

        parts = conninfo_to_dict(self._url())
        # Hosts may reach the server that holds their queue by different names.
        server = "" if self._beside_queue else f"{parts.get('host', '')}:{parts.get('port', '')}"
        return f"postgres:{server}/{parts.get('dbname', '')}"

    def attach(self, data_dir: Path, database_url: str | None) -> None:
        self._database_url = self._database_url or database_url
        self._database()  # A missing or malformed URL is raised now, not in a turn.
        self._beside_queue = self._database_url == database_url

    def _url(self) -> str:
        if not self._database_url:
            if not (url := Settings.load().database_url):
                raise UsageError("The Postgres provider needs TURNKEEP_DATABASE_URL, or a URL.")
            self._database_url = url.get_secret_value()
        return self._database_url

    def _database(self) -> Database:
        from turnhooks.postgres import PostgresDatabase

        return PostgresDatabase(self._url(), SCHEMA, POSTGRES.migrations)
