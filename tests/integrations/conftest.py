import pytest

from tests.integrations.checks import ANSWER, Scene
from tests.support.fake_model import FakeModel


@pytest.fixture
def anyio_backend():
    return "asyncio"


class _HangsUp(FakeModel):
    """Frameworks leave clients open, and a pooled connection would outlive its test's loop."""

    def _answer(self, request):
        response = super()._answer(request)
        response.headers["Connection"] = "close"
        return response


@pytest.fixture
def model(monkeypatch):
    with _HangsUp(ANSWER) as model:
        for name, value in model.environment.items():
            monkeypatch.setenv(name, value)
        yield model


@pytest.fixture
def scene(memory_kit, model):
    return Scene(memory_kit, model)


@pytest.fixture
def memory(scene):
    return scene.kit.memory
