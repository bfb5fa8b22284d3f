import os
import signal

import pytest
from hypothesis import settings

pytest_plugins = [
    "pytester",
    "tests.support.no_skips",
    "tests.support.servers",
    "tests.support.telemetry",
]

os.environ.update(
    ORT_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    MEM0_TELEMETRY="False",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    LANGSMITH_TRACING="false",
    UPSTASH_DISABLE_TELEMETRY="1",
)

# A shell's background job ignores Ctrl-C, and so would the programs that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SETTINGS_PREFIXES = (
    "TURNKEEP_",
    "HINDSIGHT_",
    "SUPERMEMORY_",
    "MEM0_API",
    "MEM0_BASE",
    "MEM0_INFER",
    "MEM0_SELF",
    "MEM0_TOP",
    "UPSTASH_REDIS",
    "UPSTASH_TOP",
    "ARCANA_",
    "OPENAI_API",
    "OPENAI_BASE",
    "ANTHROPIC_",
)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test runs in a folder of its own, and never sees the developer's real services."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(SETTINGS_PREFIXES)]:
        monkeypatch.delenv(name)
