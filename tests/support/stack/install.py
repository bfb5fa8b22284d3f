"""Installing the servers, once for each user of a machine."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

# Outside the checkout, which the account that runs Postgres may be unable to read.
HOME = Path(os.environ.get("TEST_SERVERS_HOME") or f"/var/tmp/turnkeep-servers-{os.getuid()}")
DATABASES = HOME / "databases"
HINDSIGHT = HOME / "hindsight"
MODEL = HOME / "model"

_MODEL_FILES = (
    "onnx/model.onnx",
    "config.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
)


def install():
    HOME.mkdir(mode=0o755, parents=True, exist_ok=True)
    if HOME.lstat().st_uid != os.getuid():
        sys.exit(f"{HOME} belongs to another user. Set TEST_SERVERS_HOME to a folder of your own.")
    packages = ("postgresql=18", "pgvector", "redis-server")
    _once(
        DATABASES, ["micromamba", "create", "-qy", "-p", DATABASES, "-c", "conda-forge", *packages]
    )
    _once(
        HINDSIGHT,
        [sys.executable, "-m", "venv", HINDSIGHT],
        [HINDSIGHT / "bin/pip", "install", "-q", "hindsight-api-slim[local-onnx]==1.2.0"],
    )
    download = [HINDSIGHT / "bin/hf", "download", "--local-dir", MODEL]
    _once(MODEL, [*download, "Xenova/all-MiniLM-L6-v2", *_MODEL_FILES])


def _once(folder, *commands):
    """Build a folder afresh, unless these same packages were installed there to the end."""
    stamp = folder / ".installed"
    recipe = " ".join(map(str, commands[-1]))
    if stamp.exists() and stamp.read_text() == recipe:
        return
    print(f"Installing {folder}", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    environment = {**os.environ, "HF_HUB_DISABLE_TELEMETRY": "1"}
    for command in commands:
        subprocess.run(command, check=True, env=environment, stdout=sys.stderr, umask=0o022)
    stamp.write_text(recipe)
