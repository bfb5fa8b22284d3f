import json
import re
import zlib
from datetime import UTC, datetime, timedelta

from tests.support.loopback import Loopback, Response
from turnkeep.scope import scope_of
from turnkeep.testing.conformance.driver import Driver

MARCH = datetime(2025, 3, 3, 9, tzinfo=UTC)
JUNE = datetime(2025, 6, 9, 9, tzinfo=UTC)
MESSAGE = {"recall": "message"}
UNRELATED = (
    "The boiler was serviced on Monday.",
    "Sourdough needs a long, cold proof.",
    "Python decorators wrap a function.",
    "The violin needs new strings.",
)


class Ana:
    """One user's side of a Memory."""

    def __init__(self, memory, store):
        self.memory = memory
        self.store = store

    def say(self, *texts, reply="", at=None, session=None, flush=True):
        """With `at`, the texts are a minute apart."""
        for number, text in enumerate(texts):
            messages = [{"role": "user", "content": text}]
            messages += [{"role": "assistant", "content": reply}] * bool(reply)
            when = at and at + timedelta(minutes=number)
            self.memory.retain(messages, user="ana", at=when, session=session)
        if flush:
            assert self.memory.flush(timeout=100)
        return self

    def recall(self, query=None, at=None):
        return self.memory.recall(query, user="ana", at=at)

    def texts(self, query=None, at=None):
        return [item.text for item in self.recall(query, at).items]

    def forget(self, id=None):
        self.memory.forget(user="ana", id=id)

    def items(self):
        return Driver(self.store).items(scope_of("ana"))

    def said(self):
        return [exchange.user for exchange in Driver(self.store).exchanges(scope_of("ana"))]


class FakeEndpoint(Loopback):
    """OpenAI's embeddings and chat routes. It knows that a few words mean the same."""

    SAME = (("parking", "lot", "garage"), ("pet", "dog", "beagle"), ("food", "curry", "soup"))

    def __init__(self):
        super().__init__()
        self.dimensions = 64
        self.facts = lambda message, known: []

    def options(self, model="small"):
        return {"ranking": "hybrid", "embedding_url": self.url, "embedding_model": model}

    @property
    def embedded(self):
        return [text for request in self.requests for text in request.json.get("input", ())]

    def handle(self, request):
        if request.path == "/embeddings":
            vectors = [self._vector(text, request.json["model"]) for text in request.json["input"]]
            return Response({"data": [{"index": i, "embedding": v} for i, v in enumerate(vectors)]})
        asked = json.loads(request.json["messages"][-1]["content"])
        answer = json.dumps({"facts": self.facts(asked["message"], asked["known"])})
        return Response({"choices": [{"message": {"content": answer}}]})

    def _vector(self, text, model):
        words = set(re.findall(r"\w+", text.lower()))
        vector = [0.0] * self.dimensions
        meanings = [place for place, same in enumerate(self.SAME) if words & set(same)]
        other = len(self.SAME) + zlib.crc32(text.encode()) % (self.dimensions - len(self.SAME))
        for place in meanings or [other]:
            vector[(place + len(model)) % self.dimensions] = 1.0
        return vector
