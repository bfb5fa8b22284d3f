"""Hindsight's settings."""

from typing import Literal

from pydantic import SecretStr, field_validator
from pydantic_settings import SettingsConfigDict

from turnkeep.settings import NonBlank, Options
from turnkeep.text import byte_length

CLOUD_HOST = "api.hindsight.vectorize.io"
MAX_BANK_BYTES = 192

Budget = Literal["low", "mid", "high"]


class HindsightOptions(Options):
    model_config = SettingsConfigDict(env_prefix="HINDSIGHT_")

    api_url: NonBlank = f"https://{CLOUD_HOST}"
    api_key: SecretStr = SecretStr("")
    bank_id: str = "default"
    budget: Budget = "mid"
    context: NonBlank = "turnkeep"

    @field_validator("bank_id")
    @classmethod
    def _addressable(cls, bank_id: str) -> str:
        if not bank_id.strip() or not bank_id.isprintable():
            raise ValueError("it must be printable and not blank")
        if "/" in bank_id or bank_id.startswith("_") or bank_id in (".", ".."):
            raise ValueError("it cannot hold '/', start with '_', or be '.' or '..'")
        if byte_length(bank_id) > MAX_BANK_BYTES:
            raise ValueError(f"it must be at most {MAX_BANK_BYTES} bytes")
        return bank_id
