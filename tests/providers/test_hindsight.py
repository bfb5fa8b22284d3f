"""`hindsight_memory()` against the real server."""

import json
import os
import re
import subprocess
import sys
import uuid
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.loopback import eventually
from turnkeep import hindsight_memory
from turnkeep.errors import AccessDenied, ForgetError, UsageError
from turnkeep.providers import Hindsight
from turnkeep.scope import scope_of
from turnkeep.testing import Driver

EXAMPLE = Path(__file__).parents[2] / "examples/hindsight_drop_in.py"
BEES = "I keep bees, and my preferences run to honey."
BOAT = "My preferences in boats: mine is called Wren."


class Server:
    """The server as another tool sees it, under a bank id that no other test uses."""

    def __init__(self, api_url, api_key=None):
        self.options = {"api_url": api_url, "api_key": api_key, "bank_id": f"t{uuid.uuid4().hex}"}
        self.errors = []
        self.memories = []
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self.http = httpx.Client(base_url=f"{api_url}/v1/default/banks", headers=headers)

    def memory(self, **options):
        defaults = {
            "on_error": lambda error, phase: self.errors.append(error),
            "recall_timeout": 60,
            "data_dir": uuid.uuid4().hex,
        }
        self.memories.append(hindsight_memory(**{**self.options, **defaults, **options}))
        return self.memories[-1]

    def bank(self, user=None):
        suffix = f"-{scope_of(user).key}" if user else ""
        return "/" + quote(self.options["bank_id"] + suffix, safe="")

    def get(self, user, route, **params):
        return self.http.get(f"{self.bank(user)}/{route}", params=params).json()

    def operations(self, user):
        return self.get(user, "operations", limit=100).get("operations", [])

    def settle(self, user=None):
        """Wait until what was accepted can be recalled."""
        running = {"pending", "processing"}
        eventually(lambda: all(o["status"] not in running for o in self.operations(user)), 90)

    def say(self, memory, user, *texts, **turn_options):
        whose = {"user": user} if user else {}
        for text in texts:
            with memory.turn(text, **whose, **turn_options) as turn:
                turn.complete("Noted.")
        assert memory.flush(timeout=60)
        self.settle(user)

    def documents(self, user):
        listed = self.get(user, "documents").get("items", [])
        return [self.get(user, f"documents/{entry['id']}") for entry in listed]

    def everything(self, user):
        """All that can be read back, including the text kept in operation records."""
        records = [
            self.get(user, f"operations/{operation['id']}", include_payload=True)
            for operation in self.operations(user)
        ]
        return json.dumps([records, self.documents(user), self.get(user, "memories/list")])

    def close(self):
        for memory in self.memories:
            memory.close()
        self.http.close()


@pytest.fixture
def server(hindsight_url):
    server = Server(hindsight_url)
    yield server
    server.close()


@pytest.fixture
def llm_server(hindsight_with_llm):
    server = Server(**hindsight_with_llm)
    yield server
    server.close()


def run(server, *arguments):
    """Run Python in a new process, configured only by its environment."""
    variables = {
        # By name, since a name lookup is what breaks while Python exits.
        "HINDSIGHT_API_URL": server.options["api_url"].replace("127.0.0.1", "localhost"),
        "HINDSIGHT_BANK_ID": server.options["bank_id"],
        "TURNKEEP_RECALL_TIMEOUT": "60",
        "TURNKEEP_DATA_DIR": uuid.uuid4().hex,
    }
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


CHAT = """
import json, sys
from turnkeep import hindsight_memory

memory = hindsight_memory()
with memory.turn([{"role": "user", "content": sys.argv[2]}], user=sys.argv[1]) as turn:
    print(json.dumps(turn.messages))
    turn.complete("Noted.")
"""


def test_a_preference_reaches_a_new_process_and_no_other_user(server):
    run(server, "-c", CHAT, "ana", "I prefer vegetarian food.")
    server.settle("ana")

    system, question = json.loads(run(server, "-c", CHAT, "ana", "What should I cook?"))
    assert system["role"] == "system"
    assert "I prefer vegetarian food." in system["content"]
    assert question == {"role": "user", "content": "What should I cook?"}
    assert json.loads(run(server, "-c", CHAT, "bo", "What should I cook?")) == [question]


def test_the_example_remembers_between_runs(server):
    assert "turnkeep:memory" not in run(server, EXAMPLE, "I prefer vegetarian food.")
    server.settle("ana")
    assert "vegetarian" in run(server, EXAMPLE, "What should I cook?")


def test_a_new_bank_is_empty_but_a_wrong_route_is_an_error(server):
    new = server.memory().recall(user="ana")
    assert (new.text, new.degraded, server.errors) == ("", False, [])

    lost = server.memory(api_url=server.options["api_url"] + "/api").recall(user="ana")
    assert lost.degraded
    assert isinstance(server.errors[0].cause, AccessDenied)
    assert "HINDSIGHT_API_URL" in str(server.errors[0])


def test_queries_with_no_words_or_too_many_still_recall(server):
    memory = server.memory(recall="both")
    server.say(memory, "ana", BEES)
    for message in ("???", "🐝", "花生" * 1500, "A long story. " * 15_000, "plum\ud83c\x00"):
        recalled = memory.recall(message, user="ana")
        assert "bees" in recalled.text
        assert not recalled.degraded


