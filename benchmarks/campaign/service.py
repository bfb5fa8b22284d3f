"""A Hindsight that logs every write, and misbehaves in spells."""

import collections
import random
import time

from tests.support.fake_hindsight import FakeHindsight, is_retain
from tests.support.loopback import HANG, LOSE_REPLY, Response

_RECALLED = 4


class Service(FakeHindsight):
    """`writes` has the time, bank and text of each store, even one that repeats a document."""

    def __init__(self, seed):
        super().__init__()
        self.requests = collections.deque(maxlen=1)
        self.writes = []
        self.fault = self._misbehave
        self._chance = random.Random(seed)
        self._spells = {}

    def suffer(self, spell, seconds):
        self._spells[spell] = time.monotonic() + seconds

    def recover(self):
        self._spells.clear()

    def _misbehave(self, request):
        def under(spell, share=1.0):
            return time.monotonic() < self._spells.get(spell, 0) and self._chance.random() < share

        if under("outage"):
            return Response(status=503)
        if under("throttling", 0.5):
            return Response(status=429, headers={"Retry-After": "1"})
        if under("hang", 0.05):
            return HANG
        if under("slowness", 0.3):
            time.sleep(1)
        return LOSE_REPLY if is_retain(request) and under("lost replies", 0.7) else None

    def _store(self, bank, items):
        self.writes += [(time.time(), bank, item["content"]) for item in items]
        super()._store(bank, items)

    def _recall(self, documents, body, missing):
        # The oldest are the likeliest to be ones that should have been forgotten.
        oldest = dict(zip(range(_RECALLED), documents.values(), strict=False))
        return super()._recall(oldest, body, missing)
