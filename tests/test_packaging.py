"""Installed outside the checkout with only its core dependencies, the main job runs."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = ("hooks", "middleware", "pyproject.toml", "README.md")


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture
def repository(tmp_path):
    """A git repository of the sources as they are now."""
    folder = tmp_path / "source"
    folder.mkdir()
    for name in SOURCES:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    shutil.copy(ROOT / ".gitignore", folder)
    git = ("git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com")
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Sources"]):
        run(*git, *arguments)
    return folder


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.timeout(600)
def test_a_git_url_and_a_wheel_each_run_the_main_job(repository, tmp_path):
    run(sys.executable, "-m", "venv", "venv")
    python = Path("venv/bin/python").absolute()
    pip = (python, "-m", "pip")
    run(*pip, "wheel", "--no-deps", "--wheel-dir", "dist", repository)
    [wheel] = Path("dist").iterdir()

    for source in (f"git+{repository.as_uri()}", wheel):
        run(*pip, "uninstall", "--yes", "turnkeep")
        run(*pip, "install", "--no-compile", source)
        shutil.rmtree(".turnkeep", ignore_errors=True)
        demo = run(python, shutil.copy(ROOT / "examples/quickstart.py", tmp_path))
        assert [("vegetarian" in chat) for chat in demo.stdout.split("===")[2:]] == [True, False]
        assert demo.stderr == ""
        assert "vegetarian" in run(python.with_name("turnkeep"), "list", "--user", "ana").stdout
    typed = sorted(path.parent.name for path in Path("venv").glob("**/turn*/py.typed"))
    assert set(typed) == {"turnhooks", "turnkeep"}
