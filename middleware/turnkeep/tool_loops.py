"""Turns that are waiting for the app to run their tools."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from turnhooks.queue import Lane
from turnkeep.bounded import Bounded
from turnkeep.recall import Recall
from turnkeep.scope import Identity

MAX_WAITING_CALLS = 4096

Owner = tuple[Identity | None, tuple[Lane, ...]]
"""The user and their scopes: a block never crosses from one to another."""


@dataclass(frozen=True, slots=True)
class Paused:
    turn_id: str
    at: datetime
    began: float | None
    asked: list[str]
    sent: list[str]
    """The user's words as the last round's messages had them."""
    recall: Recall
    withheld: bool
    question_retained: bool


class ToolLoops:
    def __init__(self) -> None:
        self._waiting: Bounded[tuple[Owner, str], Paused] = Bounded(MAX_WAITING_CALLS)

    def pause(self, owner: Owner, call_ids: Iterable[str], paused: Paused) -> None:
        for call_id in call_ids:
            self._waiting.put((owner, call_id), paused)

    def find(self, owner: Owner, result_ids: Iterable[str], asked: list[str]) -> Paused | None:
        for call_id in result_ids:
            paused = self._waiting.get((owner, call_id))
            # Some servers reuse call ids. With server-side history there is no question to check.
            if paused and (not asked or asked[: len(paused.sent)] == paused.sent):
                return paused
        return None

    def end(self, owner: Owner, result_ids: Iterable[str], paused: Paused) -> None:
        for call_id in result_ids:
            if self._waiting.get((owner, call_id)) is paused:
                self._waiting.pop((owner, call_id), None)
