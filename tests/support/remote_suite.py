"""What every provider behind HTTP must do, alone and through `Memory`."""

import contextlib
import json
import os
import subprocess
import sys

import pytest

from tests.support.loopback import Response, eventually
from turnkeep import Slot
from turnkeep.errors import AccessDenied, Rejected, Unavailable
from turnkeep.testing import FaultConformance, ProviderConformance

BEES = "I keep bees behind the mill."
QUESTION = "Where do I keep my bees?"
_RETAIN_AND_EXIT = f"""
import sys
from turnkeep import Memory, Slot

memory = Memory(slots={{"memory": Slot(sys.argv[1], capture="user")}})
memory.retain({BEES!r}, user="ana")
"""


class RemoteConformance(ProviderConformance, FaultConformance):
    """Supply `server` and `provider` fixtures."""

    @pytest.fixture
    def inject(self, server):
        @contextlib.contextmanager
        def inject(error_class):
            status = {Unavailable: 503, AccessDenied: 401, Rejected: 422}[error_class]
            server.fault = lambda request: Response({"error": request.json}, status)
            yield
            server.fault = None

        return inject


def call_tool(memory, name, /, user="ana", **arguments):
    return json.loads(memory.tools(user=user).call(f"memory__{name}", arguments))


class ThroughMemory:
    """Supply these, a `server` fixture, and an `environment` fixture of variables to reach it."""

    name: str
    key_variable: str
    requests_to_recall = 1

    @pytest.fixture
    def app(self, apps, environment, monkeypatch):
        for variable, value in environment.items():
            monkeypatch.setenv(variable, value)

        def app(**options):
            return apps(slots={"memory": Slot(self.name, capture="user")}, **options)

        return app

    def test_a_turn_is_recalled_on_another_host(self, app, apps, server):
        memory = app()
        with memory.turn(BEES, user="ana") as turn:
            turn.complete("Noted.")
        assert memory.flush(timeout=30)
        with app(data_dir="elsewhere").turn(QUESTION, user="ana") as turn:
            assert BEES in turn.recall.text
            turn.complete("Behind the mill.")
        assert apps.errors == []

    def test_a_recall_costs_what_the_docs_say(self, app, server):
        app().recall(QUESTION, user="ana")
        server.requests.clear()
        app(data_dir="elsewhere").recall(QUESTION, user="ana")
        assert len(server.requests) == self.requests_to_recall

    def test_a_bad_key_is_named_and_the_turn_is_kept(self, app, apps, server):
        server.fault = Response({"error": "no"}, 401)
        memory = app()
        with memory.turn(BEES, user="ana") as turn:
            assert turn.recall.degraded
            turn.complete("Noted.")
        assert not memory.flush(timeout=0.3)
        assert {type(error) for error in eventually(lambda: apps.errors)} == {AccessDenied}
        assert all(self.key_variable in str(error) for error in apps.errors)
        server.fault = None
        assert memory.flush(timeout=30)
        assert BEES in app(data_dir="elsewhere").recall(QUESTION, user="ana").text

    def test_the_model_saves_and_searches(self, app):
        assert call_tool(app(), "save_memory", text=BEES) == {"saved": True}
        assert BEES in str(call_tool(app(data_dir="elsewhere"), "search_memory", query="bees"))

    @pytest.mark.parametrize("body", [{}, [], "text", {"results": [7], "result": [[7]]}], ids=str)
    def test_a_strange_answer_is_not_an_empty_memory(self, app, apps, server, body):
        server.fault = Response(body)
        assert app().recall(QUESTION, user="ana").degraded
        assert {type(error) for error in apps.errors} == {Unavailable}

    def test_a_turn_is_delivered_at_exit_to_a_host_name(self, app, environment):
        by_name = {k: v.replace("127.0.0.1", "localhost") for k, v in environment.items()}
        command = [sys.executable, "-c", _RETAIN_AND_EXIT, self.name]
        done = subprocess.run(command, env=os.environ | by_name, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        assert BEES in app(data_dir="elsewhere").recall(QUESTION, user="ana").text


class ErasingThroughMemory(ThroughMemory):
    def test_users_are_recalled_and_forgotten_apart(self, app, apps):
        memory = app()
        memory.retain(BEES, user="*")
        memory.retain("I keep bees on the roof.", user="bo")
        assert memory.flush(timeout=30)
        other = app(data_dir="elsewhere")
        assert "roof" not in other.recall(QUESTION, user="*").text
        memory.forget(user="*")
        assert other.recall(QUESTION, user="*").text == ""
        assert "roof" in other.recall(QUESTION, user="bo").text
        assert apps.errors == []

    def test_the_model_forgets_only_its_own_users_memory(self, app):
        memory = app()
        memory.remember(BEES, user="ana")
        id = call_tool(memory, "search_memory", query="bees")["memories"][0]["id"]
        assert "error" in call_tool(memory, "forget_memory", user="bo", id=id)
        assert call_tool(memory, "forget_memory", id=id) == {"forgotten": True}
        assert memory.recall(QUESTION, user="ana").text == ""
