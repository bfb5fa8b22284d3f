"""Giving commands the groups of options that they share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

import typer

from turnkeep.cli.exits import explained
from turnkeep.cli.options import Setup


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Spread each dataclass parameter's fields into options, and explain errors."""
    groups: dict[str, Any] = {}
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
        elif parameter.name != "context":
            parameters.append(parameter)
    for group in reversed(groups.values()):
        parameters += inspect.signature(group).parameters.values()
    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters.append(inspect.Parameter("context", keyword, annotation=typer.Context))

    @functools.wraps(function, assigned=("__doc__", "__name__"))
    def run(context: typer.Context, **values: Any) -> None:
        for name, group in groups.items():
            given = {field.name: values.pop(field.name) for field in dataclasses.fields(group)}
            earlier = vars(context.obj).items() if isinstance(context.obj, group) else ()
            values[name] = group(**given | {key: old for key, old in earlier if not given[key]})
        if "context" in inspect.signature(function).parameters:
            values["context"] = context
        with explained():
            function(**values)

    run.__signature__ = inspect.Signature([each.replace(kind=keyword) for each in parameters])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def remember_options(context: typer.Context, setup: Setup) -> None:
    """These options may also come before the command's name."""
    context.obj = setup
