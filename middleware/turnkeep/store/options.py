"""The options that both stores take."""

import time
from datetime import timedelta
from importlib.util import find_spec
from typing import Annotated, Literal, TypedDict

from pydantic import BeforeValidator, Field, SecretStr
from pydantic_settings import SettingsConfigDict

from turnkeep.errors import UsageError, install_hint
from turnkeep.http import Service
from turnkeep.profile import LlmExtractor
from turnkeep.settings import NonBlank, Options

Ranking = Literal["keyword", "semantic", "hybrid"]

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


class StoreArguments(TypedDict, total=False):
    ranking: Ranking | None
    embedding_model: str | None
    embedding_url: str | None
    embedding_api_key: str | None
    embedding_timeout: float | None
    min_similarity: float | None
    extractor: LlmExtractor | None
    max_age_days: float | None
    max_exchanges: int | None
    index_cache_mb: float | None


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


class StoreOptions(Options):
    model_config = SettingsConfigDict(env_prefix="TURNKEEP_")

    ranking: Annotated[Ranking | None, BeforeValidator(_lower)] = None
    embedding_model: NonBlank | None = None
    embedding_url: NonBlank | None = None
    embedding_api_key: SecretStr | None = None
    embedding_timeout: float = Field(default=1.0, gt=0, le=3600)
    min_similarity: float | None = Field(default=None, ge=-1, le=1)
    max_age_days: float | None = Field(default=None, gt=0, le=1_000_000)
    max_exchanges: int | None = Field(default=None, gt=0, lt=2**62)
    index_cache_mb: float = Field(default=256, gt=0, allow_inf_nan=False)

    def oldest_kept(self) -> float | None:
        """The timestamp before which nothing is retained."""
        return self.max_age_days and time.time() - timedelta(self.max_age_days).total_seconds()

    def ranking_in_force(self) -> Ranking:
        """Hybrid wherever there is a way to embed. Asking for vectors without one is an error."""
        if self.ranking == "keyword":
            return "keyword"
        if self.embedding_url or find_spec("fastembed"):
            return self.ranking or "hybrid"
        if self.ranking or self.embedding_model:
            raise UsageError(f"{install_hint('fastembed', 'local')} Or set TURNKEEP_EMBEDDING_URL.")
        return "keyword"

    def embedding_service(self) -> Service | None:
        if not self.embedding_url:
            return None
        if not self.embedding_model:
            raise UsageError("Set embedding_model (or TURNKEEP_EMBEDDING_MODEL) for the endpoint.")
        key = self.embedding_api_key
        return Service(
            "The embedding endpoint",
            self.embedding_url,
            url_variable=self.variable("embedding_url"),
            key_variable=self.variable("embedding_api_key"),
            headers={"Authorization": f"Bearer {key.get_secret_value()}"} if key else None,
        )
