"""Documents as strings in Redis, reached by its own protocol or by Upstash's REST API."""

from abc import abstractmethod
from collections.abc import Collection
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from pydantic import SecretStr
from pydantic_settings import SettingsConfigDict

from turnhooks.process import PerProcess
from turnkeep.errors import AccessDenied, Rejected, Unavailable, UsageError, import_extra
from turnkeep.providers.file_memory.backend import Backend
from turnkeep.settings import Options

if TYPE_CHECKING:
    from redis.asyncio import Redis

_PREFIX = "turnkeep:file:"
_TIMEOUT = 30.0
_MAX_CONNECTIONS = 20
# Finding the new content counts as success, so the script is safe to send again.
_SWAP = """
local current = redis.call('GET', KEYS[1]) or ''
if current == ARGV[2] then return 1 end
if current ~= ARGV[1] then return 0 end
if ARGV[2] == '' then redis.call('DEL', KEYS[1]) else redis.call('SET', KEYS[1], ARGV[2]) end
return 1
"""


class _Commands(Backend):
    @abstractmethod
    async def _command(self, *command: str | int) -> Any:
        """Run one command. Strings go and come back as text."""

    def location(self, key: str) -> str:
        return f"{self.url} {_PREFIX}{key}"

    async def read(self, key: str) -> bytes:
        content = await self._command("GET", _PREFIX + key)
        if not isinstance(content, str | None):
            raise Unavailable(f"{self.url} answered in a shape we do not know.")
        return (content or "").encode()

    async def swap(self, key: str, old: bytes, new: bytes) -> bool:
        swapped = await self._command("EVAL", _SWAP, 1, _PREFIX + key, old.decode(), new.decode())
        return bool(swapped == 1)

    async def delete(self, key: str) -> None:
        await self._command("DEL", _PREFIX + key)

    async def keys(self) -> Collection[str]:
        keys: set[str] = set()
        cursor = 0
        while True:
            cursor, page = await self._command("SCAN", cursor, "MATCH", f"{_PREFIX}*", "COUNT", 500)
            keys.update(key.removeprefix(_PREFIX) for key in page)
            if not int(cursor):
                return keys


class UpstashBackend(_Commands):
    """Defaults come from `UPSTASH_REDIS_REST_URL` and `UPSTASH_REDIS_REST_TOKEN`."""

    def __init__(self, *, url: str | None = None, token: str | None = None) -> None:
        from turnkeep.providers.upstash.rest import UpstashRest  # Spares the others httpx.

        self._rest = UpstashRest(url=url, token=token)
        self.url, self.credential = self._rest.url, self._rest.token

    async def _command(self, *command: str | int) -> Any:
        return await self._rest.command(*command, repeatable=True)

    async def close(self) -> None:
        await self._rest.close()


class _RedisOptions(Options):
    model_config = SettingsConfigDict(env_prefix="TURNKEEP_REDIS_")

    url: SecretStr


class RedisBackend(_Commands):
    """`url` defaults to `TURNKEEP_REDIS_URL`. Needs the `redis` extra."""

    def __init__(self, url: str | None = None) -> None:
        import_extra("redis", "redis")
        from redis.asyncio.connection import parse_url

        self._secret_url = _RedisOptions.load(url=url).url.get_secret_value().strip()
        try:
            settings = parse_url(self._secret_url)
        except ValueError:
            raise UsageError(
                "Check url (or TURNKEEP_REDIS_URL): it must start redis://, rediss:// or unix://."
            ) from None
        parts = urlsplit(self._secret_url)
        place = settings.get("path") or parts.netloc.rpartition("@")[2]
        self.url = f"{parts.scheme}://{place}/{settings.get('db', 0)}"
        self.credential = settings.get("password")
        self._client = PerProcess(self._connect)

    def _connect(self) -> "Redis":
        from redis.asyncio import BlockingConnectionPool, Redis
        from redis.asyncio.retry import Retry
        from redis.backoff import NoBackoff

        pool = BlockingConnectionPool.from_url(
            self._secret_url,
            decode_responses=True,
            max_connections=_MAX_CONNECTIONS,
            socket_timeout=_TIMEOUT,
            socket_connect_timeout=_TIMEOUT,
            # Once, for a connection that the server has closed. The queue does the waiting.
            retry=Retry(NoBackoff(), 1),
        )
        return Redis.from_pool(pool)

    async def _command(self, *command: str | int) -> Any:
        from redis import exceptions as errors

        # Redis quotes a command's arguments in its errors, so only their class is passed on.
        try:
            return await self._client.get().execute_command(*command)  # type: ignore[no-untyped-call]
        except (errors.AuthenticationError, errors.NoPermissionError):
            raise AccessDenied(
                "Redis refused us. Check the user and password in TURNKEEP_REDIS_URL."
            ) from None
        except (errors.RedisError, OSError, UnicodeDecodeError) as error:
            passing = isinstance(error, errors.ReadOnlyError | errors.OutOfMemoryError)
            if isinstance(error, errors.ResponseError | UnicodeDecodeError) and not passing:
                raise Rejected(f"Redis could not run {command[0]} on a document.") from None
            raise Unavailable(
                f"Redis at {self.url} is unavailable ({type(error).__name__}). "
                "Check that it is running, and TURNKEEP_REDIS_URL."
            ) from None

    async def close(self) -> None:
        if client := self._client.pop():
            await client.aclose()
