"""The core examples, run as a user would run them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.loopback import Loopback, Response

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture(autouse=True)
def no_model_download(isolated, monkeypatch):
    monkeypatch.setenv("TURNKEEP_RANKING", "keyword")


def run(name, *arguments, typed="", **variables):
    command = [sys.executable, EXAMPLES / name, *arguments]
    environment = os.environ | variables
    done = subprocess.run(command, input=typed, capture_output=True, text=True, env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_quickstart_remembers_across_processes_for_one_user():
    _, _, ana, bo = run("quickstart.py").split("===")
    assert "vegetarian" in ana.partition("<!-- /turnkeep:memory -->")[0]
    assert "turnkeep:memory" not in bo


def test_the_quickstart_chats_when_an_endpoint_is_set():
    class Model(Loopback):
        def handle(self, request):
            return Response({"choices": [{"message": {"content": "Try a dal."}}]})

    with Model() as model:
        output = run("quickstart.py", OPENAI_BASE_URL=f"{model.url}/v1/")
    assert output.count("Try a dal.") >= 3
    assert {request.path for request in model.requests} == {"/v1/chat/completions"}
    assert [b"vegetarian" in request.body for request in model.requests] == [True, True, False]


def test_a_wrapped_loop_remembers_its_last_run():
    assert run("wrap_a_loop.py", typed="I keep bees.\n") == "I keep bees.\n"
    assert "user: I keep bees." in run("wrap_a_loop.py", typed="Any gift ideas?\n")


def test_a_decorated_handler_keeps_users_apart():
    last = run("decorate_a_handler.py").split("For ")[-1]
    assert ("Porto" in last, "Ghent" in last) == (True, False)


def test_hooks_run_alone():
    assert '"reply": "Today is' in run("hooks_alone.py")
