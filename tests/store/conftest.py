import contextlib

import pytest

from tests.store.support import Ana, FakeEndpoint
from turnkeep import Memory
from turnkeep.providers import Local, Postgres


@pytest.fixture
def errors():
    """What reached `on_error`. A test that expects some clears the list."""
    reported = []
    yield reported
    assert reported == []


@pytest.fixture(params=["local", "postgres"])
def either_store(request):
    if request.param == "local":
        return Local
    url = request.getfixturevalue("postgres_url")
    return lambda **options: Postgres(url, **options)


@pytest.fixture
def open_ana(request, errors):
    """Opens a Memory: on both stores if the test uses `either_store`."""
    make = (
        request.getfixturevalue("either_store") if "either_store" in request.fixturenames else Local
    )

    def note_error(error, phase):
        errors.append(str(error))

    with contextlib.ExitStack() as opened:

        def open_ana(ranking="keyword", memory=None, **options):
            store = make(ranking=ranking, **options)
            settings = {"recall_timeout": 60, "on_error": note_error, **(memory or {})}
            return Ana(opened.enter_context(Memory(store, **settings)), store)

        yield open_ana


@pytest.fixture
def endpoint():
    with FakeEndpoint() as server:
        yield server
