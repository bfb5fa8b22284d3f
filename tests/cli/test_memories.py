import contextlib
import os
import pty
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.support import CHATS, as_json, texts, turnkeep, write_lines
from tests.store.support import FakeEndpoint
from tests.support.loopback import Response
from turnkeep import Memory

SLOTS = """Memory(slots={
    "own": Slot("local"),
    "team": Slot("local", scope="crew"),
    "work": Slot("local", scope=lambda turn: (turn["tenant"], turn.user)),
})"""
HOSTILE = "I like \x1b]0;owned\x07\x9b2J [bold]tea[/bold] \u202egpj\r\nfake\trow"


@pytest.mark.parametrize(
    ("user", "options"),
    [(7, ("--user", "7")), (("acme", 7), ("--user-json", '["acme", 7]')), ("[1]", ("-u", "[1]"))],
)
def test_the_command_and_the_application_mean_the_same_user(user, options):
    turnkeep("remember", "I keep bees.", *options)
    with Memory() as memory:
        block = memory.recall("bees", user=user).text
    assert "I keep bees" in block
    assert turnkeep("recall", "bees", *options).stdout == f"{block}\n"
    assert texts("--user", "someone else") == []


def test_list_shows_history_and_recall_explains():
    turnkeep("import", write_lines("chats.jsonl", CHATS))
    status = {item["text"]: item["status"] for item in as_json("list", "-u", "ana")}
    assert (status["I live in Ghent."], status["I moved to Porto."]) == ("superseded", "current")
    assert "I live in Ghent." not in texts("-u", "ana", "--current")
    [why] = [i["why"] for i in as_json("recall", "-u", "ana")["items"] if "Porto" in i["text"]]
    assert why and why in turnkeep("recall", "-u", "ana", "--explain").stdout


def test_recall_waits_for_embeddings_that_an_earlier_process_left_undone():
    turnkeep("import", write_lines("chats.jsonl", CHATS))
    with FakeEndpoint() as endpoint:
        semantic = {
            "TURNKEEP_RANKING": "semantic",
            "TURNKEEP_EMBEDDING_URL": endpoint.url,
            "TURNKEEP_EMBEDDING_MODEL": "small",
        }
        assert not as_json("recall", "-u", "ana", "Which city?", **semantic)["degraded"]
        bodies = [request.body for request in endpoint.requests]
    assert b"Which city?" in bodies[-1]
    assert any(b"Lovely city" in body for body in bodies[:-1])


def test_forget_erases_one_memory_or_with_consent_one_user():
    id = turnkeep("remember", "-u", "ana", "I keep bees.").stdout.strip()
    turnkeep("remember", "-u", "ana", "-", input="I row on Fridays.")
    turnkeep("remember", "-u", "bo", "I bake.")
    turnkeep("forget", "-u", "bo", "--id", id, code=3)
    turnkeep("forget", "-u", "ana", "--id", id)
    assert "--yes" in turnkeep("forget", "-u", "ana", code=2).stderr
    assert texts("-u", "ana") == ["I row on Fridays."]
    turnkeep("forget", "-u", "ana", "--yes")
    assert (texts("-u", "ana"), texts("-u", "bo")) == ([], ["I bake."])


def test_slots_and_resolvers_are_reached_through_the_application(write_app):
    ana = (*write_app(SLOTS), "-u", "ana", "--context", '{"tenant": "mill"}')
    turnkeep("remember", *ana, "--slot", "work", "I run the lathe.")
    turnkeep("remember", *ana, "--slot", "team", "We meet at nine.")
    assert [item["slot"] for item in as_json("list", *ana)] == ["team", "work"]
    assert "resolver of slot work" in turnkeep("list", *ana[:4], code=2).stderr
    turnkeep("forget", *ana, "--yes")
    assert texts(*ana) == ["We meet at nine."]


def test_the_shared_bank_is_never_reached_by_leaving_out_the_user(hindsight):
    turnkeep("remember", "The gate is green.", code=2)
    turnkeep("remember", "--shared-bank", "The gate is green.")
    turnkeep("forget", "--shared-bank", "--yes", code=2)
    assert len(hindsight.stored("default")) == len(texts("--shared-bank")) == 1
    turnkeep("forget", "--shared-bank", "--yes", "--everything")
    assert hindsight.stored() == []


def test_an_outage_is_not_shown_as_an_empty_memory(hindsight):
    hindsight.fault = Response(status=503)
    assert "503" in turnkeep("recall", "-u", "ana", code=4).stderr
    assert "503" in turnkeep("list", "-u", "ana", code=4).stderr


def test_stored_text_is_inert_in_a_pipe_and_exact_in_json():
    turnkeep("remember", "-u", "ana", HOSTILE)
    for command in (["list"], ["recall", "--explain"], ["export"], ["list", "--json"]):
        printed = turnkeep(*command, "-u", "ana").stdout_bytes.decode()
        assert "[bold]tea[/bold]" in printed and "\nfake" not in printed
        assert not set(printed) & set("\x1b\x07\x9b\u202e\r")
    assert any("\x1b]0;owned" in text for text in texts("-u", "ana"))


def test_a_terminal_gets_a_progress_bar_and_a_table_of_inert_text():
    def on_a_terminal(*arguments, columns="200"):
        ours, theirs = pty.openpty()
        variables = os.environ | {"TERM": "xterm", "COLUMNS": columns}
        command = [sys.executable, "-m", "turnkeep", *arguments]
        with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=variables):
            os.close(theirs)
            printed = b""
            # Linux ends a terminal's output with an error.
            with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
                while chunk := terminal.read(4096):
                    printed += chunk
        return printed.decode()

    write_lines("chat.jsonl", [{"role": "user", "content": HOSTILE}])
    assert "Importing" in on_a_terminal("import", "chat.jsonl", "-u", "ana")
    table = on_a_terminal("list", "-u", "ana")
    assert "─" in table and "[bold]tea[/bold]" in table and "\x1b]" not in table
    narrow = on_a_terminal("list", "-u", "ana", columns="80")
    assert "\n    I like \\x1b]" in narrow and "\x1b" not in narrow


@pytest.mark.parametrize("provider", ["local", "file"])
@pytest.mark.parametrize(
    "command", ["list -u a", "recall -u a", "export --all", "queue", "forget -u a --yes"]
)
def test_a_folder_with_no_data_is_named_and_left_empty(command, provider):
    assert "no data here" in turnkeep(*command.split(), code=3, TURNKEEP_PROVIDER=provider).stderr
    assert os.listdir() == []


@pytest.mark.parametrize("problem", ["damaged", "Upgrade turnkeep"])
@pytest.mark.parametrize(
    ("name", "commands"),
    [
        ("memory.db", ["list -u a", "recall -u a", "export --all", "remember -u a x", "import c"]),
        ("queue.db", ["queue", "queue drain", "queue retry", "queue drop --yes", "export -u a"]),
    ],
)
def test_an_unusable_database_is_named_and_never_overwritten(name, commands, problem):
    path = Path(".turnkeep", name)
    path.parent.mkdir()
    if problem == "damaged":
        path.write_bytes(b"not a database" * 500)
    else:
        database = sqlite3.connect(path)
        database.execute("PRAGMA user_version = 999")
        database.close()
    before = path.read_bytes()
    write_lines("c", CHATS)
    for command in commands:
        assert problem in turnkeep(*command.split(), code=4).stderr
    assert problem in turnkeep("doctor", code=1).stdout
    assert path.read_bytes() == before
