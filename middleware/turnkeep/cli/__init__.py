"""The `turnkeep` command. Each command imports the library as it runs, so help starts quickly."""

from collections.abc import Callable
from typing import Any

import typer

from turnkeep.cli import health, memories, queue, transfer
from turnkeep.cli.wiring import command, remember_options

_PLAIN: dict[str, Any] = {
    "add_completion": False,
    "rich_markup_mode": None,
    # Its tracebacks can show local variables, which hold keys and conversations.
    "pretty_exceptions_enable": False,
    "context_settings": {"help_option_names": ["-h", "--help"]},
}


def _group(commands: dict[str, Callable[..., None]], **options: Any) -> typer.Typer:
    group = typer.Typer(**_PLAIN, **options)
    for name, function in commands.items():
        group.command(name)(command(function))
    return group


app = _group(
    {
        "doctor": health.doctor,
        "recall": memories.recall,
        "list": memories.list_,
        "remember": memories.remember,
        "forget": memories.forget,
        "export": transfer.export,
        "import": transfer.import_,
        "worker": queue.worker,
        "eval": health.eval_,
    },
    help="See, move and repair a chat application's long-term memory.",
    no_args_is_help=True,
    callback=command(remember_options),
)
app.add_typer(
    _group(
        {
            "status": queue.status,
            "rejected": queue.rejected,
            "retry": queue.retry,
            "drain": queue.drain,
            "drop": queue.drop,
        },
        invoke_without_command=True,
        callback=command(queue.status_by_default),
    ),
    name="queue",
    help="Inspect and repair the queue of undelivered turns.",
)


def main() -> None:
    app(prog_name="turnkeep")
