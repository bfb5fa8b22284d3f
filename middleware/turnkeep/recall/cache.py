"""What is kept of a scope between the turns of a conversation."""

import functools
import math
import time
from dataclasses import dataclass, field

from turnkeep.block import Line
from turnkeep.contract import Exchange, Item
from turnkeep.recall.search import line_for

MAX_AGE = 300.0
# The wait between refreshes doubles as a conversation goes on, since its own statements are
# added here without one.
REFRESH_AFTER = 1.0
LONGEST_REFRESH_WAIT = 60.0
# Under load, refreshes would crowd out the recalls that turns are waiting for.
BUSY_REFRESHES = 4
REFRESH_AFTER_WHEN_BUSY = 30.0
MAX_STATEMENTS = 16


class Statement:
    """Something the user said that the provider may not show yet."""

    def __init__(self, exchange: Exchange, slot: str, max_bytes: int) -> None:
        self.id = exchange.id
        self.text = exchange.user
        self.noted = time.monotonic()
        self._at = exchange.at
        self._session = exchange.session
        self._slot = slot
        self._max_bytes = max_bytes

    @functools.cached_property
    def line(self) -> Line:
        why = "said just now, and perhaps not yet indexed"
        item = Item(
            self.text,
            self.id,
            self._at,
            "recent",
            "user",
            "current",
            self.id,
            self._session,
            why=why,
        )
        return line_for(item, self._slot, self._max_bytes)


@dataclass(slots=True)
class CachedProfile:
    """Good only while its lane's revision is `revision`. `statements` are newest first."""

    revision: int
    lines: list[Line] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    asked_at: float = -math.inf
    tried_at: float = -math.inf
    refreshes: int = 0
    noted_since_refresh: int = 0

    @property
    def usable(self) -> bool:
        return time.monotonic() - self.asked_at < MAX_AGE

    def claim_refresh(self, under_way: int) -> bool:
        now = time.monotonic()
        wait = REFRESH_AFTER
        if under_way >= BUSY_REFRESHES:
            wait = REFRESH_AFTER_WHEN_BUSY
        elif self.noted_since_refresh < MAX_STATEMENTS - 4:  # Else some are about to drop off.
            wait = max(wait, min(wait * 2 ** min(self.refreshes, 16), LONGEST_REFRESH_WAIT))
        if due := now - self.tried_at >= wait:
            self.tried_at, self.noted_since_refresh = now, 0
            self.refreshes += 1
        return due

    def fill(self, lines: list[Line], queued: list[Statement], asked_at: float) -> None:
        """`queued` is what the queue held at `asked_at`, just before the provider was asked."""
        if asked_at > self.asked_at:
            since = [statement for statement in self.statements if statement.noted >= asked_at]
            merged = {statement.id: statement for statement in [*since, *queued]}
            self.statements = list(merged.values())[:MAX_STATEMENTS]
            # Keeping equal lines lets the next turn find its layout by identity, at no cost.
            self.lines = self.lines if lines == self.lines else lines
            self.asked_at, self.tried_at = asked_at, max(asked_at, self.tried_at)

    def note(self, statement: Statement) -> None:
        self.noted_since_refresh += 1
        self.statements = [statement, *self.statements[: MAX_STATEMENTS - 1]]
