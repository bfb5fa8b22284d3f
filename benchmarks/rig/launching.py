"""Timing whole processes."""

import subprocess
import sys
import time
from collections.abc import Sequence

CORE_IMPORTS = (
    "import anyio, httpx, tenacity, structlog, pydantic_settings, opentelemetry.sdk.trace"
)
IMPORT_CORE = (sys.executable, "-c", CORE_IMPORTS)


def seconds_to_run(command: Sequence[object], folder: str) -> float:
    began = time.perf_counter()
    run = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    if run.returncode:
        raise RuntimeError(f"{command} failed:\n{run.stdout}{run.stderr}")
    return time.perf_counter() - began
