"""Passing stored exchanges to the optional LLM extractor, oldest first."""

from collections.abc import Sequence

import anyio

from turnhooks.loop import in_thread
from turnkeep.contract import Item
from turnkeep.errors import Rejected, Unavailable
from turnkeep.profile import Fact, LlmExtractor
from turnkeep.store.backlog import Backlog, Pending
from turnkeep.store.cache import IndexCache
from turnkeep.store.notes import distilled_notes
from turnkeep.store.worker import Report

# Longer than the extractor's timeout, after which a dead process's exchange is taken over.
_LEASE = 150.0
_SUSPECT_WAIT = 600.0


class Distiller:
    def __init__(self, backlog: Backlog, cache: IndexCache, extractor: LlmExtractor) -> None:
        self._backlog = backlog
        self._cache = cache
        self._extractor = extractor

    async def step(self, report: Report) -> bool:
        pending = await in_thread(self._backlog.claim_to_distil, _LEASE)
        if pending is None:
            return False
        try:
            facts = await self._facts(pending, report)
        except BaseException as fault:
            with anyio.CancelScope(shield=True):
                await in_thread(self._backlog.postpone, pending, _wait_after(fault))
            raise
        await in_thread(self._backlog.save_distilled, pending, distilled_notes(facts))
        return True

    async def _facts(self, pending: Pending, report: Report) -> list[Fact]:
        known = await in_thread(self._known, pending)
        try:
            return await self._extractor.extract(pending.exchange, known)
        except Rejected as refusal:
            report(refusal)
            return []

    def _known(self, pending: Pending) -> Sequence[Item]:
        """What the profile held when this was said, and so what it can replace."""
        at = pending.exchange.at
        with self._cache.current(pending.scope) as index:
            return [item for item in index.profile.current(at) if item.at and item.at <= at]


def _wait_after(fault: BaseException) -> float:
    """An exchange that may itself be to blame steps aside for those behind it."""
    if not isinstance(fault, Unavailable):
        return _SUSPECT_WAIT if isinstance(fault, Exception) else 0.0
    return fault.retry_after or (_SUSPECT_WAIT if fault.suspect else 0.0)
