"""An ONNX embedding model, run in a child process.

There it cannot delay the app's exit, print to its stderr, crash it, or leave it unsafe to fork.
All the stores of one process share the child, which ends when its parent does.
"""

import contextlib
import functools
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import anyio
import numpy as np

from turnhooks.loop import in_thread
from turnhooks.process import PerProcess
from turnkeep.errors import Unavailable
from turnkeep.store.embedder import Deferred, Floats, Vectors
from turnkeep.text import byte_length

RESTART_AFTER = 30.0
_LOAD_POLL = 0.02
# A query waits for the batch ahead of it, so batches are small.
_BATCH_BYTES = 1500
_PROGRAM = Path(__file__).with_name("model_process.py")
_ENVIRONMENT = {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "OPENBLAS_NUM_THREADS": "1",
}


class _Child:
    """One run of the model's program. Once `fault` is set, it is over."""

    def __init__(self, model: str) -> None:
        self.model = model
        self.settled = threading.Event()
        self.fault: str | None = None
        self.failed_at = 0.0
        self._lock = threading.Lock()
        self._turnstile = threading.Lock()
        threading.Thread(target=self._run, name="turnkeep-model", daemon=True).start()

    def embed_query(self, text: str) -> Vectors:
        return Vectors.of(self.model, self._embed([text], query=True))

    def embed_notes(self, texts: Sequence[str]) -> Vectors:
        rows = [self._embed(batch, query=False) for batch in _batches(texts)]
        return Vectors.of(self.model, np.concatenate(rows))

    def _embed(self, texts: Sequence[str], query: bool) -> Floats:
        # Whoever is next in line holds the turnstile, so a run of batches cannot starve a query.
        with self._turnstile:
            self._lock.acquire()
        try:
            data = b"" if self.fault else self._ask({"texts": texts, "query": query})
        finally:
            self._lock.release()
        if self.fault:
            raise Unavailable(self.fault)
        return np.frombuffer(data, np.float32).reshape(len(texts), -1)

    def _run(self) -> None:
        try:
            self._process = _launch(self.model)
        except OSError as error:
            self._fail(f"could not be started ({type(error).__name__})")
            self.settled.set()
            return
        self._ask(None)
        self.settled.set()
        self._process.wait()
        with self._lock, contextlib.suppress(OSError), self._process:  # Closes the pipes.
            self._fail("stopped")

    def _ask(self, request: object) -> bytes:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        try:
            if request:
                requests.write(json.dumps(request).encode() + b"\n")
                requests.flush()
            header = json.loads(replies.readline())
            data = replies.read(header["bytes"])
            cause = header.get("error") or ("" if len(data) == header["bytes"] else "cut off")
        except (OSError, ValueError):
            data, cause = b"", "its process ended"
        if cause:
            self._fail(f"{'failed' if request else 'could not be loaded'} ({cause})")
        return data

    def _fail(self, what: str) -> None:
        self.failed_at = time.monotonic()
        self.fault = self.fault or (
            f"The embedding model {self.model} {what}, so recall ranks by keyword. Check "
            "TURNKEEP_EMBEDDING_MODEL and that it can be downloaded, or set "
            "TURNKEEP_RANKING=keyword."
        )


def _batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += byte_length(text)
        if size >= _BATCH_BYTES or end == len(texts):
            yield texts[start:end]
            start, size = end, 0


def _launch(model: str) -> "subprocess.Popen[bytes]":
    if getattr(sys, "frozen", False):  # sys.executable would start the app itself.
        raise FileNotFoundError
    return subprocess.Popen(
        [sys.executable, "-P", str(_PROGRAM), model, json.dumps(list(map(str, sys.path)))],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, **_ENVIRONMENT},
    )


_children: PerProcess[dict[str, _Child]] = PerProcess(dict)


class LocalModel:
    def __init__(self, name: str) -> None:
        self.name = name

    async def embed(self, texts: Sequence[str]) -> Vectors:
        child = self._child()
        # Polled, because a thread that waited out a download would hold up a fork.
        while not child.settled.is_set():
            await anyio.sleep(_LOAD_POLL)
        return await in_thread(child.embed_notes, texts)

    async def embed_query(self, text: str) -> Deferred | None:
        child = self._child()
        return functools.partial(child.embed_query, text) if child.settled.is_set() else None

    async def close(self) -> None:
        pass

    def _child(self) -> _Child:
        children = _children.get()
        child = children.get(self.name)
        if not child or (child.fault and time.monotonic() > child.failed_at + RESTART_AFTER):
            child = children[self.name] = _Child(self.name)
        return child
