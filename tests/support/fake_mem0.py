"""Mem0's two APIs. In place of an LLM, each user message becomes one memory."""

import re
import uuid
from datetime import UTC, datetime

from tests.support.routes import Routed, now, ranked, require

_ID = "([^/]+)"


class _FakeMem0(Routed):
    """`memories` maps ids to records. As on the service, `*` in a filter matches everyone."""

    key = "m0-test-key"

    def __init__(self):
        super().__init__()
        self.memories = {}

    def seed(self, user_id, text, **fields):
        id = str(uuid.uuid4())
        record = {"id": id, "memory": text, "user_id": user_id, "metadata": None}
        self.memories[id] = {**record, "created_at": now(), "updated_at": now(), **fields}
        return self.memories[id]

    def _store(self, body, **fields):
        return [
            self.seed(body["user_id"], message["content"], metadata=body.get("metadata"), **fields)
            for message in body["messages"]
            if message["role"] == "user" or not body.get("infer", True)
        ]

    def _where(self, filters):
        return [record for record in self.memories.values() if _passes(record, filters)]

    def _ranked(self, body):
        require(body.get("query", "").strip(), "query is required")
        records, threshold = self._where(body["filters"]), body.get("threshold", 0.1)
        found = ranked(body["query"], records, lambda record: record["memory"], threshold)
        return {"results": [{**r, "score": score} for score, r in found[: body.get("top_k", 10)]]}

    def _delete(self, request, id):
        require(self.memories.pop(id, None), "Memory not found", 404)
        return {"message": "Memory deleted successfully!"}

    def _delete_user(self, user_id):
        for record in self._where({"user_id": user_id}):
            del self.memories[record["id"]]


class FakeHostedMem0(_FakeMem0):
    """Queued work takes the status in `outcome`, or stays "PENDING" until `finish()`."""

    routes = {  # noqa: RUF012
        "GET /v1/ping/": "_ping",
        "POST /v3/memories/add/": "_add",
        "POST /v3/memories/search/": "_search",
        "POST /v3/memories/": "_list",
        f"GET /v1/event/{_ID}/": "_event",
        "GET /v1/entities/": "_entities",
        f"GET /v1/memories/{_ID}/": "_get",
        f"DELETE /v1/memories/{_ID}/": "_delete",
        "DELETE /v1/memories/": "_delete_all",
    }

    def __init__(self):
        super().__init__()
        self.outcome = "SUCCEEDED"
        self.events = {}
        self._waiting = {}

    def finish(self):
        with self._lock:
            self.outcome = "SUCCEEDED"
            while self._waiting:
                event, work = self._waiting.popitem()
                work()
                self.events[event] = self.outcome

    def authenticate(self, request):
        require(request.headers.get("Authorization") == f"Token {self.key}", "Invalid key", 401)

    def _queue(self, work):
        event = str(uuid.uuid4())
        self.events[event] = self.outcome
        if self.outcome == "SUCCEEDED":
            work()
        elif self.outcome == "PENDING":
            self._waiting[event] = work
        return event

    def _ping(self, request):
        return {"org_id": "org", "project_id": "project", "user_email": None}

    def _add(self, request):
        body = request.json
        require(body.get("user_id") and body.get("messages"), "user_id and messages are required")
        said = datetime.fromtimestamp(body["timestamp"], UTC) if "timestamp" in body else None
        fields = {"created_at": said.isoformat()} if said else {}
        if body.get("infer", True):
            return {
                "status": "PENDING",
                "event_id": self._queue(lambda: self._store(body, **fields)),
            }
        added = self._store(body, **fields)
        rows = [{"id": r["id"], "data": {"memory": r["memory"]}, "event": "ADD"} for r in added]
        return {"results": rows}

    def _search(self, request):
        return self._ranked(_scoped(request.json))

    def _list(self, request):
        size = int(request.query.get("page_size", 100))
        require(1 <= size <= 200, "Invalid page_size")
        return self._page(request, self._where(_scoped(request.json)["filters"]), size)

    def _entities(self, request):
        names = dict.fromkeys(record["user_id"] for record in self.memories.values())
        return self._page(request, [{"type": "user", "name": name} for name in names], 2)

    def _page(self, request, rows, size):
        page = int(request.query.get("page", 1))
        start = (page - 1) * size
        require(page == 1 or 0 < start < len(rows), "Invalid page.", 404)
        following = f"{self.url}{request.path}?page={page + 1}"
        return {
            "count": len(rows),
            "next": following if start + size < len(rows) else None,
            "previous": None,
            "results": rows[start : start + size],
        }

    def _event(self, request, id):
        require(id in self.events, "Event not found", 404)
        return {"id": id, "status": self.events[id]}

    def _get(self, request, id):
        require(re.fullmatch(r"[0-9a-f-]{36}", id), "Malformed UUID")
        require(id in self.memories, "Memory not found", 404)
        return self.memories[id]

    def _delete_all(self, request):
        require(request.query.get("user_id"), "An entity id is required")
        event = self._queue(lambda: self._delete_user(request.query["user_id"]))
        return {"message": "Delete in progress.", "event_id": event}


class FakeSelfHostedMem0(_FakeMem0):
    """Without `admin`, the key may not delete in bulk or list everyone."""

    routes = {  # noqa: RUF012
        "POST /memories": "_add",
        "POST /search": "_search",
        "GET /memories": "_list",
        f"GET /memories/{_ID}": "_get",
        f"DELETE /memories/{_ID}": "_delete",
        "DELETE /memories": "_delete_all",
    }

    def __init__(self, admin=True):
        super().__init__()
        self.admin = admin

    def authenticate(self, request):
        require(request.headers.get("X-API-Key") == self.key, "Invalid key", 401)

    def _add(self, request):
        require(re.fullmatch(r"\S+", request.json.get("user_id", "")), "Invalid user_id")
        added = self._store(request.json)
        return {"results": [{"id": r["id"], "memory": r["memory"], "event": "ADD"} for r in added]}

    def _search(self, request):
        return self._ranked({"top_k": 20, **request.json})

    def _list(self, request):
        user_id, top_k = request.query.get("user_id"), int(request.query.get("top_k", 20))
        require(top_k <= 1000, "Invalid top_k", 422)
        require(user_id or self.admin, "Admin only", 403)
        return {"results": self._where({"user_id": user_id or "*"})[:top_k]}

    def _get(self, request, id):
        return self.memories.get(id)

    def _delete_all(self, request):
        require(self.admin, "Admin only", 403)
        self._delete_user(request.query["user_id"])
        return {"message": "All relevant memories deleted"}


def _scoped(body):
    require("user_id" not in body and "user_id" in str(body.get("filters")), "Invalid filters")
    return body


def _passes(record, filters):
    def holds(name, value):
        if name == "AND":
            return all(_passes(record, each) for each in value)
        if name == "metadata":
            return _passes(record, value)
        held = record[name] if name in record else (record["metadata"] or {}).get(name)
        return held is not None and value in ("*", held)

    return all(holds(name, value) for name, value in filters.items())
