"""A turn's tools: describing them to a model, and running the ones it calls."""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError

from turnhooks.errors import Phase
from turnhooks.events import jsonable
from turnhooks.reporting import Origin
from turnhooks.steps import Steps, result_of, run_async, run_sync
from turnkeep.contract import Call, ProviderTool
from turnkeep.errors import ForgetError, NotFound, Rejected
from turnkeep.forgetting import Forgetting
from turnkeep.identity import Caller
from turnkeep.open_turns import withhold_open_turn
from turnkeep.scrubbing import MAX_CHARACTERS, scrub
from turnkeep.slots import Binding
from turnkeep.text import shorten, storable
from turnkeep.tools.standard import StandardTools

if TYPE_CHECKING:
    from turnkeep.memory import Memory
    from turnkeep.turn import Turn

TIMEOUT = 120.0
MAX_RESULT_BYTES = 32_000
# These name what is already stored, and may look like secrets.
_IDS = ("id", "session")


@dataclass(frozen=True, slots=True)
class Tool:
    """One tool, in no API's form. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True, slots=True)
class _Offer:
    binding: Binding
    tool: ProviderTool
    standard: bool


class Tools(list[Any]):
    """A list of tools in OpenAI's chat form, which can also give other forms and run them."""

    def __init__(
        self,
        memory: "Memory",
        bindings: Sequence[Binding],
        caller: Caller,
        turn: "Turn | None" = None,
    ) -> None:
        self._memory = memory
        self._caller = caller
        self._turn = turn
        self._offers: dict[str, _Offer] = {}
        for binding in bindings:
            standard = StandardTools(memory, binding, caller, self._now)
            for tools in (standard, binding.slot.provider.tools()):
                for tool in tools:
                    offer = _Offer(binding, tool, tools is standard)
                    self._offers[f"{binding.slot.name}__{tool.name}"] = offer
        super().__init__(self.openai())

    def __reduce__(self) -> tuple[Any, ...]:
        # SDKs deep-copy their arguments, and a copy needs only the descriptions.
        return list, (list(self),)

    @property
    def names(self) -> list[str]:
        return list(self._offers)

    def definitions(self) -> list[Tool]:
        return [
            Tool(
                name,
                f"{offer.binding.slot.description}\n\n{offer.tool.description}".strip(),
                json.loads(_schema(offer.tool.arguments)),
            )
            for name, offer in self._offers.items()
        ]

    def openai(self) -> list[Any]:
        return [{"type": "function", "function": form} for form in self._forms("parameters")]

    def responses(self) -> list[Any]:
        return [{"type": "function", "strict": False, **form} for form in self._forms("parameters")]

    def anthropic(self) -> list[Any]:
        return self._forms("input_schema")

    def erases(self, name: str) -> bool:
        return name in self._offers and self._offers[name].tool.erases

    def call(self, name: str, arguments: str | Mapping[str, Any]) -> str:
        """Run a tool. The result is JSON, and holds an `error` if it did not work."""
        return run_sync(self._call(name, arguments))

    async def acall(self, name: str, arguments: str | Mapping[str, Any]) -> str:
        return await run_async(self._call(name, arguments))

    def _forms(self, schema_field: str) -> list[dict[str, Any]]:
        return [
            {"name": tool.name, "description": tool.description, schema_field: tool.parameters}
            for tool in self.definitions()
        ]

    def _now(self) -> datetime:
        return self._turn.at if self._turn else datetime.now().astimezone()

    def _call(self, name: str, arguments: object) -> Steps[str]:
        self._memory.start()
        if not isinstance(name, str) or name not in self._offers:
            return _as_json({"error": f"No such tool. There are: {', '.join(self._offers)}."})
        offer = self._offers[name]
        try:
            checked = _checked(offer.tool.arguments, arguments)
        except (ValueError, RecursionError) as error:
            return _as_json({"error": f"Bad arguments. {_problems(error)}"})
        if offer.tool.erases:
            withhold_open_turn(self._memory, self._caller, self._turn)
        writes = offer.tool.erases or offer.tool.name == "save_memory"
        report = functools.partial(self._report, offer.binding, "retain" if writes else "recall")
        try:
            work = self._run(offer, offer.binding.call(report), checked)
            return _as_json((yield from result_of(work, TIMEOUT)))
        except Exception as error:
            if not isinstance(error, NotFound):
                report(error)
            explained = isinstance(error, Rejected | ForgetError)
            return _as_json({"error": str(error) if explained else "Memory is unavailable."})

    async def _run(self, offer: _Offer, call: Call, arguments: BaseModel) -> object:
        run = functools.partial(offer.tool.run, call, arguments)
        if offer.standard:
            return await run()
        if offer.tool.erases:
            return await Forgetting(self._memory, self._caller).run_tool(offer.binding, run)
        try:
            return await run()
        finally:  # It may have written something.
            self._memory.recaller.drop(offer.binding.lane)

    def _report(self, binding: Binding, phase: Phase, error: Exception) -> None:
        if self._turn:
            self._turn.report(error, phase, binding.slot.name)
        else:
            self._memory.report(error, Origin(phase, slot=binding.slot.name))


@functools.lru_cache(maxsize=256)
def _schema(model: type[BaseModel]) -> str:
    schema = model.model_json_schema()
    schema.pop("title", None)
    return json.dumps(schema)


def _checked(model: type[BaseModel], arguments: object) -> BaseModel:
    parsed = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
    return model.model_validate(_scrubbed(parsed))


def _scrubbed(value: object) -> object:
    if isinstance(value, Mapping):
        return {
            name: storable(inner) if name in _IDS and isinstance(inner, str) else _scrubbed(inner)
            for name, inner in value.items()
        }
    if isinstance(value, list):
        return [_scrubbed(inner) for inner in value]
    if not isinstance(value, str):
        return value
    text, cut = scrub(value)
    if cut:
        raise ValueError(f"A text is over {MAX_CHARACTERS:,} characters.")
    return text


def _problems(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    return " ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}." for e in error.errors()[:5])


def _as_json(result: object) -> str:
    text = storable(json.dumps(result, default=jsonable, ensure_ascii=False))
    if len(text.encode()) > MAX_RESULT_BYTES:
        text = json.dumps({"excerpt": shorten(text, MAX_RESULT_BYTES)}, ensure_ascii=False)
    # Stored text must not be able to open a block in the history.
    return text.replace("<!--", "\\u003c!--")
