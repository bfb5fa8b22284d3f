"""The real Hindsight server, with a small embedding model and no calls to the outside."""

import os

from tests.support.stack import install
from tests.support.stack.process import Server

_OFFLINE = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "ORT_DISABLE_TELEMETRY": "1",
}


class Hindsight(Server):
    """With `llm="none"` it stores text as it is. With "mock" it extracts facts and reflects."""

    def __init__(self, database_url, llm="none", key=None):
        super().__init__()
        self._settings = {
            "HOST": "127.0.0.1",
            "DATABASE_URL": database_url,
            "LLM_PROVIDER": llm,
            "EMBEDDINGS_PROVIDER": "onnx",
            "EMBEDDINGS_ONNX_MODEL_PATH": install.MODEL / "onnx/model.onnx",
            "EMBEDDINGS_ONNX_TOKENIZER_NAME_OR_PATH": install.MODEL,
            "EMBEDDINGS_ONNX_QUERY_PREFIX": "",
            "EMBEDDINGS_ONNX_PASSAGE_PREFIX": "",
            "RERANKER_PROVIDER": "rrf",
            "MCP_ENABLED": "false",
            "LOG_LEVEL": "warning",
            "WORKER_POLL_INTERVAL_MS": 100,
        }
        if key:
            extension = "hindsight_api.extensions.builtin.tenant:ApiKeyTenantExtension"
            self._settings.update(TENANT_EXTENSION=extension, TENANT_API_KEY=key)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def prepare(self):
        # It reads the nearest .env, which must not be one in a folder above.
        (self.folder / ".env").touch()
        settings = {**self._settings, "PORT": self.port}
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            **_OFFLINE,
            **{f"HINDSIGHT_API_{name}": str(value) for name, value in settings.items()},
        }

    def command(self):
        return [install.HINDSIGHT / "bin/hindsight-api"]
