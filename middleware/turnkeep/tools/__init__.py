"""Tools that let the model use memory on purpose."""

from turnkeep.tools.toolset import Tool, Tools

__all__ = ["Tool", "Tools"]
