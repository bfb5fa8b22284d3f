"""One small document of notes for each user, which the model keeps and people can edit."""

from turnkeep.providers.file_memory.backend import Backend, MemoryBackend
from turnkeep.providers.file_memory.disk import DiskBackend
from turnkeep.providers.file_memory.provider import FileMemory
from turnkeep.providers.file_memory.remote import RedisBackend, UpstashBackend

__all__ = [
    "Backend",
    "DiskBackend",
    "FileMemory",
    "MemoryBackend",
    "RedisBackend",
    "UpstashBackend",
]
