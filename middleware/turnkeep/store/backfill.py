"""Giving vectors to notes that have none, or have another model's."""

from collections.abc import Sequence

from turnhooks.loop import in_thread
from turnkeep.errors import Rejected
from turnkeep.store.backlog import BATCH, Backlog, Unembedded
from turnkeep.store.embedder import STORED, Embedder, Vectors
from turnkeep.store.worker import Report

_MOST_WANTED = 10_000


class Backfill:
    """Takes first the notes that a recall has missed, then new ones, then all the rest."""

    def __init__(self, backlog: Backlog, embedder: Embedder) -> None:
        self._backlog = backlog
        self._embedder = embedder
        self._space: str | None = None
        self._wanted: list[int] = []
        # Each namespace is converted once, or two processes with different models would undo
        # each other's work for ever.
        self._converted: set[tuple[str, str]] = set()

    def want(self, space: str, numbers: Sequence[int]) -> None:
        self._space = space
        self._wanted = [*self._wanted, *numbers][-_MOST_WANTED:]

    async def step(self, report: Report) -> bool:
        space = self._space or await self._probe()
        wanted, self._wanted = self._wanted[-BATCH:], self._wanted[:-BATCH]
        notes = await in_thread(self._next, space, wanted)
        made = list(zip(notes, await self._embed(notes, report), strict=True)) if notes else []
        if made and self._space == space:
            await in_thread(self._backlog.save_vectors, space, made)
        return bool(notes or wanted)

    def _next(self, space: str, wanted: Sequence[int]) -> list[Unembedded]:
        if wanted:
            return self._backlog.lacking(space, wanted)
        namespaces = self._backlog.namespaces_to_index()
        for namespace in namespaces:
            if notes := self._backlog.never_embedded(namespace):
                return notes
        for namespace in namespaces:
            if (namespace, space) not in self._converted:
                if notes := self._backlog.embedded_outside(namespace, space):
                    return notes
                self._converted.add((namespace, space))
        return []

    async def _embed(self, notes: Sequence[Unembedded], report: Report) -> list[bytes | None]:
        try:
            vectors = await self._vectors([note.text for note in notes])
        except Rejected as refusal:
            # If even the probe is refused, the fault is not in these notes.
            await self._probe()
            if len(notes) > 1:
                return [(await self._embed([note], report))[0] for note in notes]
            report(refusal)
            return [None]
        return [row.tobytes() for row in vectors.rows.astype(STORED)]

    async def _probe(self) -> str:
        return (await self._vectors(["hello"])).space

    async def _vectors(self, texts: Sequence[str]) -> Vectors:
        vectors = await self._embedder.embed(texts)
        self._space = vectors.space
        return vectors
