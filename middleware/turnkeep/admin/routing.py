"""Deciding which scopes an imported entry goes to, so that users never mix."""

from turnkeep.admin.access import bindings_of, slots_of
from turnkeep.admin.records import Entry
from turnkeep.errors import UsageError
from turnkeep.identity import Caller, Context, User
from turnkeep.memory import Memory
from turnkeep.scope import NOBODY, Identity
from turnkeep.slots import Binding, NamedSlot


class Router:
    def __init__(
        self, memory: Memory, user: User, shared: bool, slot: str | None, context: Context | None
    ) -> None:
        self._memory = memory
        self._context = context
        self._slot = slot
        self._slots = slots_of(memory, slot)
        self._chosen = memory.identities.resolve(user, None, context) if user is not ... else None
        if shared:
            if self._chosen or not memory.identities.allows_nobody:
                raise UsageError("Only hindsight_memory() has a shared bank, and it has no user.")
            self._chosen = self._caller(NOBODY)
        self._first_owner: Identity | None = None

    def bindings(self, entry: Entry) -> list[Binding]:
        if entry.slot is None:
            # A slot that all users share takes a transcript only if it is asked for by name.
            own = [slot for slot in self._slots if slot.shared_scope is None]
            return bindings_of(own or self._slots, self._owner(entry))
        slot = self._slot_for(entry.slot)
        if self._chosen is None or entry.shared:
            return [self._as_exported(slot, entry)]
        return bindings_of([slot], self._owner(entry))

    def _slot_for(self, exported: str) -> NamedSlot:
        if self._slot is None and exported not in self._memory.slots:
            names = ", ".join(self._memory.slots)
            raise UsageError(f"this is from slot {exported!r}. Choose a slot for it from: {names}.")
        return self._memory.slot_named(self._slot or exported)

    def _as_exported(self, slot: NamedSlot, entry: Entry) -> Binding:
        if entry.shared != (slot.shared_scope is not None):
            was, now = ("shared", "private") if entry.shared else ("private", "shared")
            raise UsageError(f"this memory was {was}, and slot {slot.name} is {now}.")
        if slot.resolver and entry.owner:
            return slot.bind(entry.owner)
        if slot.shared_scope is not None:
            return slot.bind(slot.shared_scope)
        return bindings_of([slot], self._caller(entry.owner))[0]

    def _owner(self, entry: Entry) -> Caller:
        if self._chosen is None:
            return self._caller(entry.owner)
        if self._first_owner is None:
            self._first_owner = entry.owner
        if entry.owner not in (None, self._first_owner):
            raise UsageError("the file holds several users, who cannot all be imported as one.")
        return self._chosen

    def _caller(self, owner: Identity | None) -> Caller:
        identities = self._memory.identities
        if not (owner or identities.pinned or identities.allows_nobody):
            raise UsageError("this names no user. Say whose it is with --user (or user=).")
        return identities.resolve(owner or ..., None, self._context)
