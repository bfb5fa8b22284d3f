"""Upstash Redis, over REST."""

from turnkeep.providers.upstash.provider import Upstash

__all__ = ["Upstash"]
