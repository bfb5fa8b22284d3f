import contextlib

import pytest

from tests.support.loopback import Response
from turnkeep.errors import AccessDenied, Rejected, Unavailable
from turnkeep.providers import FileMemory
from turnkeep.providers.file_memory import RedisBackend, UpstashBackend
from turnkeep.testing import FaultConformance, ProviderConformance


class FileConformance(ProviderConformance):
    many = 60

    @pytest.fixture
    def provider(self, backend):
        return FileMemory(backend)


class TestMemory(FileConformance):
    @pytest.fixture
    def backend(self):
        return "memory"


class TestDisk(FileConformance, FaultConformance):
    faults = (Unavailable,)

    @pytest.fixture
    def backend(self):
        return "disk"

    @pytest.fixture
    def inject(self, provider, tmp_path):
        @contextlib.contextmanager
        def inject(error_class):
            folder = provider.backend.folder
            folder.mkdir(parents=True, exist_ok=True)
            aside = folder.rename(tmp_path / "aside")
            folder.touch()
            yield
            folder.unlink()
            aside.rename(folder)

        return inject


class TestRedis(FileConformance, FaultConformance):
    faults = (Unavailable, AccessDenied)

    @pytest.fixture
    def backend(self, redis_url):
        return RedisBackend(redis_url)

    @pytest.fixture
    def inject(self, private_redis):
        import redis

        @contextlib.contextmanager
        def inject(error_class):
            if error_class is Unavailable:
                private_redis.stop()
                yield
                private_redis.start()
                return
            with redis.Redis.from_url(private_redis.url) as admin:
                admin.execute_command("ACL", "SETUSER", "default", "resetkeys")
                yield
                admin.execute_command("ACL", "SETUSER", "default", "allkeys")

        return inject


class TestUpstash(FileConformance, FaultConformance):
    @pytest.fixture
    def server(self, redis_url):
        from tests.support.fake_upstash import FakeUpstash

        with FakeUpstash(redis_url) as server:
            yield server

    @pytest.fixture
    def backend(self, server):
        return UpstashBackend(url=server.url, token=server.token)

    @pytest.fixture
    def inject(self, server):
        @contextlib.contextmanager
        def inject(error_class):
            status = {Unavailable: 503, AccessDenied: 401, Rejected: 400}[error_class]
            server.fault = lambda request: Response({"error": f"ERR {request.json}"}, status)
            yield
            server.fault = None

        return inject
