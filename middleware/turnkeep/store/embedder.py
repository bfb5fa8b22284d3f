"""What turns text into vectors."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
STORED = np.dtype(">f2")
"""How a vector is kept in the database."""


class Vectors(NamedTuple):
    """A row of unit length for each text. Rows are compared only within one `space`."""

    space: str
    rows: Floats

    @classmethod
    def of(cls, model: str, rows: Floats) -> "Vectors":
        lengths = np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.float32(1e-12))
        # An endpoint may put another model behind the same name.
        return cls(f"{model}/{rows.shape[1]}", rows / lengths)


Deferred = Callable[[], Vectors]
"""May block, so call it off the loop. Running a model there saves a recall one change of thread."""


class Embedder(Protocol):
    """Its faults are `Failure`s."""

    async def embed(self, texts: Sequence[str]) -> Vectors:
        """Waits for the model, however long that takes."""

    async def embed_query(self, text: str) -> Deferred | None:
        """Answers soon: with None while the model is loading."""

    async def close(self) -> None: ...
