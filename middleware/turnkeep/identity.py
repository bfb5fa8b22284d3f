"""Working out whose turn it is, from the caller alone."""

import contextlib
import enum
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import EllipsisType
from typing import Any
from uuid import UUID

from turnkeep.errors import UsageError
from turnkeep.scope import ANONYMOUS, NOBODY, Anonymous, Identity, UserId, identity_of
from turnkeep.text import storable

User = UserId | Anonymous | EllipsisType
"""What `user=` takes. `...` stands for leaving it out, since None is an error."""
Session = str | int | UUID
Context = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Caller:
    """Who a call is for. `user` is None if they are anonymous."""

    user: Identity | None
    session: str | None = None
    context: Context = field(default_factory=dict)


@dataclass(slots=True)
class _Ambient:
    caller: Caller
    outer: "_Ambient | None"
    revoked: bool = False


class _Serving(enum.Enum):
    SHARED = "one shared bank"
    PER_USER = "a bank for each user"


class Identities:
    """One instance's rules on who may call it."""

    def __init__(self, pinned: UserId | EllipsisType) -> None:
        self.pinned = None if pinned is ... else identity_of(pinned)
        self.allows_nobody = False
        self._serving: dict[None, _Serving] = {}
        self._ambient: ContextVar[_Ambient | None] = ContextVar("turnkeep.caller", default=None)

    @property
    def has_ambient(self) -> bool:
        return self._ambient_caller() is not None

    def resolve(
        self, user: User, session: Session | None = None, context: Context | None = None
    ) -> Caller:
        ambient = self._ambient_caller()
        identity = ambient.user if ambient and user is ... else self._identify(user)
        if not (ambient and ambient.user == identity):
            ambient = Caller(identity)
        if context is not None and not isinstance(context, Mapping):
            raise UsageError(f"context must be a mapping, not {type(context).__name__}.")
        return Caller(
            identity,
            ambient.session if session is None else _session_id(session),
            ambient.context if context is None else dict(context),
        )

    @contextlib.contextmanager
    def acting_for(self, caller: Caller) -> Iterator[None]:
        entry = _Ambient(caller, self._ambient.get())
        token = self._ambient.set(entry)
        try:
            yield
        finally:
            # Generators can leave their blocks out of order, or in another context.
            entry.revoked = self._ambient.get() is not entry
            with contextlib.suppress(ValueError):
                if not entry.revoked:
                    self._ambient.reset(token)

    def _ambient_caller(self) -> Caller | None:
        entry = self._ambient.get()
        while entry and entry.revoked:
            entry = entry.outer
        return entry.caller if entry else None

    def _identify(self, user: User) -> Identity | None:
        if user is ANONYMOUS:
            return None
        if self.pinned is not None:
            if user is not ... and identity_of(user) != self.pinned:
                raise UsageError(
                    "This Memory is pinned to another user. "
                    "To serve several, build it without user=."
                )
            return self.pinned
        if user is ... and not self.allows_nobody:
            raise UsageError(
                "No user was given. Pass user=, use `with memory.for_user(...)`, or pin one with "
                "Memory(user=...). For a turn without memory, pass user=turnkeep.ANONYMOUS."
            )
        identity = NOBODY if user is ... else identity_of(user)
        wanted = _Serving.SHARED if identity == NOBODY else _Serving.PER_USER
        if (serving := self._serving.setdefault(None, wanted)) is not wanted:
            raise UsageError(
                f"This instance already serves {serving.value}. "
                "Pass user= on every call or on none, or build a second instance."
            )
        return identity


def _session_id(session: object) -> str:
    if isinstance(session, tuple):
        raise UsageError("session must be a string, an integer or a UUID, not tuple.")
    return storable(str(identity_of(session, "session")))
