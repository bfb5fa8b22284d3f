"""Mem0, hosted or your own."""

from turnkeep.providers.mem0.provider import Mem0

__all__ = ["Mem0"]
