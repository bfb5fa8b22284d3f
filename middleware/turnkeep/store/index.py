"""One scope's notes in memory, as columns with a row for each note that is searched."""

from collections.abc import Sequence, Set
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from turnkeep.profile import Fact, Profile
from turnkeep.store.embedder import STORED, Floats
from turnkeep.store.notes import Role, StoredNote
from turnkeep.store.postings import TERM, Postings
from turnkeep.store.traits import Trait
from turnkeep.text import byte_length

NONE = -1
CONVERSATION_GAP = 1800.0
"""Without a session, a silence this long starts a new conversation."""

_COLUMNS: dict[str, type[np.generic]] = {
    "number": np.int64,
    "moment": np.float64,
    "day": np.int32,
    "before": np.intp,
    "after": np.intp,
    "terms": np.float32,
    "size": np.float32,
    "traits": np.uint8,
    "alive": np.bool_,
    "embedded": np.bool_,
}
# What a note and a fact cost beyond their text, as measured.
_NOTE_BYTES = 800
_FACT_BYTES = 3000
_INDEX_BYTES = 16_000
_NOTES_TO_TRUST_A_MEAN = 20
# In bytes. Being shorter than a sentence earns a note nothing more.
_LEAST_COST = 80


class Entry(NamedTuple):
    """A searched note. `facts` are those that its text states."""

    exchange: str
    part: int
    role: Role
    text: str
    at: datetime
    session: str | None
    facts: list[Fact]


class Index:
    """`before` and `after` are the rows said next to one in its conversation, or `NONE`.

    A removed note keeps its row, emptied. Use an index from one thread at a time.
    """

    def __init__(self) -> None:
        self.entries: list[Entry | None] = []
        self.postings = Postings()
        self.profile = Profile()
        self.facts: dict[int, Fact] = {}
        self.row_of_fact: dict[str, int] = {}
        self.space: str | None = None
        self.last_number = 0
        self.removed = 0
        self._columns = {name: np.zeros(0, kind) for name, kind in _COLUMNS.items()}
        self._vectors: Floats = np.zeros((0, 0), np.float32)
        self._vector_sum = np.zeros(0)
        self._latest: dict[str | None, tuple[int, float]] = {}
        self._text_bytes = 0

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column][: len(self)]

    @property
    def vectors(self) -> Floats:
        """Zeros for a note that has none."""
        return self._vectors[: len(self)]

    @property
    def nbytes(self) -> int:
        objects = _INDEX_BYTES + _NOTE_BYTES * len(self) + _FACT_BYTES * len(self.facts)
        return objects + self._text_bytes + self.postings.nbytes + self._vectors.nbytes

    def add(self, notes: Sequence[StoredNote]) -> None:
        """Take in notes that are newer than all here, with each exchange's together."""
        first = len(self)
        rows: list[tuple[object, ...]] = []
        row_of_passage: dict[tuple[str, int], int] = {}
        facts: dict[int, Fact] = {}
        for note in notes:
            row = row_of_passage.get((note.exchange, note.part), NONE)
            if note.terms:
                row = len(self)
                rows.append(self._enter(note))
            if note.fact:
                fact = facts[note.number] = Fact.from_json(note.fact)
                self.row_of_fact[fact.id] = row
                for holder in {row, row_of_passage.get((note.exchange, note.part), row)}:
                    self.entry(holder).facts.append(fact)
            else:
                row_of_passage[note.exchange, note.part] = row
        if rows:
            self._append(first, rows)
            self.postings.add(first, [note.terms for note in notes if note.terms])
        traits = self["traits"]
        for fact in facts.values():
            traits[self.row_of_fact[fact.id]] |= _traits_of(fact)
        self.facts.update(facts)
        self.profile.add(facts.values())
        self.last_number = notes[-1].number if notes else self.last_number

    def entry(self, row: int) -> Entry:
        entry = self.entries[row]
        assert entry is not None
        return entry

    def centre(self) -> Floats:
        """The mean vector, held near zero while there are too few to show what is typical."""
        count = np.count_nonzero(self["embedded"]) + _NOTES_TO_TRUST_A_MEAN
        return (self._vector_sum / count).astype(np.float32)

    def use_space(self, space: str, dimensions: int) -> None:
        self.space = space
        self._vectors = np.zeros((len(self._columns["number"]), dimensions), np.float32)
        self._vector_sum = np.zeros(dimensions)
        self["embedded"][:] = False

    def set_vectors(self, vectors: Sequence[tuple[int, bytes]]) -> None:
        if vectors:
            numbers, stored = zip(*vectors, strict=True)
            rows = self["number"].searchsorted(numbers)
            self._put_vectors(rows, np.frombuffer(b"".join(stored), STORED).reshape(len(rows), -1))
            self["embedded"][rows] = True

    def unembedded(self) -> list[int]:
        """Note numbers, oldest first."""
        numbers: list[int] = self["number"][self["alive"] & ~self["embedded"]].tolist()
        return numbers

    def keep_only(self, numbers: Set[int]) -> None:
        gone = np.flatnonzero(self["alive"] & ~np.isin(self["number"], list(numbers)))
        self.removed += len(gone)
        self["alive"][gone] = self["embedded"][gone] = False
        self["terms"][gone] = self["traits"][gone] = 0
        self._put_vectors(gone, self._vectors[gone] * 0)
        for row in gone:
            self.entries[row] = None
        self.postings.keep_only(self["alive"])
        if dropped := self.facts.keys() - numbers:
            for number in dropped:
                del self.facts[number]
            self.row_of_fact = {fact.id: self.row_of_fact[fact.id] for fact in self.facts.values()}
            self.profile = Profile(self.facts.values())

    def _put_vectors(self, rows: NDArray[np.intp], vectors: NDArray[Any]) -> None:
        vectors = vectors.astype(np.float32)
        self._vector_sum += (vectors - self._vectors[rows]).sum(axis=0, dtype=np.float64)
        self._vectors[rows] = vectors

    def _enter(self, note: StoredNote) -> tuple[object, ...]:
        at = datetime.fromisoformat(note.at)
        moment, row = at.timestamp(), len(self)
        before, last_moment = self._latest.get(note.session, (NONE, moment))
        if note.fact or (not note.session and abs(moment - last_moment) > CONVERSATION_GAP):
            before = NONE
        if not note.fact:
            self._latest[note.session] = row, moment
        self.entries.append(
            Entry(note.exchange, note.part, note.role, note.text, at, note.session, [])
        )
        size, terms = byte_length(note.text), len(note.terms) // TERM.itemsize
        self._text_bytes += size
        size = max(size, _LEAST_COST)
        return note.number, moment, at.toordinal(), before, NONE, terms, size, note.traits, True

    def _append(self, first: int, rows: Sequence[tuple[object, ...]]) -> None:
        if len(self) > len(self._columns["number"]):
            capacity = len(self) + len(self) // 8
            self._columns = {name: _grown(old, capacity) for name, old in self._columns.items()}
            self._vectors = _grown(self._vectors, capacity)
        for name, values in zip(_COLUMNS, zip(*rows, strict=True), strict=False):
            self[name][first:] = values
        following = first + np.flatnonzero(self["before"][first:] != NONE)
        self["after"][self["before"][following]] = following


def _traits_of(fact: Fact) -> int:
    guides_advice = fact.category in ("preference", "safety", "instruction")
    return Trait.STATES_FACT + Trait.STATES_PREFERENCE * guides_advice


def _grown(array: NDArray[Any], capacity: int) -> NDArray[Any]:
    grown = np.zeros((capacity, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown
