"""Memory's own errors, beside those of the hook runner.

Failure
    Unavailable
        AccessDenied    a bad key, workspace or address; queued turns wait for the fix
    Rejected
        NotFound        no such memory in this scope
        Unsupported     the provider cannot do this
    ForgetError         something that should be gone may remain
"""

import importlib
from types import ModuleType

from turnhooks.errors import Failure, Rejected, TurnError, Unavailable, UsageError

__all__ = [
    "AccessDenied",
    "Failure",
    "ForgetError",
    "NotFound",
    "Rejected",
    "TurnError",
    "Unavailable",
    "Unsupported",
    "UsageError",
    "import_extra",
]


class AccessDenied(Unavailable):
    """The service refused our settings. The message names the variable to check."""


class NotFound(Rejected):
    """The scope holds no memory with that id."""


class Unsupported(Rejected):
    """The provider cannot do what was asked."""


class ForgetError(Failure):
    """Something that was to be erased may remain."""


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
