"""The settings in force, in a form that is safe to show."""

import re

from pydantic import SecretStr

from turnkeep.memory import Memory
from turnkeep.redaction import redact
from turnkeep.settings import Options

MASK = "********"

_URL_SECRETS = re.compile(r"(?<=://)[^/]*(?=@)|(?<=\?).+")


def effective_settings(memory: Memory) -> dict[str, str]:
    shown = _shown(memory.settings)
    del shown["provider"]  # An argument may have overridden it, and each slot has its own.
    shown["data_dir"] = str(memory.data_dir)
    for name, slot in memory.slots.items():
        provider = slot.provider
        own = {"provider": provider.name, "namespace": slot.namespace, "capture": slot.capture}
        for options in vars(provider).values():
            own |= _shown(options) if isinstance(options, Options) else {}
        in_force = {
            "recall": slot.recall,
            "ranking": getattr(provider, "ranking", None),
            "url": provider.url,
            "credential": provider.credential and MASK,
        }
        own |= {key: _masked(value) for key, value in in_force.items() if value is not None}
        shown |= {f"{name}.{key}": value for key, value in own.items()}
    return shown


def _shown(options: Options) -> dict[str, str]:
    return {name: _masked(value) for name, value in options if value is not None}


def _masked(value: object) -> str:
    if isinstance(value, SecretStr):
        return MASK if value.get_secret_value() else ""
    text = str(value)
    return redact(_URL_SECRETS.sub(MASK, text) if "://" in text else text)
