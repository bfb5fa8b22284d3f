"""Hindsight's routes as a server without an LLM answers them, for faults the real one lacks."""

import re
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import unquote

from tests.support.loopback import Loopback, Response

_ROUTE = re.compile(r"/v1/default/banks/([^/]+)(?:/(.+))?")


@dataclass
class Operation:
    id: str
    bank: str
    items: list
    status: str = "pending"
    # The id of the child record that holds the text, until that is deleted.
    child: str | None = field(default_factory=lambda: str(uuid.uuid4()))


class FakeHindsight(Loopback):
    """`banks` maps a bank id to its documents: each a retained item, by its document id.

    Accepted operations take the status in `outcome`. Set it to "failed", or to "pending" to hold
    them until `finish()`. `key` turns on auth. With `old`, long queries are refused and a
    missing bank recalls nothing. Recall returns the whole bank, best word overlap first.
    """

    def __init__(self, key=None, old=False):
        super().__init__()
        self.key = key
        self.old = old
        self.outcome = "completed"
        self.banks = {}
        self.operations = {}

    def stored(self, bank=None):
        """The text of each document in a bank, or in all of them, oldest first."""
        with self._lock:
            banks = self.banks.values() if bank is None else [self.banks.get(bank, {})]
            return [item["content"] for documents in banks for item in documents.values()]

    @property
    def recalls(self):
        """Every recall request, answered or not."""
        return [request for request in self.requests if is_recall(request)]

    @property
    def retains(self):
        """Every retain request, answered or not."""
        return [request for request in self.requests if is_retain(request)]

    def seed(self, bank, *texts):
        """Store texts as another tool would."""
        with self._lock:
            self._store(bank, [{"content": text} for text in texts])

    def finish(self, status="completed"):
        """End the held operations, and give later ones the same status."""
        with self._lock:
            self.outcome = status
            for operation in self.operations.values():
                if operation.status == "pending":
                    self._settle(operation)

    def handle(self, request):
        if self.key and request.headers.get("Authorization") != f"Bearer {self.key}":
            return _error(401, "Authentication failed: Invalid API key")
        if not (route := _ROUTE.fullmatch(request.path)):
            return _error(404, "Not Found")
        bank = unquote(route[1])
        documents = self.banks.get(bank, {})
        missing = None if bank in self.banks else _error(404, f"Bank '{bank}' not found")
        match request.method, *map(unquote, route[2].split("/") if route[2] else ()):
            case ("DELETE",):
                self.operations = {k: o for k, o in self.operations.items() if o.bank != bank}
                return Response({"success": True, "deleted_count": len(self.banks.pop(bank, ()))})
            case "POST", "memories":
                return self._retain(bank, request.json)
            case "POST", "memories", "recall":
                return self._recall(documents, request.json, missing)
            case "POST", "reflect":
                return _error(400, "Reflect requires an LLM provider")
            case "GET", "memories", "list":
                return missing or _page("items", map(_fact, documents.values()), request)
            case "GET", "memories", id:
                facts = [_fact(item) for item in documents.values() if item["memory_id"] == id]
                return Response(facts[0]) if facts else _error(404, f"Memory unit '{id}' not found")
            case "GET", "documents":
                return missing or _page("items", map(_document, documents.values()), request)
            case _, "documents", id if id not in documents:
                return _error(404, "Document not found")
            case "GET", "documents", id:
                item = documents[id]
                return Response({**_document(item), "original_text": item["content"]})
            case "DELETE", "documents", id:
                del documents[id]
                return Response({"success": True, "memory_units_deleted": 1})
            case "GET", "operations" if request.query.get("type") == "batch_retain":
                ours = [o for o in reversed(self.operations.values()) if o.bank == bank]
                wanted = [o for o in ours if request.query.get("status") in (None, o.status)]
                rows = [{"id": o.id, "status": o.status} for o in wanted]
                return missing or _page("operations", rows, request)
            case "GET", "operations":
                ours = [o for o in self.operations.values() if o.bank == bank and o.child]
                rows = [{"id": o.child, "status": o.status} for o in ours]
                return missing or _page("operations", rows, request)
            case "GET" | "DELETE" as method, "operations", id, *_:
                return self._operation(method, bank, id)
        return _error(404, "Not Found")

    def _retain(self, bank, body):
        items, id = body["items"], body.get("operation_id") or str(uuid.uuid4())
        if not all(item["content"].strip() for item in items):
            return _error(422, "content cannot be empty")
        named = [item["document_id"] for item in items if item.get("document_id")]
        if len(set(named)) < len(named):
            return _error(400, "Batch contains duplicate document_ids")
        if id in self.operations and self.operations[id].bank != bank:
            return _error(409, "operation_id is already in use")
        self.banks.setdefault(bank, {})
        if id not in self.operations:
            self.operations[id] = Operation(id, bank, items)
            self._settle(self.operations[id])
        accepted = {"success": True, "bank_id": bank, "items_count": len(items), "async": True}
        return Response({**accepted, "operation_id": id})

    def _settle(self, operation):
        operation.status = self.outcome
        if operation.status == "completed":
            self._store(operation.bank, operation.items)

    def _store(self, bank, items):
        for item in items:
            id = item.get("document_id") or str(uuid.uuid4())
            added = {"memory_id": str(uuid.uuid4()), "created_at": datetime.now(UTC).isoformat()}
            self.banks.setdefault(bank, {})[id] = {**item, **added, "document_id": id}

    def _recall(self, documents, body, missing):
        if not (words := _words(body["query"])):
            return _error(422, "query must contain at least one word character")
        # A token can be as short as a byte.
        if self.old and len(body["query"].encode()) > 500:
            return _error(400, "Query too long")
        if missing and not self.old:
            return missing
        newest = reversed(documents.values())
        ranked = sorted(newest, key=lambda item: -len(words & _words(item["content"])))
        results, room = [], body.get("max_tokens", 4096) * 4
        for item in ranked:
            room -= len(item["content"])
            if results and room < 0:
                break
            results.append(_fact(item))
        return Response({"results": results})

    def _operation(self, method, bank, id):
        for operation in self.operations.values():
            if operation.bank == bank and id in (operation.id, operation.child):
                break
        else:
            return Response({"operation_id": id, "status": "not_found"})
        if method == "GET":
            payload = {"contents": operation.items} if id == operation.child else None
            return Response({"id": id, "status": operation.status, "task_payload": payload})
        if operation.status == "pending":
            return _error(409, "Operation cannot be deleted")
        operation.child, operation.items = None, []
        return Response({"success": True})


def is_recall(request):
    return request.path.endswith("/memories/recall")


def is_retain(request):
    return request.method == "POST" and request.path.endswith("/memories")


def bank_of(request):
    return unquote(_ROUTE.fullmatch(request.path)[1])


def _words(text):
    return set(re.findall(r"\w+", text.lower()))


def _fact(item):
    said = datetime.fromisoformat(item.get("timestamp") or item["created_at"])
    return {
        "id": item["memory_id"],
        "text": item["content"],
        "type": "world",
        "context": item.get("context"),
        "mentioned_at": said.astimezone(UTC).isoformat(),
        "document_id": item["document_id"],
        "metadata": item.get("metadata", {}),
    }


def _document(item):
    return {
        "id": item["document_id"],
        "created_at": item["created_at"],
        "document_metadata": item.get("metadata"),
    }


def _page(name, rows, request):
    rows = list(rows)[::-1]
    limit, offset = int(request.query.get("limit", 100)), int(request.query.get("offset", 0))
    page = {"total": len(rows), "limit": limit, "offset": offset}
    return Response({name: rows[offset : offset + limit], **page})


def _error(status, detail):
    return Response({"detail": detail}, status)
