"""The examples, run as a user would run them, on the embedded store."""

import contextlib
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from tests.integrations.checks import ANSWER, FACTS, blocks_in, user
from tests.support.loopback import eventually
from turnkeep import Memory

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def no_embedding_model(isolated, monkeypatch):
    monkeypatch.setenv("TURNKEEP_RANKING", "keyword")


@pytest.mark.parametrize(
    "name",
    [
        "openai_client",
        "anthropic_client",
        "pydantic_ai_agent",
        "langchain_agent",
        "openai_agents_runner",
    ],
)
def test_a_second_run_remembers_the_first(model, monkeypatch, capsys, name):
    for message in ("I keep bees.", "What could I sell from the bees?"):
        monkeypatch.setattr(sys, "argv", [name, message])
        # A thread of its own, as the frameworks leave an event loop set on theirs.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(runpy.run_path, str(EXAMPLES / f"{name}.py")).result()
        assert capsys.readouterr().out.endswith(f"{ANSWER}\n")
    assert [blocks_in(body) for body in model.bodies] == [0, 1]
    assert "keep bees" in str(model.bodies[1])


@contextlib.contextmanager
def service(log):
    tokens = json.dumps({f"token-{name}": name for name in FACTS})
    with socket.create_server(("127.0.0.1", 0)) as listener, log.open("w") as output:
        options = ["--app-dir", EXAMPLES, "--workers", "2", "--fd", str(listener.fileno())]
        options += ["--timeout-worker-healthcheck", "60"]
        server = subprocess.Popen(
            [sys.executable, "-m", "uvicorn", "fastapi_service:app", *options],
            env={**os.environ, "CHAT_TOKENS": tokens},
            pass_fds=[listener.fileno()],
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            eventually(lambda: log.read_text().count("startup complete") == 2, timeout=60)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            with httpx.Client(base_url=url, headers={"Connection": "close"}, timeout=30) as client:
                yield client
        finally:
            server.terminate()
            try:
                server.wait(30)
            except subprocess.TimeoutExpired:
                os.killpg(server.pid, signal.SIGKILL)
                raise


def as_user(name, message=None):
    body = {"json": {"messages": [user(message)]}} if message else {}
    return {"headers": {"Authorization": f"Bearer token-{name}"}, **body}


def test_the_web_service_under_two_workers(model, tmp_path):
    log = tmp_path / "uvicorn.log"
    with service(log) as web, ThreadPoolExecutor(6) as pool:

        def chat(name, message):
            assert web.post("/chat", **as_user(name, message)).text == ANSWER

        def hang_up(name):
            with web.stream("POST", "/chat", **as_user(name, "I keep ferrets")) as response:
                assert next(response.iter_text()) == "Try"

        assert web.post("/chat", **as_user("stranger", "Hello")).status_code == 401
        for name, fact in FACTS.items():
            chat(name, fact)

        model.gate.clear()
        list(pool.map(hang_up, list(FACTS) * 3))
        eventually(lambda: log.read_text().count("abandoned") == 6)
        chats = [pool.submit(chat, name, f"I am {name}. Bees or clocks?") for name in [*FACTS] * 3]
        eventually(lambda: len(model.requests) == 14)
        model.gate.set()
        for each in chats:
            each.result()

        assert web.delete("/memory", **as_user("bo")).status_code == 204
        chat("ana", "I also grow quinces")

    for sent in map(json.dumps, model.bodies[8:14]):
        for name, fact in FACTS.items():
            assert (fact[2:] in sent) == (f"I am {name}" in sent)
    assert log.read_text().count("shutdown complete") == 2
    assert "Traceback" not in log.read_text()
    with Memory() as memory:
        assert not list(memory.queue.jobs("pending"))
        known = memory.recall("quinces, bees and ferrets", user="ana").text
        assert ("quinces" in known, "keep bees" in known, "ferrets" in known) == (True, True, False)
        assert memory.recall("clocks", user="bo").text == ""
