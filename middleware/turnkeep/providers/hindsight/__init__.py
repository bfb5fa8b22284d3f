"""Hindsight, hosted or your own."""

from turnkeep.providers.hindsight.provider import Hindsight

__all__ = ["Hindsight"]
