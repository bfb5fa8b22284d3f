"""`Memory`: the public face, which hands each job to the module named for it."""

import functools
import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from datetime import datetime
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast

from turnhooks import loop
from turnhooks.reporting import OnError, Origin
from turnhooks.runner import BaseRunner
from turnhooks.steps import Steps, awaitable, blocking, result_of
from turnkeep import forgetting
from turnkeep.bounded import Bounded
from turnkeep.capture import captures_for
from turnkeep.compaction import Compaction
from turnkeep.contract import Provider, RecallMode
from turnkeep.errors import UsageError
from turnkeep.handler import Handler
from turnkeep.identity import Caller, Context, Identities, Session, User
from turnkeep.notes import save_note
from turnkeep.occasion import Occasion
from turnkeep.open_turns import withhold_open_turn
from turnkeep.recall import Recall, Recaller
from turnkeep.scope import Anonymous, UserId, scope_of
from turnkeep.settings import Settings
from turnkeep.slots import Binding, NamedSlot, Slot, TurnContext, join_namespaces, name_slots
from turnkeep.tool_loops import ToolLoops
from turnkeep.turn import Turn

if TYPE_CHECKING:
    from turnkeep.tools import Tools

Function = TypeVar("Function", bound=Callable[..., Any])
Client = TypeVar("Client")

_REMEMBERED_FINGERPRINTS = 20_000


