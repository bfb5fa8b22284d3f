import pytest

from turnkeep.providers import Local, Postgres
from turnkeep.testing import ProviderConformance


class TestLocalByKeyword(ProviderConformance):
    @pytest.fixture
    def provider(self):
        return Local(ranking="keyword")


class TestLocal(ProviderConformance):
    @pytest.fixture
    def provider(self):
        return Local()


class TestPostgres(ProviderConformance):
    @pytest.fixture
    def provider(self, postgres_url):
        return Postgres(postgres_url)
