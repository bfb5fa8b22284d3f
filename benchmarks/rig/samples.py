"""Timings, and what can be said of them."""

import math
import statistics
from dataclasses import dataclass, field


@dataclass
class Samples:
    """Given in seconds, and read in milliseconds."""

    seconds: list[float] = field(default_factory=list)

    @property
    def p50(self) -> float:
        return statistics.median(self.seconds) * 1000

    @property
    def p99(self) -> float:
        return self._ranked(math.ceil(0.99 * len(self.seconds)))

    @property
    def margin(self) -> float:
        """Half the width of the median's 95% confidence interval, from the ranks around it."""
        count = len(self.seconds)
        reach = 0.98 * math.sqrt(count)
        low, high = math.floor(count / 2 - reach), math.ceil(count / 2 + reach) + 1
        return (self._ranked(high) - self._ranked(low)) / 2

    def _ranked(self, rank: int) -> float:
        return sorted(self.seconds)[min(max(rank, 1), len(self.seconds)) - 1] * 1000
