import pytest

from tests.support.fake_hindsight import FakeHindsight
from turnkeep import hindsight_memory


@pytest.fixture
def kit(memory_kit):
    return memory_kit


@pytest.fixture
def memory(kit):
    return kit.memory


@pytest.fixture
def knowing(kit):
    """A memory that knows one thing about Ana, and has recorded nothing yet."""
    kit.memory.retain("I keep bees", user="ana")
    assert kit.memory.flush()
    kit.provider.retained.clear()
    return kit.memory


@pytest.fixture
def service():
    with FakeHindsight() as service:
        yield service


@pytest.fixture
def errors():
    return []


@pytest.fixture
def remote(service, errors):
    """Builds memories on a loopback service."""
    built = []

    def build(**options):
        options = {"on_error": lambda error, phase: errors.append((phase, error)), **options}
        built.append(hindsight_memory(api_url=service.url, api_key=None, **options))
        return built[-1]

    yield build
    for memory in built:
        memory.close(0.2)
