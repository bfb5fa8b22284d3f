import contextlib

import pytest

from turnkeep import Memory
from turnkeep.testing import Driver

pytest.register_assert_rewrite("tests.support.remote_suite")


class Apps:
    """Builds memories, and keeps what reached their `on_error`."""

    def __init__(self, stack):
        self.errors = []
        self._stack = stack

    def __call__(self, provider=None, **options):
        options = {"recall_timeout": 30, "on_error": self._note, **options}
        return self._stack.enter_context(Memory(provider, **options))

    def _note(self, error, phase):
        self.errors.append(error.cause)


@pytest.fixture
def apps():
    with contextlib.ExitStack() as stack:
        yield Apps(stack)


@pytest.fixture
def driver(provider):
    driver = Driver(provider)
    yield driver
    driver.run(provider.close())
