"""Checks against Mem0's own package, which is too heavy for the `test` extra. Run it by name."""

import httpx
import pytest
from mem0 import Memory as Engine
from mem0 import MemoryClient
from mem0.embeddings.mock import MockEmbeddings

from tests.support.fake_mem0 import FakeHostedMem0, FakeSelfHostedMem0
from tests.support.routes import require
from turnkeep.providers import Mem0
from turnkeep.testing import ProviderConformance


class EngineServer(FakeSelfHostedMem0):
    """The self-hosted routes, in front of the engine that the real server wraps."""

    engine: Engine

    def _add(self, request):
        return self.engine.add(**request.json)

    def _search(self, request):
        return self.engine.search(**request.json)

    def _list(self, request):
        top_k = int(request.query["top_k"])
        if user_id := request.query.get("user_id"):
            return self.engine.get_all(filters={"user_id": user_id}, top_k=top_k)
        rows, _ = self.engine.vector_store.list(top_k=top_k)
        return {"results": [self.engine.get(row.id) for row in rows]}

    def _get(self, request, id):
        return self.engine.get(id)

    def _delete(self, request, id):
        require(self.engine.get(id), "Memory not found", 404)
        return self.engine.delete(id)

    def _delete_all(self, request):
        return self.engine.delete_all(user_id=request.query["user_id"])


class TestOnMem0sEngine(ProviderConformance):
    many = 120

    @pytest.fixture
    def provider(self, tmp_path):
        with EngineServer() as server:
            unused = {"api_key": "unused", "openai_base_url": server.url}
            store = {"path": str(tmp_path / "vectors"), "embedding_model_dims": 10}
            server.engine = Engine.from_config(
                {
                    "llm": {"provider": "openai", "config": unused},
                    "embedder": {"provider": "openai", "config": unused},
                    "vector_store": {"provider": "qdrant", "config": store},
                    "history_db_path": ":memory:",
                }
            )
            server.engine.embedding_model = MockEmbeddings()
            yield Mem0(base_url=server.url, api_key=server.key, self_hosted=True, infer=False)


def test_the_vendors_sdk_is_accepted_by_the_hosted_fake():
    with FakeHostedMem0() as server, httpx.Client() as http:
        sdk, ana = MemoryClient(server.key, server.url, http), {"user_id": "ana"}
        assert sdk.add("I keep bees.", **ana, metadata={"a": "b"}, timestamp=1)["event_id"]
        assert sdk.add("I row.", **ana, infer=False)["results"]
        (hit,) = sdk.search("bees", filters=ana, top_k=5, latest_only=True)["results"]
        assert sdk.get(hit["id"])["user_id"] == "ana"
        assert sdk.get_all(filters=ana, page=1, page_size=1, show_expired=True)["next"]
        assert sdk.users()["results"] == [{"type": "user", "name": "ana"}]
        sdk.delete(hit["id"], delete_linked=True)
        assert server.requests[-1].query == {"delete_linked": "true"}
        sdk.delete_all(**ana)
        assert server.memories == {}
