"""Slots: which provider keeps which memories, and for whom."""

import hashlib
import inspect
import re
import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from types import EllipsisType
from typing import Any, Literal, get_args

from turnhooks.queue import Lane
from turnkeep import providers
from turnkeep.contract import Call, CapturePolicy, Provider, RecallMode
from turnkeep.errors import UsageError
from turnkeep.identity import Caller
from turnkeep.scope import DEFAULT_SLOT, Identity, Scope, UserId, identity_of, scope_of
from turnkeep.settings import Settings

# With two underscores and a tool's name after it, this must fit the APIs' 64 characters.
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,39}")


class TurnContext(Mapping[str, Any]):
    """What a scope resolver gets: the turn's `context`, with its `user` and `session`."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self.session = caller.session
        self.user_was_read = False

    @property
    def user(self) -> Any:
        self.user_was_read = True
        return self._caller.user

    def __getitem__(self, name: str) -> Any:
        return self._caller.context[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._caller.context)

    def __len__(self) -> int:
        return len(self._caller.context)


Resolver = Callable[[TurnContext], UserId | None]


@dataclass(frozen=True)
class Slot:
    """One kind of memory.

    `scope` is the user by default. A value makes one scope that all users share, a function
    chooses one for each turn, and None switches the slot off. `capture` and `recall` default to
    the provider's.
    """

    provider: Provider | str
    scope: UserId | Resolver | EllipsisType | None = ...
    namespace: str | None = None
    description: str = ""
    _: KW_ONLY
    capture: CapturePolicy | None = None
    recall: RecallMode | Literal[False] | None = None


class NamedSlot:
    """A slot with every default settled."""

    def __init__(self, name: str, slot: Slot, settings: Settings) -> None:
        _check(name, slot)
        self.name = name
        self.description = slot.description
        self.provider = provider = _provider_from(slot.provider)
        self.namespace = join_namespaces(settings.namespace, slot.namespace or name)
        self.resolver = slot.scope if callable(slot.scope) else None
        self.by_user = slot.scope is ...
        fixed = not (self.by_user or self.resolver or slot.scope is None)
        self.shared_scope = identity_of(slot.scope, "scope") if fixed else None

        mode = settings.recall if slot.recall is None or not settings.recall else slot.recall
        self.recall = provider.default_recall if mode is True else mode
        self.capture = slot.capture or provider.default_capture
        if self.capture == "exchange" and not settings.include_assistant_reply:
            self.capture = "user"
        if not provider.can("capture") and slot.capture in ("exchange", "user"):
            raise UsageError(f'The {provider.name} provider cannot capture: use capture="saved".')
        self.captures = settings.retain and self.capture != "saved" and provider.can("capture")

        provider.attach(settings.data_dir.expanduser().absolute(), settings.plain_database_url)
        key = hashlib.sha256((provider.credential or "").encode()).hexdigest()[:12]
        self.destination = f"{provider.address}#{key}"

    def scope_value(self, context: TurnContext) -> Identity | None:
        """Runs the app's resolver, which may raise anything."""
        if self.resolver is None:
            return context.user if self.by_user else self.shared_scope
        value = self.resolver(context)
        if isinstance(value, tuple) and any(isinstance(part, tuple) for part in value):
            # `(tenant, context.user)` must also work for a user who is a tuple.
            value = tuple(one for part in value for one in id_parts(part))
        return None if value is None else identity_of(value, "scope")

    def bind(self, value: Identity) -> "Binding":
        scope = scope_of(value, self.namespace, self.shared_scope is not None)
        self.provider.check_scope(scope)
        return Binding(self, scope, Lane(self.destination, scope.key))


@dataclass(frozen=True, slots=True)
class Binding:
    """A slot locked to one scope."""

    slot: NamedSlot
    scope: Scope
    lane: Lane

    def call(self, report: Callable[[Exception], None], operation_id: str | None = None) -> Call:
        return Call(self.scope, operation_id or str(uuid.uuid4()), report)


def name_slots(
    provider: Provider | str | None, slots: Mapping[str, Slot] | None, settings: Settings
) -> dict[str, NamedSlot]:
    if slots is None:
        slots = {DEFAULT_SLOT: Slot(settings.provider if provider is None else provider)}
    elif provider is not None:
        raise UsageError("Pass provider= or slots=, not both: each slot names its own provider.")
    elif not (isinstance(slots, Mapping) and slots):
        raise UsageError('slots must map names to slots, as in {"profile": Slot(Local())}.')
    return {name: NamedSlot(name, slot, settings) for name, slot in slots.items()}


def join_namespaces(*names: str | None) -> str:
    return "/".join(name.replace("%", "%25").replace("/", "%2F") for name in names if name)


def id_parts(identity: Any) -> tuple[Any, ...]:
    return identity if isinstance(identity, tuple) else (identity,)


def _check(name: object, slot: object) -> None:
    if not (isinstance(name, str) and _NAME.fullmatch(name)) or "__" in name:
        raise UsageError(
            f"{name!r} cannot name a slot. Use a letter and then up to 39 letters, digits, "
            "hyphens or single underscores."
        )
    if not isinstance(slot, Slot):
        raise UsageError(f"Slot {name} must be a Slot, as in Slot(provider).")
    namespace = name if slot.namespace is None else slot.namespace
    if not (isinstance(namespace, str) and namespace.strip() and namespace.isprintable()):
        raise UsageError(f"The namespace of slot {name} must be printable text, and not blank.")
    if inspect.iscoroutinefunction(slot.scope):
        raise UsageError(f"The scope resolver of slot {name} must be a plain function, not async.")
    for option, value, choices in (
        ("capture", slot.capture, get_args(CapturePolicy)),
        ("recall", slot.recall, (*get_args(RecallMode), False)),
    ):
        if value is not None and value not in choices:
            raise UsageError(f"{option} of slot {name} must be one of {choices}.")


def _provider_from(provider: object) -> Provider:
    if isinstance(provider, str):
        provider = providers.named(provider.strip().lower())
    if not (
        isinstance(provider, Provider)
        and inspect.iscoroutinefunction(provider.recall)
        and getattr(provider.recall, "__func__", None) is not Provider.recall
    ):
        raise UsageError(
            "A provider must be a name, or an instance of a turnkeep.providers.Provider subclass "
            "that defines `async def recall(self, call, query)`."
        )
    return provider
