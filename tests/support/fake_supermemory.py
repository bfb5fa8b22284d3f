"""Supermemory's v5 API, after its Python SDK's types. A user's line stands in for a memory."""

import math
import re
import uuid
from dataclasses import dataclass, field

from tests.support.routes import Routed, now, ranked, require

_NS = "/ns/([^/]+)"
_SEARCH_FIELDS = {"query", "limit", "searchMode", "threshold", "filter", "rerank", "include"}


def _new_id():
    return uuid.uuid4().hex[:22]


@dataclass
class Document:
    custom_id: str | None
    content: str
    metadata: dict
    task_type: str
    id: str = field(default_factory=_new_id)
    status: str = "queued"
    dreaming: str = "dreaming"
    created: str = field(default_factory=now)


@dataclass
class Fact:
    text: str
    document: Document | None = None
    static: bool = False
    latest: bool = True
    forgotten: bool = False
    id: str = field(default_factory=_new_id)


@dataclass
class Namespace:
    documents: list = field(default_factory=list)
    facts: list = field(default_factory=list)

    def find(self, id):
        return next((each for each in self.documents if id in (each.id, each.custom_id)), None)

    def current(self):
        return [fact for fact in self.facts if fact.latest and not fact.forgotten]


class FakeSupermemory(Routed):
    """New documents take the status in `outcome`: "done", "failed", or "queued" until `finish()`.

    With `strict`, reading a namespace that was never written to is a 404.
    """

    key = "sm_test_key"
    error_field = "error"
    routes = {  # noqa: RUF012
        "GET /ns": "_namespaces",
        f"DELETE {_NS}": "_delete_namespace",
        f"POST {_NS}/document": "_add",
        f"POST {_NS}/document/batch": "_add_batch",
        f"GET {_NS}/document/([^/]+)": "_get_document",
        f"DELETE {_NS}/document": "_delete_documents",
        f"POST {_NS}/search": "_search",
        f"POST {_NS}/profile": "_profile",
        f"POST {_NS}/list/(documents|memories)": "_list",
        f"GET {_NS}/memories/([^/]+)": "_get_memory",
        f"DELETE {_NS}/memories": "_forget",
    }

    def __init__(self, strict=False):
        super().__init__()
        self.strict = strict
        self.outcome = "done"
        self.namespaces = {}

    @property
    def documents(self):
        return [each for space in list(self.namespaces.values()) for each in space.documents]

    def finish(self, dreaming="done"):
        with self._lock:
            for space in self.namespaces.values():
                for document in space.documents:
                    _process(space, document, dreaming)

    def authenticate(self, request):
        require(request.headers.get("Authorization") == f"Bearer {self.key}", "Unauthorized", 401)

    def _space(self, name, create=False):
        require(re.fullmatch(r"[a-zA-Z0-9_:-]{1,100}", name), "Invalid namespace")
        if create:
            return self.namespaces.setdefault(name, Namespace())
        require(name in self.namespaces or not self.strict, "Not found", 404)
        return self.namespaces.get(name, Namespace())

    def _namespaces(self, request):
        wanted = request.query.get("q", "").lower()
        rows = [
            {
                "id": name,
                "namespace": name,
                "documentCount": len(space.documents),
                "memoryCount": len(space.current()),
                "system": _times(now()),
            }
            for name, space in reversed(self.namespaces.items())
            if wanted in name.lower()
        ]
        return _page(request, "namespaces", rows)

    def _delete_namespace(self, request, name):
        require(name in self.namespaces, "Not found", 404)
        space = self.namespaces.pop(name)
        return {
            "status": "deleted",
            "namespace": name,
            "deletedDocumentsCount": len(space.documents),
            "deletedMemoriesCount": len(space.facts),
        }

    def _add(self, request, name):
        return self._store(name, request.json, request.json.get("taskType"))

    def _add_batch(self, request, name):
        task_type = request.json.get("taskType")
        results = [self._store(name, body, task_type) for body in request.json["documents"]]
        return {"results": results, "count": len(results), "failed": 0}

    def _store(self, name, body, task_type):
        metadata = body.get("metadata", {})
        require(body.get("content") and 1 <= len(body.get("id", "new")) <= 255, "Invalid document")
        require(all(isinstance(v, str | float | int | list) for v in metadata.values()), "Metadata")
        space = self._space(name, create=True)
        document = space.find(body["id"]) if "id" in body else None
        if document and document.content == body["content"]:
            return {"id": document.id, "status": document.status}
        if document:
            document.content += f"\n{body['content']}"
        else:
            document = Document(body.get("id"), body["content"], metadata, task_type or "memory")
            space.documents.append(document)
        document.status = self.outcome
        if self.outcome == "done":
            _process(space, document, "done")
        return {"id": document.id, "status": "queued"}

    def _get_document(self, request, name, id):
        document = self._space(name).find(id)
        require(document, "Not found", 404)
        return {**_document(document), "content": document.content}

    def _delete_documents(self, request, name):
        space, ids = self._space(name), request.json["ids"]
        found = {id: document for id in ids if (document := space.find(id))}
        space.documents = [each for each in space.documents if each not in found.values()]
        space.facts = [fact for fact in space.facts if fact.document not in found.values()]
        errors = [{"id": id, "error": "Not found"} for id in ids if id not in found]
        return {"count": len(found), "errors": errors}

    def _search(self, request, name):
        body, space = request.json, self._space(name)
        require(body.get("query") and body.keys() <= _SEARCH_FIELDS, "Invalid search")
        require(1 <= body.get("limit", 10) <= 100, "Invalid limit")
        rows = [(fact.text, _memory(fact), fact.document) for fact in space.current()]
        rows += [
            (each.content, _chunk(each), each) for each in space.documents if each.status == "done"
        ]
        results = []
        for score, (_, row, document) in ranked(body["query"], rows, lambda row: row[0]):
            if document and body.get("include", {}).get("documents"):
                row["included"] = {"document": _document(document)}
            results.append({**row, "similarity": score})
        return {"results": results[: body.get("limit", 10)], "searchTime": 1}

    def _profile(self, request, name):
        require("query" not in request.json, "Invalid profile request")
        profile = {"static": [], "dynamic": [], "buckets": {}}
        for fact in self._space(name).current():
            profile["static" if fact.static else "dynamic"].append(
                {"id": fact.id, "memory": fact.text}
            )
        return {"profile": profile}

    def _list(self, request, name, kind):
        body, space = request.json, self._space(name)
        if kind == "memories":
            rows = [_memory(fact) for fact in space.facts if not fact.forgotten]
        else:
            content = body.get("include", {}).get("content")
            rows = [
                _document(each) | ({"content": each.content} if content and published else {})
                for each in space.documents
                for published in [each.status == "done"]
            ]
        rows = [row for row in rows if _passes(row["metadata"], body.get("filter"))]
        rows = rows if request.query.get("order") == "asc" else rows[::-1]
        return {"documents": [], "chunks": [], "memories": [], **_page(request, kind, rows)}

    def _get_memory(self, request, name, id):
        fact = next((fact for fact in self._space(name).facts if fact.id == id), None)
        require(fact, "Not found", 404)
        if fact.document and "documents" in request.query.get("include", ""):
            return {**_memory(fact), "included": {"document": _document(fact.document)}}
        return _memory(fact)

    def _forget(self, request, name):
        facts = [fact for fact in self._space(name).facts if fact.id in request.json["ids"]]
        for fact in facts:
            fact.forgotten = True
        matches = [{"id": fact.id, "memory": fact.text} for fact in facts]
        return {"count": len(facts), "matches": matches, "errors": []}


