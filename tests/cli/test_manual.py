"""The examples in docs/cli.md work as they are written."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

from tests.cli.support import exported, texts, turnkeep

PAGE = (Path(__file__).parents[2] / "docs" / "cli.md").read_text("utf-8")


def blocks(language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S))


def test_the_shell_examples_run():
    path = os.pathsep.join((sysconfig.get_path("scripts"), os.environ["PATH"]))
    command = ["bash", "-e", "-o", "pipefail", "-c", blocks("sh")]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert done.returncode == 0, done.stderr
    assert texts("-u", "ana", TURNKEEP_DATA_DIR="copy") == ["I keep bees."]
    assert "I moved to Porto." in texts("-u", "bo")


def test_the_sample_export_is_exactly_what_the_command_writes():
    turnkeep("import", "-", input=blocks("json"))
    assert len(exported("--all")) == 2
    assert set(turnkeep("export", "--all").stdout.split("\n")) == set(blocks("json").split("\n"))
