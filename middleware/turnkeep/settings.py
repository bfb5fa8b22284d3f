"""Options from arguments and the environment."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SecretStr, StringConstraints, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from turnkeep.contract import RecallMode
from turnkeep.errors import UsageError

NonBlank = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Options(BaseSettings):
    """A group of settings. An argument beats a variable; an empty variable is unset."""

    model_config = SettingsConfigDict(env_ignore_empty=True, extra="ignore")

    @classmethod
    def load(cls, **arguments: Any) -> Self:
        """Read the settings. An argument of None counts as not given."""
        try:
            return cls(**{name: value for name, value in arguments.items() if value is not None})
        except ValidationError as error:
            problems: dict[str, list[str]] = {}
            for problem in error.errors():
                name = str(problem["loc"][0]) if problem["loc"] else "settings"
                problems.setdefault(name, []).append(problem["msg"])
            # pydantic's own message quotes the value, which may be a secret.
            raise UsageError(
                " ".join(
                    f"Check {name} (or {cls.variable(name)}): {', or '.join(messages)}."
                    for name, messages in problems.items()
                )
            ) from None

    @classmethod
    def variable(cls, name: str) -> str:
        return f"{cls.model_config.get('env_prefix', '')}{name}".upper()


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


class Settings(Options):
    """The plain options of `Memory`."""

    model_config = SettingsConfigDict(env_prefix="TURNKEEP_")

    provider: Annotated[NonBlank, BeforeValidator(_lower)] = "local"
    data_dir: Path = Path(".turnkeep")
    database_url: SecretStr | None = None
    namespace: NonBlank | None = None
    recall: Annotated[RecallMode | bool, BeforeValidator(_lower)] = True
    retain: bool = True
    recall_query: NonBlank = "user preferences, identity, and working context"
    max_tokens: int = Field(default=1024, gt=0)
    recall_timeout: float = Field(default=2.0, gt=0, le=3600)
    role: Annotated[Literal["user", "system"], BeforeValidator(_lower)] = "user"
    include_assistant_reply: bool = True

    @property
    def plain_database_url(self) -> str | None:
        return self.database_url.get_secret_value() if self.database_url else None