def _process(space, document, dreaming):
    if (dreaming, document.dreaming, document.task_type) == ("done", "dreaming", "memory"):
        said = document.content.partition("Assistant: ")[0].removeprefix("User: ").strip()
        space.facts += [Fact(said, document, static=said.startswith("My "))] if said else []
    document.status, document.dreaming = "done", dreaming


def _times(created):
    return {"createdAt": created, "updatedAt": created}


def _document(document):
    is_url = document.content.startswith("http")
    states = {"status": document.status, "dreamingStatus": document.dreaming}
    return {
        "id": document.id,
        "type": "webpage" if is_url else "text",
        "url": document.content if is_url else None,
        "metadata": document.metadata,
        "system": {**states, **_times(document.created)},
    }


def _memory(fact):
    return {
        "id": fact.id,
        "memory": fact.text,
        "metadata": fact.document.metadata if fact.document else {},
        "isStatic": fact.static,
        "isInference": fact.document is None,
        "isLatest": fact.latest,
        "isForgotten": fact.forgotten,
        "version": 1,
        "system": _times(now()),
    }


def _chunk(document):
    return {
        "id": f"chunk_{document.id}",
        "chunk": document.content,
        "metadata": {},
        "isLatest": True,
        "isInference": False,
        "system": _times(document.created),
    }


def _passes(metadata, filter):
    if not filter:
        return True
    if filter["operator"] == "and":
        return all(_passes(metadata, operand) for operand in filter["operands"])
    require(filter["operator"] == "eq", "Only `and` and `eq` are imitated")
    fold = str if filter.get("caseSensitive") else str.lower
    return fold(str(metadata.get(filter["field"]))) == fold(filter["value"])


def _page(request, name, rows):
    page, limit = int(request.query.get("page", 1)), int(request.query.get("limit", 10))
    require(page >= 1 and 1 <= limit <= 100, "Invalid page")
    totals = {"totalItems": len(rows), "totalPages": math.ceil(len(rows) / limit)}
    return {
        name: rows[(page - 1) * limit : page * limit],
        "pagination": {"currentPage": page, "limit": limit, **totals},
    }
