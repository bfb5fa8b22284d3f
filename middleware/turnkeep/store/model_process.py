"""The program that runs the embedding model: `python -P model_process.py MODEL PATH`.

It reads a JSON line of texts, and answers with a JSON line and then that many bytes of vectors.
It is run by path, and imports nothing of ours, so that it starts quickly.
"""

import itertools
import json
import os
import signal
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO

ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")


def load(name: str) -> Any:
    """One of fastembed's models, or a mean-pooled ONNX export in a folder or on the hub."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from huggingface_hub.constants import HF_HUB_CACHE

    # fastembed would keep models in the temporary folder, where a restart loses them.
    options: dict[str, Any] = {"threads": 1, "cache_dir": HF_HUB_CACHE}
    known = {model["model"].lower() for model in TextEmbedding.list_supported_models()}
    if name.lower() not in known:
        folder = Path(name) if Path(name).is_dir() else None
        present = [file for file in ONNX_FILES if folder and (folder / file).exists()]
        TextEmbedding.add_custom_model(
            name,
            PoolingType.MEAN,
            normalization=True,
            sources=ModelSource(hf=name),
            dim=0,
            model_file=(present or ONNX_FILES)[0],
        )
        options["specific_model_path"] = str(folder) if folder else None
    return TextEmbedding(name, **options)


def serve(name: str, requests: Iterable[bytes], replies: BinaryIO) -> None:
    def reply(data: bytes = b"", **header: object) -> None:
        replies.write(json.dumps({"bytes": len(data), **header}).encode() + b"\n" + data)
        replies.flush()

    try:
        model = load(name)
        reply()
        for request in map(json.loads, requests):
            embed = model.query_embed if request["query"] else model.passage_embed
            # One at a time is as quick on one core, and a text's vector then never varies.
            vectors = embed(request["texts"], batch_size=1)
            reply(b"".join(vector.astype("float32").tobytes() for vector in vectors))
    except Exception as error:
        reply(error=type(error).__name__)


def listen() -> Iterator[bytes]:
    """The requests. A thread waits for the first, to notice if the parent ends before it."""

    def first() -> bytes:
        # Leave at once, even in the middle of a download.
        return sys.stdin.buffer.readline() or os._exit(0)

    awaited = ThreadPoolExecutor(1).submit(first)
    return itertools.chain(map(Future.result, [awaited]), sys.stdin.buffer)


def main() -> None:
    # Ctrl-C reaches the whole process group, and the app may well carry on after it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The app may have found its packages in a place where a bare interpreter would not look.
    sys.path += json.loads(sys.argv[2])
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not pass for a reply.
    try:
        serve(sys.argv[1], listen(), replies)
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
