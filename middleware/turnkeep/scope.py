"""Who owns a memory: from a caller's user id to the opaque key that providers store under."""

import base64
import enum
import functools
import hashlib
from dataclasses import dataclass
from typing import Final
from uuid import UUID

from turnkeep.errors import UsageError

MAX_PARTS = 16
MAX_PART_CHARACTERS = 1024


class Anonymous(enum.Enum):
    ANONYMOUS = "anonymous"


ANONYMOUS: Final = Anonymous.ANONYMOUS
"""As `user`, turns memory off for that turn."""

UserId = str | int | UUID | tuple[str | int | UUID, ...]
Identity = str | tuple[str, ...]
"""A user id or scope value in canonical form, where `7` and `"7"` are the same."""

NOBODY: Final[Identity] = ()
"""The identity of the Hindsight drop-in when it serves one shared bank."""

DEFAULT_SLOT = "memory"


@dataclass(frozen=True, slots=True)
class Scope:
    """One owner's memories in one namespace.

    Store under `key`: 53 characters of `[A-Za-z0-9_-]`, distinct for distinct owners and safe in
    any path, filter or query. `shared` is true when the app chose one scope for all its users.
    """

    key: str
    namespace: str
    value: Identity
    shared: bool = False


@functools.lru_cache(maxsize=4096)
def scope_of(value: Identity, namespace: str = DEFAULT_SLOT, shared: bool = False) -> Scope:
    """Keys are derived as eve derives them. Stored data depends on this never changing."""
    if isinstance(value, str):
        owner = _digest("scope-scalar-v1", _sized(value))
    else:
        owner = _digest("scope-tuple-v1", len(value).to_bytes(4), *map(_sized, value))
    key = _digest(
        "eve-memory-composite-v1",
        _sized("memns1_" + _digest("namespace-v1", _sized(namespace))),
        _sized("memscope1_" + owner),
    )
    return Scope("memscope1_" + key, namespace, value, shared)


def identity_of(value: object, name: str = "user") -> Identity:
    """Check an id and put it in canonical form. `name` is what to call it in an error."""
    if not isinstance(value, tuple):
        return _part(value, name)
    if not 1 <= len(value) <= MAX_PARTS:
        raise UsageError(f"A {name} tuple needs 1 to {MAX_PARTS} parts, not {len(value)}.")
    return tuple(_part(part, name) for part in value)


def _part(value: object, name: str) -> str:
    if isinstance(value, enum.Enum) and isinstance(value, str | int):
        value = value.value
    if isinstance(value, bool) or not isinstance(value, str | int | UUID):
        hint = " For a turn without memory, pass user=turnkeep.ANONYMOUS." * (name == "user")
        raise UsageError(
            f"{name} must be a string, an integer, a UUID or a tuple of those, "
            f"not {type(value).__name__}.{hint}"
        )
    text = str(value)
    if not text.strip():
        raise UsageError(f"{name} is blank. Pass an id that says whose memory this is.")
    if len(text) > MAX_PART_CHARACTERS:
        raise UsageError(f"{name} is over {MAX_PART_CHARACTERS} characters. Pass a shorter id.")
    return text


def _sized(text: str) -> bytes:
    data = text.encode(errors="surrogatepass")
    return len(data).to_bytes(4) + data


def _digest(domain: str, *fields: bytes) -> str:
    digest = hashlib.sha256(b"".join((domain.encode(), b"\0", *fields))).digest()
    return base64.urlsafe_b64encode(digest).rstrip(b"=").decode()
