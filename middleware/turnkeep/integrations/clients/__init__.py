"""`Memory.wrap`: OpenAI and Anthropic clients whose model calls are turns."""

from turnkeep.integrations.clients.wrapped import wrap

__all__ = ["wrap"]
