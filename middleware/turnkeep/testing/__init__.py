"""For testing an app that has memory, and for testing a provider.

Each name is imported on first use, since only the conformance suites need pytest.
"""

from typing import TYPE_CHECKING

from turnkeep import lazy

if TYPE_CHECKING:
    from turnkeep.testing.conformance.contract import ProviderConformance
    from turnkeep.testing.conformance.driver import Driver
    from turnkeep.testing.conformance.faults import FaultConformance
    from turnkeep.testing.in_memory import InMemory, Recalled, Retained
    from turnkeep.testing.kit import MemoryKit

__all__ = [
    "Driver",
    "FaultConformance",
    "InMemory",
    "MemoryKit",
    "ProviderConformance",
    "Recalled",
    "Retained",
]

_MODULES = {
    "Driver": ".conformance.driver",
    "FaultConformance": ".conformance.faults",
    "InMemory": ".in_memory",
    "MemoryKit": ".kit",
    "ProviderConformance": ".conformance.contract",
    "Recalled": ".in_memory",
    "Retained": ".in_memory",
}

__getattr__ = lazy.attributes(__name__, _MODULES)
