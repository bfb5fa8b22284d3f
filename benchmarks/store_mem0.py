"""mem0's embedded mode, driven by store.py: a JSON request a line in, a JSON answer a line out.

It runs in a virtual environment of its own: `python store_mem0.py MODEL FOLDER`.
"""

import json
import os
import sys
import time
from importlib.metadata import version
from pathlib import Path

# About as many as fit Turnkeep's default budget.
TOP_K = 30
STOP_WORDS = "a an and are at did do for how i in is it me my of on that the to was what with you"


def build(model, folder):
    os.environ.update(
        MEM0_TELEMETRY="False",
        MEM0_DIR=str(folder),
        ORT_DISABLE_TELEMETRY="1",
        HF_HUB_DISABLE_TELEMETRY="1",
    )
    from fastembed import SparseTextEmbedding, TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from huggingface_hub.constants import HF_HUB_CACHE
    from mem0 import Memory

    os.environ["FASTEMBED_CACHE_PATH"] = HF_HUB_CACHE
    TextEmbedding.add_custom_model(
        model,
        PoolingType.MEAN,
        normalization=True,
        sources=ModelSource(hf=model),
        dim=384,
        model_file="onnx/model_quantized.onnx",
    )
    # mem0 insists on an LLM, though `infer=False` never calls it.
    no_llm = {"api_key": "unused", "openai_base_url": "http://127.0.0.1:9"}
    vectors = {"path": str(folder / "qdrant"), "embedding_model_dims": 384, "on_disk": True}
    memory = Memory.from_config(
        {
            "embedder": {"provider": "fastembed", "config": {"model": model}},
            "vector_store": {"provider": "qdrant", "config": vectors},
            "llm": {"provider": "openai", "config": no_llm},
            "history_db_path": str(folder / "history.db"),
        }
    )
    # Its BM25 "model" is a list of stop words. Supplying one saves a download.
    (folder / "english.txt").write_text("\n".join(STOP_WORDS.split()))
    return memory, SparseTextEmbedding("Qdrant/bm25", specific_model_path=str(folder))


def main():
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    memory, bm25 = build(sys.argv[1], Path(sys.argv[2]))
    print(json.dumps(version("mem0ai")), file=answers, flush=True)
    for request in map(json.loads, sys.stdin):
        memory.vector_store._bm25_encoder = request.get("bm25", True) and bm25
        started = time.perf_counter()
        for text in request.get("add", ()):
            memory.add(text, user_id="ana", infer=False)
        if query := request.get("search"):
            assert memory.search(query, filters={"user_id": "ana"}, top_k=TOP_K)["results"]
        print(time.perf_counter() - started, file=answers, flush=True)


if __name__ == "__main__":
    main()
