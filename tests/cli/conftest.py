import sys
from pathlib import Path

import pytest

from tests.support.fake_hindsight import FakeHindsight

pytest.register_assert_rewrite("tests.cli.support")


@pytest.fixture(autouse=True)
def keyword_ranking(isolated, monkeypatch):
    monkeypatch.setenv("TURNKEEP_RANKING", "keyword")


@pytest.fixture
def hindsight(monkeypatch):
    """A fake Hindsight, which is also the configured provider."""
    with FakeHindsight() as server:
        monkeypatch.setenv("TURNKEEP_PROVIDER", "hindsight")
        monkeypatch.setenv("HINDSIGHT_API_URL", server.url)
        yield server


@pytest.fixture
def write_app(monkeypatch):
    """Writes an application whose Memory is this expression, and gives the options to use it."""
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def write(expression):
        imports = "from turnkeep import Memory, Slot, hindsight_memory\nprint('starting')\n"
        Path("chat_app.py").write_text(f"{imports}def memory():\n    return {expression}\n")
        return "--app", "chat_app:memory"

    yield write
    sys.modules.pop("chat_app", None)
