"""Where the contestants run: the peers' virtual environment, and variables that keep all local."""

import functools
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Not shared with mem0: litellm needs an older `tokenizers` than the one its embedder is given.
PEERS = ROOT / ".cache" / "chat-peers"
PEER_PACKAGES = ("hindsight-litellm==0.5.4", "supermemory-openai-sdk[async]==1.0.10")

_NO_TELEMETRY = {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MEM0_TELEMETRY": "False",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
}
_SETTINGS = (
    "TURNKEEP_",
    "HINDSIGHT_",
    "SUPERMEMORY_",
    "MEM0_",
    "UPSTASH_",
    "ARCANA_",
    "OPENAI_",
    "ANTHROPIC_",
)


def isolate() -> None:
    """Keep this process and its children from the developer's own services and settings."""
    for name in [name for name in os.environ if name.startswith(_SETTINGS)]:
        del os.environ[name]
    os.environ.update(_NO_TELEMETRY)


@functools.cache
def peer_python() -> Path:
    """Installs the peers on first use, with the same OpenAI SDK as ours."""
    from importlib.metadata import version

    python, record = PEERS / "bin" / "python", PEERS / "installed.txt"
    packages = [*PEER_PACKAGES, f"openai=={version('openai')}"]
    if not (record.exists() and record.read_text().split() == packages):
        subprocess.run([sys.executable, "-m", "venv", "--clear", PEERS], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
        record.write_text("\n".join(packages))
    return python
