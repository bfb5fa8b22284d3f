"""Telling an empty store from a folder that never had one."""

from pathlib import Path

from turnkeep.contract import Provider
from turnkeep.memory import Memory
from turnkeep.providers.file_memory import DiskBackend, FileMemory
from turnkeep.providers.local import Local


def missing_data(memory: Memory) -> Path | None:
    """Where this Memory's data would be, if it is all kept on disk and there is none."""
    paths = [path_of(slot.provider) for slot in memory.slots.values()]
    if memory.settings.database_url or (memory.data_dir / "queue.db").exists():
        return None
    return None if any(path is None or path.exists() for path in paths) else paths[0]


def path_of(provider: Provider) -> Path | None:
    if isinstance(provider, FileMemory) and isinstance(provider.backend, DiskBackend):
        return provider.backend.folder
    return provider.path if isinstance(provider, Local) else None