class Memory(BaseRunner):
    """Long-term memory around the turns of a chat loop. One instance serves all users.

    An option that is left out comes from its `TURNKEEP_*` variable, or else its default.
    """

    def __init__(
        self,
        provider: Provider | str | None = None,
        *,
        slots: Mapping[str, Slot] | None = None,
        data_dir: str | os.PathLike[str] | None = None,
        database_url: str | None = None,
        namespace: str | None = None,
        user: UserId | EllipsisType = ...,
        recall: RecallMode | bool | None = None,
        retain: bool | None = None,
        recall_query: str | None = None,
        max_tokens: int | None = None,
        recall_timeout: float | None = None,
        role: Literal["user", "system"] | None = None,
        include_assistant_reply: bool | None = None,
        on_error: OnError | None = None,
    ) -> None:
        self.settings = settings = Settings.load(
            data_dir=data_dir,
            database_url=database_url,
            namespace=namespace,
            recall=recall,
            retain=retain,
            recall_query=recall_query,
            max_tokens=max_tokens,
            recall_timeout=recall_timeout,
            role=role,
            include_assistant_reply=include_assistant_reply,
        )
        self.identities = Identities(user)
        self.slots = name_slots(provider, slots, settings)
        super().__init__(settings.data_dir, on_error, settings.plain_database_url)
        self.queue.consumers.update(captures_for(self.slots.values(), self.report))
        self.recaller = Recaller(self.slots.values(), settings, self.queue, self.report)
        self.tool_loops = ToolLoops()
        self.sessions: Bounded[int, None] = Bounded(_REMEMBERED_FINGERPRINTS)
        self.heard: Bounded[int, datetime] = Bounded(_REMEMBERED_FINGERPRINTS)
        self._hook_namespace = join_namespaces(settings.namespace, "hooks")

    def turn(
        self,
        messages: Any,
        *,
        user: User = ...,
        session: Session | None = None,
        at: datetime | None = None,
        context: Context | None = None,
        system: Any = ...,
    ) -> Turn:
        """One turn, for `with` or `async with`. `messages` is a chat list or one string.

        Pass `system` if the API has a separate field for it, and then send `turn.system`.
        """
        return Turn(self, messages, self.identities.resolve(user, session, context), at, system)

    def handler(self, function: Function) -> Function:
        """Make each call of a function a turn. Its `user` argument says whose."""
        return cast(Function, Handler.of(self, function))

    def wrap(
        self, client: Client, *, user: User | Callable[[], UserId | Anonymous] = ...
    ) -> Client:
        """An OpenAI or Anthropic client whose calls are turns. The original is unchanged."""
        from turnkeep.integrations.clients import wrap

        return wrap(self, client, user)

    def for_user(
        self,
        user: UserId | Anonymous,
        *,
        session: Session | None = None,
        context: Context | None = None,
    ) -> AbstractContextManager[None]:
        """Say whose turns these are, in this thread or task, for the length of a `with` block."""
        return self.identities.acting_for(self.identities.resolve(user, session, context))

    def compaction(
        self,
        messages: Any,
        *,
        user: User = ...,
        session: Session | None = None,
        at: datetime | None = None,
        context: Context | None = None,
    ) -> Compaction:
        """Bracket the app's own summarising of a history, with `with` or `async with`."""
        return Compaction(self, messages, self.identities.resolve(user, session, context), at)

    def tools(
        self, *, user: User = ..., session: Session | None = None, context: Context | None = None
    ) -> "Tools":
        """A user's memory tools, for use where there is no turn to hand."""
        from turnkeep.tools import Tools

        caller = self.identities.resolve(user, session, context)
        return Tools(self, self.bind(caller), caller)

    def _recall(
        self,
        query: str | None = None,
        *,
        user: User = ...,
        at: datetime | None = None,
        context: Context | None = None,
    ) -> Steps[Recall]:
        """What a turn opening with that message would get. With no query, the profile alone."""
        if not isinstance(query, str | None):
            raise UsageError(f"query must be a string, not {type(query).__name__}.")
        caller = self.identities.resolve(user, None, context)
        return Occasion(self, query or "", caller, at).recall_now()

    def _retain(
        self,
        messages: Any,
        *,
        user: User = ...,
        session: Session | None = None,
        at: datetime | None = None,
        context: Context | None = None,
    ) -> Steps[None]:
        """Queue the last exchange in `messages`. Either half may be absent."""
        caller = self.identities.resolve(user, session, context)
        return Occasion(self, messages, caller, at).retain_now()

    def _remember(
        self,
        text: str,
        *,
        user: User = ...,
        slot: str | None = None,
        context: Context | None = None,
    ) -> Steps[str]:
        """Save one note now, in `slot` or the first slot. Returns its id; raises if it failed."""
        if not isinstance(text, str):
            raise UsageError(f"text must be a string, not {type(text).__name__}.")
        caller = self.identities.resolve(user, None, context)
        chosen = self.slot_named(next(iter(self.slots)) if slot is None else slot)
        bindings = [binding for binding in self.bind(caller) if binding.slot is chosen]
        if not bindings:
            raise UsageError(f"Slot {chosen.name} is off for this user and context.")
        self.start()
        return save_note(self, bindings[0], text, datetime.now().astimezone(), caller.session)

    def _forget(
        self,
        *,
        user: User = ...,
        id: str | None = None,
        slot: str | None = None,
        context: Context | None = None,
        everything: bool = False,
    ) -> Steps[None]:
        """Erase one memory, or all of a user's. Raises `ForgetError` if any of it may remain."""
        caller = self.identities.resolve(user, None, context)
        work = forgetting.plan(self, caller, id, slot, context is not None, everything)
        self.start()
        withhold_open_turn(self, caller)
        return result_of(work())

    recall, arecall = blocking(_recall), awaitable(_recall)
    retain, aretain = blocking(_retain), awaitable(_retain)
    remember, aremember = blocking(_remember), awaitable(_remember)
    forget, aforget = blocking(_forget), awaitable(_forget)

    def bind(self, caller: Caller, turn_id: str | None = None) -> list[Binding]:
        """Lock each slot to the caller's scope. One whose resolver fails is reported, and off."""
        bindings = []
        for slot in self.slots.values() if caller.user is not None else ():
            try:
                value = slot.scope_value(TurnContext(caller))
            except Exception as error:
                self.report(error, Origin("recall", turn_id, slot.name))
            else:
                bindings += [] if value is None else [slot.bind(value)]
        return bindings

    def slot_named(self, name: str) -> NamedSlot:
        if name not in self.slots:
            raise UsageError(f"No slot is named {name!r}. Use one of: {', '.join(self.slots)}.")
        return self.slots[name]

    def hook_key(self, caller: Caller) -> str:
        """Background hooks are queued by user, so that they keep order and can be forgotten."""
        return "" if caller.user is None else scope_of(caller.user, self._hook_namespace).key

    async def _catch_up(self) -> bool:
        finished = True
        for slot in self.slots.values():
            report = functools.partial(self.report, origin=Origin("retain", slot=slot.name))
            try:
                await loop.contained(slot.provider.catch_up(report))
            except Exception as error:
                report(error)
                finished = False
        return finished

    async def _release(self) -> None:
        self.recaller.close()
        for slot in self.slots.values():
            try:
                await loop.contained(slot.provider.close())
            except Exception as error:
                self.report(error, Origin("retain", slot=slot.name))
