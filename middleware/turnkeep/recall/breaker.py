"""Not waiting for a service that keeps failing."""

import time
from typing import Literal

STRIKES = 3
COOLDOWN = 1.0
# After so long without a try, an outage is old news and the service gets a turn's patience again.
STALE_AFTER = 60.0


class Breaker:
    """Takes no lock: threads that race cost at most an extra request."""

    def __init__(self) -> None:
        self._failures = 0
        self._hanging = False
        self._tried_at = 0.0

    @property
    def closed(self) -> bool:
        return self._failures < STRIKES

    def admit(self) -> Literal["wait", "probe", "skip"]:
        """Whether to ask and wait, to ask without waiting, or not to ask."""
        if self.closed:
            return "wait"
        quiet = time.monotonic() - self._tried_at
        if quiet < COOLDOWN:
            return "skip"
        self._tried_at += quiet
        return "probe" if self._hanging and quiet < STALE_AFTER else "wait"

    def succeeded(self) -> None:
        self._failures = 0

    def failed(self, hanging: bool) -> None:
        self._failures += 1
        self._hanging = hanging
        self._tried_at = time.monotonic()
