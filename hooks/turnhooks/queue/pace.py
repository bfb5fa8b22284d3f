"""Letting turns gather when they come fast, since a request costs more than the turn did."""

import time

BUSY_TURNS = 20
BUSY_WITHIN = 0.25
GATHER = 2.0


class Pace:
    """Takes no lock: threads that race only miscount."""

    def __init__(self) -> None:
        self._counted = 0
        self._counting_since = self._busy_until = 0.0

    def wait_for(self, arrivals: int) -> float:
        """How long these jobs should wait for others in their lanes. A flush cancels the wait."""
        now = time.monotonic()
        if now - self._counting_since > BUSY_WITHIN:
            self._counted, self._counting_since = 0, now
        self._counted += arrivals
        if self._counted > BUSY_TURNS:
            self._busy_until = now + BUSY_WITHIN
        return GATHER if now < self._busy_until else 0.0