def test_each_turn_is_a_document_with_its_speakers_and_its_own_date(server):
    at = datetime.fromisoformat("2026-05-09T23:40:00-07:00")
    server.say(server.memory(context="shop"), "ana", BEES, BOAT, session="s1", at=at)

    texts = {document["original_text"] for document in server.documents("ana")}
    assert texts == {f"User: {text}\n\nAssistant: Noted." for text in (BEES, BOAT)}
    for fact in server.get("ana", "memories/list")["items"]:
        assert (datetime.fromisoformat(fact["mentioned_at"]), fact["context"]) == (at, "shop")
    assert not re.search(r"(?<![\w-])ana(?![\w-])", server.everything("ana"))
    block = server.memory().recall(user="ana").text
    assert "2026-05-09" in block
    assert "2026-05-10" not in block


def test_recalled_text_is_not_stored_again(server):
    memory = server.memory()
    server.say(memory, "ana", BEES)
    with memory.turn([{"role": "user", "content": "Any tips?"}], user="ana") as turn:
        assert "bees" in turn.recall.text
        turn.complete(f"{turn.recall.text}\nTry clover.")
    assert memory.flush(timeout=60)
    server.settle("ana")
    assert {document["original_text"] for document in server.documents("ana")} == {
        f"User: {BEES}\n\nAssistant: Noted.",
        "User: Any tips?\n\nAssistant: Try clover.",
    }


def test_with_no_user_the_bank_is_shared_with_other_tools(server):
    server.options["bank_id"] += " 青:%?#"
    theirs = {"items": [{"content": BOAT, "document_id": "manual"}]}
    server.http.post(f"{server.bank()}/memories", json=theirs, timeout=60).raise_for_status()
    memory = server.memory()
    server.say(memory, None, BEES)
    assert "Wren" in memory.recall().text
    assert len(server.documents(None)) == 2

    with pytest.raises(UsageError):
        memory.recall(user="ana")
    with pytest.raises(UsageError, match="everything=True"):
        memory.forget()
    (boat,) = (item for item in memory.recall().items if "Wren" in item.text)
    with pytest.raises(ForgetError, match="another tool"):
        memory.forget(id=boat.id)
    assert len(server.documents(None)) == 2

    memory.forget(everything=True)
    assert server.documents(None) == []


@pytest.mark.parametrize("kind", ["server", "llm_server"])
def test_a_forgotten_memory_leaves_no_text_on_the_server(kind, request):
    server = request.getfixturevalue(kind)
    server.say(server.memory(), "ana", BEES, BOAT)
    memory = server.memory()
    bees = next(item for item in memory.recall(user="ana").items if "bees" in item.text)

    memory.forget(user="ana", id=bees.id)
    server.settle("ana")
    assert "bees" not in server.everything("ana")
    assert "Wren" in server.everything("ana")
    assert "bees" not in memory.recall(user="ana").text


def test_a_turn_can_be_forgotten_while_the_server_is_still_storing_it(server):
    memory = server.memory()
    memory.retain(BEES, user="ana")
    assert memory.flush(timeout=60)
    (bees,) = memory.recall(user="ana").items
    memory.forget(user="ana", id=bees.id)
    server.settle("ana")
    assert "bees" not in server.everything("ana")


def test_erasing_a_user_takes_their_bank_and_their_queued_turns(server):
    memory = server.memory()
    server.say(memory, "ana", BEES)
    server.say(memory, "bo", BEES)
    memory.retain(BOAT, user="ana")

    memory.forget(user="ana")
    assert memory.flush(timeout=60)
    assert memory.recall(user="ana").text == ""
    assert "not found" in server.get("ana", "memories/list")["detail"]
    assert "bees" in memory.recall(user="bo").text


def test_a_wrong_key_names_its_variable_and_the_turn_waits(llm_server):
    memory = llm_server.memory(api_key="not-the-key")
    with memory.turn(BEES, user="ana") as turn:
        turn.complete("Noted.")
    eventually(lambda: len(llm_server.errors) >= 2)
    assert turn.recall.degraded
    assert all("HINDSIGHT_API_KEY" in str(error) for error in llm_server.errors)
    assert not memory.flush(timeout=0.1)


def test_reflect_gives_the_model_an_answer(llm_server):
    memory = llm_server.memory()
    llm_server.say(memory, "ana", BEES)
    with memory.turn("What do I do?", user="ana") as turn:
        result = turn.call_tool("memory__reflect", {"question": "What are their hobbies?"})
        turn.complete("You keep bees.")
    assert json.loads(result)["answer"]
    assert llm_server.errors == []


def test_reflect_without_an_llm_gives_the_model_an_error(server):
    with server.memory().turn("What do I do?", user="ana") as turn:
        result = turn.call_tool("memory__reflect", {"question": "What are their hobbies?"})
        turn.complete("I cannot tell.")
    assert "LLM" in json.loads(result)["error"]
    assert len(server.errors) == 1


def test_typed_speaker_labels_are_read_back_as_typed(hindsight_url):
    pieces = st.sampled_from(["User", "Assistant", ":", "：", "\\", "\n\n", " ", "bees"])
    halves = st.lists(pieces, max_size=8).map(lambda parts: "".join(parts).strip())
    driver = Driver(Hindsight(api_url=hindsight_url))

    @given(st.lists(st.tuples(halves, halves).filter(any), min_size=8, max_size=8))
    @settings(max_examples=5)
    def check(pairs):
        scope = scope_of(uuid.uuid4().hex)
        said = driver.store(scope, [driver.exchange(*pair) for pair in pairs])
        assert driver.exchanges(scope) == said

    check()
    driver.run(driver.provider.close())
