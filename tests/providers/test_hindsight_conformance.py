import contextlib

import pytest

from tests.support.fake_hindsight import FakeHindsight
from tests.support.loopback import Response
from turnkeep.errors import AccessDenied, Rejected, Unavailable
from turnkeep.providers import Hindsight
from turnkeep.testing import FaultConformance, ProviderConformance


class TestRealHindsight(ProviderConformance):
    many = 105

    @pytest.fixture
    def provider(self, hindsight_url):
        return Hindsight(api_url=hindsight_url)


class TestFakeHindsight(ProviderConformance, FaultConformance):
    """The same suite holds the fake to what the real server does."""

    @pytest.fixture
    def server(self):
        with FakeHindsight(key="hs-test-key") as server:
            yield server

    @pytest.fixture
    def provider(self, server):
        return Hindsight(api_url=server.url, api_key=server.key)

    @pytest.fixture
    def inject(self, server):
        @contextlib.contextmanager
        def inject(error_class):
            status = {Unavailable: 503, AccessDenied: 401, Rejected: 422}[error_class]
            server.fault = lambda request: Response({"detail": [request.json]}, status)
            yield
            server.fault = None

        return inject
