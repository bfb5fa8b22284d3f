"""Arcana's MCP endpoint, as its own client expects it. The layout of its Markdown is a guess."""

import json
from dataclasses import dataclass, field

from tests.support.loopback import Loopback, Response
from tests.support.routes import Refusal, ranked, require


@dataclass
class Workspace:
    memories: list = field(default_factory=list)
    files: dict = field(default_factory=dict)
    indexed: list = field(default_factory=list)

    def arcana_remember(self, text, response=None, channel=None, tags=()):
        self.memories.append({"text": text, "response": response, "tags": tags})
        return {"content": "Remembered."}

    def arcana_search(self, query, limit=5):
        found = ranked(query, self.memories, lambda memory: memory["text"])[:limit]
        entries = (f"{n}. {memory['text']}" for n, (_, memory) in enumerate(found, 1))
        return {"content": "\n\n".join([f"Found {len(found)} result(s)", *entries])}

    def arcana_recall(self, entity):
        return self.arcana_search(entity)

    def arcana_timeline(self, today=False, week=False, search=""):
        return "\n".join(memory["text"] for memory in self.memories if search in memory["text"])

    def arcana_brain_query(self, query, limit=5):
        found = ranked(query, self.indexed, lambda note: note["content"])
        return {"results": [note for _, note in found[:limit]]}

    def arcana_brain_read(self, name):
        require(name in self.files, "No such note")
        return {"content": self.files[name]}

    def arcana_brain_write(self, name, content):
        self.files[name] = content
        return {"content": "Written."}

    def arcana_brain_add(self, content, title, type, source_path):
        self.indexed.append({"title": title, "content": content, "source_path": source_path})
        return {"content": "Indexed."}


class FakeArcana(Loopback):
    """With no `workspaces` named, any exists. `stream` answers with server-sent events."""

    key = "kb_test_key"

    def __init__(self, *workspaces, stream=False):
        super().__init__()
        self.stream = stream
        self.workspaces = {name: Workspace() for name in workspaces}
        self._open = not workspaces

    @property
    def endpoint(self):
        return f"{self.url}/mcp"

    @property
    def calls(self):
        return [request.json["params"] for request in self.requests]

    def handle(self, request):
        name = request.headers.get("X-Kyberagent-Agent")
        if request.headers.get("Authorization") != f"Bearer {self.key}" or not name:
            return Response({"error": "missing auth"}, 401)
        if request.path != "/mcp" or not (self._open or name in self.workspaces):
            return Response({"error": "workspace_not_found"}, 404)
        if request.headers["Accept"] != "application/json, text/event-stream":
            return Response({"error": "Not Acceptable"}, 406)
        workspace, params = self.workspaces.setdefault(name, Workspace()), request.json["params"]
        try:
            answer = result(getattr(workspace, params["name"])(**params["arguments"]))
        except Refusal as refusal:
            answer = result(refusal.message, is_error=True)
        except (AttributeError, TypeError):
            answer = error("Invalid params", -32602)
        if not self.stream:
            return Response(answer)
        progress = {"jsonrpc": "2.0", "method": "notifications/progress", "params": {}}
        events = (json.dumps(message, ensure_ascii=False) for message in (progress, answer))
        body = ": ping\r\n\r\n" + "".join(f"event: message\r\ndata: {e}\r\n\r\n" for e in events)
        return Response(body.encode(), headers={"Content-Type": "text/event-stream"})


def result(value, is_error=False):
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    content = [{"type": "text", "text": text}]
    return {"jsonrpc": "2.0", "id": 1, "result": {"content": content, "isError": is_error}}


def error(message, code=-32000):
    return {"jsonrpc": "2.0", "id": 1, "error": {"code": code, "message": message}}
