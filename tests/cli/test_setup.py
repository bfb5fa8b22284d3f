import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.support import as_json, turnkeep


def namespace(*options, **variables):
    return as_json("doctor", *options, **variables)["settings"].get("namespace")


def test_help_loads_neither_the_library_nor_its_dependencies():
    command = [sys.executable, "-X", "importtime", "-m", "turnkeep", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "doctor" in done.stdout and "typer" in loaded
    assert not loaded & {"turnhooks", "pydantic", "httpx", "anyio", "numpy", "rich"}


@pytest.mark.parametrize(
    "content",
    [
        b"TURNKEEP_NAMESPACE=staging",
        b"\xef\xbb\xbfTURNKEEP_NAMESPACE=staging\r\nOTHER=1\r\n",
        b"OTHER=1\rTURNKEEP_NAMESPACE=staging\r",
        b'# Memory\n\n export TURNKEEP_NAMESPACE = "staging"  # for now\n',
        b"STAGE=staging\nTURNKEEP_NAMESPACE=${STAGE}  \nTURNKEEP_MAX_TOKENS=\n",
    ],
)
def test_an_env_file_fills_in_what_the_environment_leaves_unset(content):
    Path(".env").write_bytes(content)
    assert namespace() == namespace(TURNKEEP_NAMESPACE="") == "staging"
    assert namespace(TURNKEEP_NAMESPACE="live") == "live"


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"A=1\n\nTURNKEEP_PROVIDER: hunter2\n", "line 3"),
        (b"A=1\nKEY='hunter2\n", "line 2"),
        ("A=hunter2".encode("utf-16"), "UTF-8"),
        ("A=hunter2".encode("utf-16-le"), "UTF-8"),
        (b"#" * (2**20 + 1), "is over"),
    ],
    ids=["colon", "open quote", "UTF-16", "UTF-16 unmarked", "huge"],
)
def test_an_unreadable_env_file_stops_the_command_without_quoting_it(content, problem):
    Path("prod.env").write_bytes(content)
    message = turnkeep("--env-file", "prod.env", "doctor", code=2).stderr
    assert problem in message and "hunter2" not in message


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the environment is always Unicode")
def test_a_value_that_the_locale_cannot_hold_is_named():
    Path(".env").write_text("TURNKEEP_NAMESPACE=café", "utf-8")
    locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "turnkeep", "doctor"]
    done = subprocess.run(command, capture_output=True, text=True, env=locale)
    assert done.returncode == 2 and "TURNKEEP_NAMESPACE cannot be set" in done.stderr


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("doctor --env-file absent.env", "absent.env"),
        ("doctor --app chat", "module:name"),
        ("doctor --app absent:memory", "No module named 'absent'"),
        ("doctor --app os:sep", "not a Memory"),
        ("doctor --timeout -1", "timeout"),
        ("remember x --user a --user-json 1", "only one"),
        ("remember x --user-json [", "not JSON"),
        ("remember x --user-json null", "must be a string"),
        ("remember x --shared-bank", "TURNKEEP_PROVIDER=hindsight"),
        ("remember x --user a --slot other", "No slot"),
        ("import absent.jsonl", "absent.jsonl"),
    ],
)
def test_misuse_is_named_and_creates_nothing(command, problem, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    assert problem in turnkeep(*command.split(), code=2).stderr
    assert not Path(".turnkeep").exists()


def test_a_pinned_application_needs_no_user_and_its_prints_stay_out_of_results(write_app):
    app = write_app('Memory(user="ana")')
    assert as_json(*app, "remember", "I keep bees.")["id"]
    assert "bees" in turnkeep("list", "-u", "ana").stdout
    assert as_json(*app, "queue", "status") == []
