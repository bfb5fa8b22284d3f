"""The pytest plugin. Every run loads it, so it imports the rest only when a test asks."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from turnkeep.testing.kit import MemoryKit

pytest.register_assert_rewrite("turnkeep.testing.conformance")


@pytest.fixture
def memory_kit(
    tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch
) -> Iterator["MemoryKit"]:
    """A `Memory` that needs no server, with a record of what it recalled and retained."""
    from turnkeep.testing.kit import MemoryKit

    # A developer's shell may point Turnkeep at a real database.
    for name in [name for name in os.environ if name.upper().startswith("TURNKEEP_")]:
        monkeypatch.delenv(name)
    kit = MemoryKit(tmp_path_factory.mktemp("turnkeep"))
    yield kit
    kit.close()
