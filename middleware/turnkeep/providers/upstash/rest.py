"""Redis commands over Upstash's REST API."""

from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import SecretStr, TypeAdapter, ValidationError
from pydantic_settings import SettingsConfigDict

from turnkeep.errors import AccessDenied, Failure, Rejected, Unavailable
from turnkeep.http import Service
from turnkeep.settings import NonBlank, Options

T = TypeVar("T")
Command = Sequence[str | int | float]

_SYNC_TOKEN = "Upstash-Sync-Token"
_TOKEN_VARIABLE = "UPSTASH_REDIS_REST_TOKEN"


class _Connection(Options):
    model_config = SettingsConfigDict(env_prefix="UPSTASH_REDIS_REST_")

    url: NonBlank
    token: SecretStr


class UpstashRest:
    """One database. Replies are Redis's own: strings, integers, lists and None."""

    def __init__(self, *, url: str | None = None, token: str | None = None) -> None:
        settings = _Connection.load(url=url, token=token)
        self.token = settings.token.get_secret_value().strip()
        self._service = Service(
            "Upstash",
            settings.url,
            url_variable="UPSTASH_REDIS_REST_URL",
            key_variable=_TOKEN_VARIABLE,
            headers={"Authorization": f"Bearer {self.token}"},
        )
        self.url = self._service.url
        self._sync: dict[str, str] = {}

    async def command(self, *command: str | int | float, repeatable: bool = False) -> Any:
        return self._result(await self._post("/", command, repeatable))

    async def pipeline(
        self, *commands: Command, atomic: bool = False, repeatable: bool = False
    ) -> list[Any]:
        """Run commands in order in one request. If one fails this raises, but the rest have run."""
        answers = await self._post("/multi-exec" if atomic else "/pipeline", commands, repeatable)
        if not isinstance(answers, list) or len(answers) != len(commands):
            raise self._failure(answers)
        return [self._result(answer) for answer in answers]

    def parse(self, shape: TypeAdapter[T], result: object) -> T:
        try:
            return shape.validate_python(result)
        except ValidationError:
            raise self._service.unknown_shape() from None

    async def close(self) -> None:
        await self._service.close()

    async def _post(self, path: str, body: object, repeatable: bool) -> Any:
        reply = await self._service.request(
            "POST", path, json=body, headers=self._sync, accept=[400], repeatable=repeatable
        )
        # Echoing the token makes a replica wait until it has our own writes.
        if (token := reply.headers.get(_SYNC_TOKEN)) and token.isascii():
            self._sync = {_SYNC_TOKEN: token}
        return reply.json()

    def _result(self, answer: Any) -> Any:
        if isinstance(answer, dict) and "result" in answer and not answer.get("error"):
            return answer["result"]
        raise self._failure(answer)

    def _failure(self, answer: Any) -> Failure:
        error = answer.get("error") if isinstance(answer, dict) else None
        if not isinstance(error, str):
            return self._service.unknown_shape()
        # Redis quotes a command's arguments in its errors, so only their start is looked at.
        if error.startswith(("NOPERM", "NOAUTH", "WRONGPASS")):
            return AccessDenied(
                f"Upstash refused the command. Check that {_TOKEN_VARIABLE} may write."
            )
        if error.startswith(("ERR max request size", "ERR max single record", "ERR max key size")):
            return Rejected("Upstash refused the command as too large.")
        if error.startswith(("ERR max", "ERR DB capacity", "OOM")):
            return Unavailable("The Upstash database is at a limit of its plan.")
        if error.startswith(("BUSY", "LOADING", "READONLY", "TRYAGAIN")):
            return Unavailable("The Upstash database is busy.")
        return Rejected("Upstash refused a command.")
