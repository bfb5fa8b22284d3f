import importlib
import tomllib
from pathlib import Path

import pytest

from turnkeep import Memory, UsageError
from turnkeep.testing import ProviderConformance

EXAMPLE = Path(__file__).parents[2] / "examples/custom_provider"


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Lays out what pip would make of the example's pyproject.toml, without building it."""
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    record = tmp_path / "site/turnkeep_jotter-0.1.0.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    with (record / "entry_points.txt").open("w") as file:
        for group, points in project["entry-points"].items():
            print(f"[{group}]", *map(" = ".join, points.items()), sep="\n", file=file)
    monkeypatch.syspath_prepend(record.parent)
    monkeypatch.syspath_prepend(EXAMPLE)


def test_an_installed_provider_is_found_by_name(installed, monkeypatch):
    monkeypatch.setenv("TURNKEEP_PROVIDER", "jotter")
    with Memory(recall_timeout=60) as memory:
        memory.retain("I keep bees.", user="ana")
        assert memory.flush(timeout=60)
        (item,) = memory.recall("Any bees?", user="ana").items
        assert (item.text, item.kind) == ("I keep bees.", "match")
        assert memory.recall("Any bees?", user="bo").text == ""


def test_an_unknown_name_lists_the_installed_ones(installed):
    with pytest.raises(UsageError, match="hindsight, jotter, local"):
        Memory("joter")


class TestTheExample(ProviderConformance):
    @pytest.fixture
    def provider(self, installed):
        return importlib.import_module("turnkeep_jotter").Jotter()
