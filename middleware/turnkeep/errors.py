"""Memory's own errors, beside those of the hook runner.

Failure
    Unavailable
        AccessDenied    a bad key, workspace or address; queued turns wait for the fix
    Rejected
        NotFound        no such memory in this scope
        Unsupported     the provider cannot do this
    ForgetError         something that should be gone may remain
"""

from turnhooks.errors import Failure, Rejected, TurnError, Unavailable, UsageError
from turnhooks.extras import import_extra, install_hint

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
    "install_hint",
]


class AccessDenied(Unavailable):
    """The service refused our settings. The message names the variable to check."""


class NotFound(Rejected):
    """The scope holds no memory with that id."""


class Unsupported(Rejected):
    """The provider cannot do what was asked."""


class ForgetError(Failure):
    """Something that was to be erased may remain."""
