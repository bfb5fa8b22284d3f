"""Finding the settings and the Memory that a command works on."""

import contextlib
import io
import os
import pkgutil
import sys
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import parse_stream

from turnkeep.cli.output import say
from turnkeep.drop_in import hindsight_memory
from turnkeep.errors import TurnError, UsageError
from turnkeep.memory import Memory
from turnkeep.settings import Settings

MAX_ENV_BYTES = 2**20


def load_env_file(path: Path | None) -> None:
    """Set each variable that is unset or empty. A line that cannot be read stops the command."""
    if path is None:
        path = Path(".env")
        if not path.is_file():
            return
    with path.open("rb") as file:
        data = file.read(MAX_ENV_BYTES + 1)
    if len(data) > MAX_ENV_BYTES:
        raise UsageError(f"{path} is over {MAX_ENV_BYTES:,} bytes, so it is not a settings file.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    for entry in parse_stream(io.StringIO(text)):
        # Skipping it could send the command to the wrong store.
        source = entry.original.string
        if entry.error or "\0" in source or (entry.key and entry.value is None):
            line = entry.original.line + source[: len(source) - len(source.lstrip())].count("\n")
            raise UsageError(f"{path}, line {line}: expected NAME=value, in UTF-8.")
    for name, value in dotenv_values(stream=io.StringIO(text)).items():
        if value and not os.environ.get(name):
            try:
                os.environ[name] = value
            except ValueError:
                problem = "cannot be set. Check its name, or set PYTHONUTF8=1 for this locale."
                raise UsageError(f"{path}: {name} {problem}") from None


def load_memory(app: str | None, shared_bank: bool, recall_timeout: float | None) -> Memory:
    """`recall_timeout` stands in for the default, but not for a setting."""
    if app := app or os.environ.get("TURNKEEP_APP"):
        memory = _from_app(app)
    else:
        settings = Settings.load()
        timeout = None if "recall_timeout" in settings.model_fields_set else recall_timeout
        build = hindsight_memory if shared_bank and settings.provider == "hindsight" else Memory
        memory = build(recall_timeout=timeout, on_error=_warn)
    if shared_bank and not memory.identities.allows_nobody:
        raise UsageError(
            "--shared-bank needs TURNKEEP_PROVIDER=hindsight, or an --app from hindsight_memory()."
        )
    return memory


def _from_app(app: str) -> Memory:
    if ":" not in app:
        raise UsageError(f"--app takes module:name, as in {app}:memory.")
    sys.path.insert(0, os.getcwd())
    try:
        # What the application prints must not end up in an export.
        with contextlib.redirect_stdout(sys.stderr):
            found = pkgutil.resolve_name(app)
            memory = found() if callable(found) else found
    except Exception as error:
        raise UsageError(f"--app {app} failed to load: {type(error).__name__}: {error}") from error
    if not isinstance(memory, Memory):
        raise UsageError(f"--app {app} is a {type(memory).__name__}, not a Memory.")
    return memory


def _warn(error: TurnError, phase: str) -> None:
    say(f"Warning ({phase}): {error}")
