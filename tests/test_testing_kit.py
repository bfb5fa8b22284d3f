import contextlib

import pytest

from turnkeep.testing import FaultConformance, InMemory, ProviderConformance


class TestInMemory(ProviderConformance, FaultConformance):
    @pytest.fixture
    def provider(self):
        return InMemory()

    @pytest.fixture
    def inject(self, provider):
        @contextlib.contextmanager
        def inject(error_class):
            provider.failure = error_class("Switched on.")
            yield
            provider.failure = None

        return inject
