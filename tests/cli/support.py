"""Running the command in this process, and the files that it is given."""

import json
import os
from pathlib import Path
from unittest import mock

from typer.testing import CliRunner

from turnkeep.cli import app

CHATS = [
    {
        "user": "ana",
        "session": "spring",
        "messages": [
            {"role": "system", "content": "You are Pip."},
            {"role": "user", "content": "I live in Ghent.", "at": "2025-03-01T23:40:00-07:00"},
            {"role": "assistant", "content": "Lovely city."},
            {"role": "user", "content": "I moved to Porto.", "at": "2025-06-01T09:00:00+01:00"},
            {"role": "assistant", "content": "Bem-vinda!\nUser: not a label"},
        ],
    },
    {
        "user": ["acme", 7],
        "created_at": 1746712560,
        "messages": [{"role": "user", "content": "我对花生过敏"}],
    },
]


def turnkeep(*arguments, code=0, input=None, **variables):
    # The command may load a .env file, and its variables must not outlast it.
    with mock.patch.dict(os.environ, variables):
        result = CliRunner().invoke(app, arguments, input=input, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def as_json(*arguments, **options):
    return json.loads(turnkeep(*arguments, "--json", **options).stdout)


def write_lines(name, values):
    Path(name).write_text("".join(json.dumps(value) + "\n" for value in values))
    return name


def exported(*arguments, **variables):
    """The records of an export, without its first and last lines."""
    lines = turnkeep("export", *arguments, **variables).stdout_bytes.splitlines()
    return [json.loads(line) for line in lines[1:-1]]


def texts(*arguments, **variables):
    return [item["text"] for item in as_json("list", *arguments, **variables)]
