"""Kybernesis Arcana."""

from turnkeep.providers.arcana.provider import Arcana

__all__ = ["Arcana"]
