"""Places to keep memories. Each is imported on first use."""

from typing import TYPE_CHECKING, Any

from turnkeep import lazy
from turnkeep.contract import Call, Exchange, Item, Provider, ProviderTool, Query
from turnkeep.errors import UsageError
from turnkeep.scope import Scope

if TYPE_CHECKING:
    from turnkeep.providers.arcana import Arcana
    from turnkeep.providers.file_memory import FileMemory
    from turnkeep.providers.hindsight import Hindsight
    from turnkeep.providers.local import Local
    from turnkeep.providers.mem0 import Mem0
    from turnkeep.providers.postgres import Postgres
    from turnkeep.providers.supermemory import Supermemory
    from turnkeep.providers.upstash import Upstash

__all__ = [
    "Arcana",
    "Call",
    "Exchange",
    "FileMemory",
    "Hindsight",
    "Item",
    "Local",
    "Mem0",
    "Postgres",
    "Provider",
    "ProviderTool",
    "Query",
    "Scope",
    "Supermemory",
    "Upstash",
]

ENTRY_POINT_GROUP = "turnkeep.providers"

_CLASSES = {
    "arcana": "Arcana",
    "file_memory": "FileMemory",
    "hindsight": "Hindsight",
    "local": "Local",
    "mem0": "Mem0",
    "postgres": "Postgres",
    "supermemory": "Supermemory",
    "upstash": "Upstash",
}
_ALIASES = {"file": "file_memory", "filememory": "file_memory"}


def named(name: str) -> Provider:
    """Build a provider, ours or a plugin's, from its name and the environment."""
    module = _ALIASES.get(name, name)
    make = __getattr__(_CLASSES[module]) if module in _CLASSES else _plugin(name)
    return make()  # type: ignore[no-any-return]


def _plugin(name: str) -> Any:
    from importlib.metadata import entry_points

    plugins = {point.name.lower(): point for point in entry_points(group=ENTRY_POINT_GROUP)}
    if name not in plugins:
        known = ", ".join(sorted([*_CLASSES, *plugins]))
        raise UsageError(
            f"No provider is named {name!r}. Set TURNKEEP_PROVIDER to one of: {known}."
        )
    return plugins[name].load()


__getattr__ = lazy.attributes(__name__, {name: f".{module}" for module, name in _CLASSES.items()})
