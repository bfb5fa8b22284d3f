"""The indexes of recently used scopes, each brought up to date before it is read."""

import contextlib
import threading
from collections import OrderedDict
from collections.abc import Iterator

from turnkeep.errors import Unavailable
from turnkeep.store.embedder import Vectors
from turnkeep.store.index import Index
from turnkeep.store.tables import Revision, Tables

_UNREAD = Revision("", 0, 0)
_LARGEST_SHARE = 0.75


class _Follower:
    """An index, and how far it has read."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.counted_bytes = 0
        self.reset()

    def reset(self) -> None:
        self.index = Index()
        self.revision = _UNREAD
        self.vectors_version = 0

    def follow(self, tables: Tables, scope: str, like: Vectors | None) -> None:
        latest = tables.revision(scope) or _UNREAD
        # A version that went back means a restored backup.
        if latest.epoch != self.revision.epoch or latest.version < self.revision.version:
            self.reset()
        if latest.removals != self.revision.removals and self.index.last_number:
            self.index.keep_only(tables.note_numbers(scope))
            if self.index.removed > len(self.index) // 4:
                self.reset()
        index = self.index
        if latest.version != self.revision.version:
            index.add(tables.notes_since(scope, self.revision.version, index.last_number))
        self.revision = latest
        if like is None:
            return
        if like.space != index.space:
            index.use_space(like.space, like.rows.shape[1])
            self.vectors_version = 0
        if latest.version != self.vectors_version:
            for page in tables.vectors_between(
                scope, self.vectors_version, latest.version, like.space
            ):
                index.set_vectors(page)
            self.vectors_version = latest.version


class IndexCache:
    """Keeps within `max_bytes`, counting no one scope as more than most of it.

    A scope that is larger still has to be held whole, and would otherwise be read again after
    every other user's turn.
    """

    def __init__(self, tables: Tables, max_bytes: float) -> None:
        self._tables = tables
        self._max_bytes = max_bytes
        self._followers: OrderedDict[str, _Follower] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def current(self, scope: str, like: Vectors | None = None) -> Iterator[Index]:
        """The scope as the database has it now, with vectors comparable to `like`."""
        with self._lock:
            follower = self._followers.get(scope) or _Follower()
            self._followers[scope] = follower
            self._followers.move_to_end(scope)
        with follower.lock:
            try:
                follower.follow(self._tables, scope, like)
            except Unavailable:
                raise  # The database failed between two steps, and the next call resumes there.
            except BaseException:
                follower.reset()
                raise
            finally:
                self._count(scope, follower)
            yield follower.index

    def drop(self, scope: str) -> None:
        with self._lock:
            if follower := self._followers.pop(scope, None):
                self._bytes -= follower.counted_bytes

    def _count(self, scope: str, follower: _Follower) -> None:
        size = min(follower.index.nbytes, int(self._max_bytes * _LARGEST_SHARE))
        with self._lock:
            if self._followers.get(scope) is follower:
                self._bytes += size - follower.counted_bytes
                follower.counted_bytes = size
                self._followers.move_to_end(scope)
            while self._bytes > self._max_bytes and len(self._followers) > 1:
                self._bytes -= self._followers.popitem(last=False)[1].counted_bytes
