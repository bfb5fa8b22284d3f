import pytest

from tests.queue.support import Program
from tests.support.fake_hindsight import FakeHindsight
from turnkeep import hindsight_memory


@pytest.fixture
def service(isolated, monkeypatch):
    """Addressed by name, since resolving one is what fails at exit."""
    with FakeHindsight() as service:
        monkeypatch.setenv("HINDSIGHT_API_URL", service.url.replace("127.0.0.1", "localhost"))
        monkeypatch.setenv("TURNKEEP_RECALL_TIMEOUT", "30")
        monkeypatch.setenv("TURNKEEP_RANKING", "keyword")
        yield service


@pytest.fixture
def errors():
    return []


@pytest.fixture
def build(service, errors):
    """Builds memories on the service, whose faults gather in `errors`."""
    built = []

    def build(make=hindsight_memory, **options):
        built.append(make(on_error=lambda error, phase: errors.append(error), **options))
        return built[-1]

    yield build
    for memory in built:
        memory.close(0)


@pytest.fixture
def launch(service):
    programs = []

    def launch(source):
        programs.append(Program(source))
        return programs[-1]

    yield launch
    for program in programs:
        with program:
            program.kill()
