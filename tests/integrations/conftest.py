import pytest

from tests.integrations.checks import Scene
from tests.support.fake_model import FakeModel


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def model(monkeypatch):
    with FakeModel("Try clover honey.") as model:
        for name, value in model.environment.items():
            monkeypatch.setenv(name, value)
        yield model


@pytest.fixture
def scene(memory_kit, model):
    return Scene(memory_kit, model)


@pytest.fixture
def memory(scene):
    return scene.kit.memory
