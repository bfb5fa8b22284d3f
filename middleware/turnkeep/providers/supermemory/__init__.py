"""Supermemory's v5 API, in the cloud or self-hosted."""

from turnkeep.providers.supermemory.provider import Supermemory

__all__ = ["Supermemory"]
