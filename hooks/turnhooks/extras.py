"""Optional dependencies."""

import importlib
from types import ModuleType

from turnhooks.errors import UsageError


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise UsageError(install_hint(module, extra)) from error


def install_hint(module: str, extra: str) -> str:
    return (
        f"{module} is not installed. It comes with the turnkeep[{extra}] extra: "
        f'run pip install ".[{extra}]" in a clone of Turnkeep.'
    )
