"""Measuring recall on recorded chats, with no LLM.

A file holds one user a line:

    {"id": "ana",
     "turns": [{"session": "s1", "at": "2025-05-08T13:56:00Z", "user": "...", "assistant": "..."}],
     "probes": [{"query": "...", "evidence": ["..."], "kind": "single-hop"}]}

A probe scores the share of its evidence texts that stand whole in the recalled block.
"""

import json
import math
import os
import statistics
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from turnkeep.block import BYTES_PER_TOKEN
from turnkeep.errors import ForgetError, Unavailable, UsageError
from turnkeep.settings import NonBlank
from turnkeep.text import byte_length

if TYPE_CHECKING:
    from turnkeep.memory import Memory

FORMAT = 1
# A file-memory document comes on top of the budget, and must not win by its size.
_SCORED_CHARACTERS_PER_TOKEN = 4400 / 1024


class MalformedCases(UsageError):
    """The file is not in the format. `line` counts from 1."""

    def __init__(self, path: Path, line: int, problem: str) -> None:
        super().__init__(f"{path}, line {line}: {problem}")
        self.line = line


def _iso_time(value: object) -> object:
    # pydantic would also take a number, or digits, as seconds or milliseconds by its size.
    try:
        at = value if isinstance(value, datetime) else datetime.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError("must be an ISO 8601 time, such as 2025-05-08T13:56:00Z") from None
    return at if at.tzinfo else at.replace(tzinfo=UTC)


_Text = Annotated[str, BeforeValidator(lambda text: "" if text is None else text)]
_Optional = Annotated[
    str | None, AfterValidator(lambda text: text if text and text.strip() else None)
]


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


class CaseTurn(_Model):
    """A time without an offset is UTC."""

    at: Annotated[datetime, BeforeValidator(_iso_time)]
    user: _Text = ""
    assistant: _Text = ""
    session: _Optional = None

    @model_validator(mode="after")
    def _has_a_half(self) -> Self:
        if not self.model_fields_set & {"user", "assistant"}:
            raise ValueError('needs "user" or "assistant"')
        return self


class Probe(_Model):
    """A `query` of None recalls the profile."""

    query: _Optional
    evidence: list[NonBlank] = Field(min_length=1)
    kind: NonBlank = "unlabelled"


class Case(_Model):
    id: NonBlank
    turns: list[CaseTurn] = Field(min_length=1)
    probes: list[Probe] = Field(min_length=1)


@dataclass(frozen=True, slots=True)
class Progress:
    """`done` and `total` count the turns and probes of all the cases."""

    case: str
    stage: Literal["retaining", "indexing", "recalling"]
    done: int
    total: int


@dataclass(frozen=True, slots=True)
class Outcome:
    """One probe. `missed` is the evidence that the block lacked."""

    case: str
    kind: str
    query: str | None
    recall: float
    missed: list[str]
    tokens: int
    milliseconds: float
    degraded: bool


@dataclass(frozen=True, slots=True)
class Score:
    """`recall` and `tokens` are means. `degraded` counts the recalls that met a fault."""

    probes: int
    recall: float
    tokens: float
    p50_ms: float
    p95_ms: float
    degraded: int

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> Self:
        times = sorted(outcome.milliseconds for outcome in outcomes)
        return cls(
            probes=len(outcomes),
            recall=statistics.fmean(outcome.recall for outcome in outcomes),
            tokens=statistics.fmean(outcome.tokens for outcome in outcomes),
            p50_ms=statistics.median(times),
            p95_ms=times[math.ceil(0.95 * len(times)) - 1],
            degraded=sum(outcome.degraded for outcome in outcomes),
        )


@dataclass(frozen=True, slots=True)
class Results:
    """`left_behind` names the evaluation's own users that the provider did not erase."""

    outcomes: list[Outcome]
    left_behind: list[str]

    @property
    def overall(self) -> Score:
        return Score.of(self.outcomes)

    @property
    def by_kind(self) -> dict[str, Score]:
        kinds = sorted({outcome.kind for outcome in self.outcomes})
        return {kind: Score.of([o for o in self.outcomes if o.kind == kind]) for kind in kinds}

    def as_dict(self) -> dict[str, Any]:
        """The summary, ready for `json.dumps`."""
        return {
            "format": FORMAT,
            "overall": asdict(self.overall),
            "by_kind": {kind: asdict(score) for kind, score in self.by_kind.items()},
            "left_behind": self.left_behind,
        }


def read_cases(path: str | os.PathLike[str]) -> list[Case]:
    """Raises `MalformedCases` for the first bad line, and `OSError` if the file cannot be read."""
    path = Path(path)
    data = path.read_bytes()
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise MalformedCases(path, line, "this is not UTF-8. Save the file as UTF-8.") from None
    # Not `splitlines`, which also breaks at characters that JSON allows in a string.
    lines = enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1)
    if cases := [_case(path, number, line) for number, line in lines if line.strip()]:
        return cases
    raise MalformedCases(path, 1, "the file holds no cases.")


def evaluate(
    memory: "Memory",
    cases: Iterable[Case],
    *,
    progress: Callable[[Progress], object] | None = None,
    flush_timeout: float = 3600.0,
) -> Results:
    """Retain each case under a new user, recall its probes, and erase that user.

    Raises `Unavailable` if a case is not stored within `flush_timeout` seconds.
    """
    _check(memory, cases := list(cases))
    total = sum(len(case.turns) + len(case.probes) for case in cases)
    results, done = Results([], []), 0
    for case in cases:
        user = f"turnkeep-eval-{uuid.uuid4().hex}"
        try:
            for stage in _run(memory, case, user, flush_timeout, results.outcomes):
                done += stage != "indexing"
                if progress:
                    progress(Progress(case.id, stage, done, total))
        finally:
            try:
                memory.forget(user=user)
            except ForgetError:
                results.left_behind.append(user)
    return results


def _case(path: Path, number: int, line: str) -> Case:
    try:
        return Case.model_validate(json.loads(line))
    except json.JSONDecodeError as error:
        problem = f"this is not JSON ({error.msg}, column {error.colno}). Put one case on a line."
    except RecursionError:
        problem = "this is nested too deeply to be a case."
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in first["loc"])
        problem = (
            f"{place[1:]}: {first['msg'].removeprefix('Value error, ')}."
            if place
            else 'each line must be an object with "id", "turns" and "probes".'
        )
    raise MalformedCases(path, number, problem)


def _check(memory: "Memory", cases: Sequence[Case]) -> None:
    if not cases:
        raise UsageError("There are no cases to evaluate.")
    if memory.identities.pinned is not None:
        raise UsageError("Evaluation needs users of its own. Build the Memory without user=.")
    for slot in memory.slots.values():
        if slot.resolver or slot.shared_scope is not None:
            raise UsageError(
                f"Slot {slot.name} chooses its own scope, so the cases could mix with real "
                "memories. Evaluate a Memory whose slots are all scoped by user."
            )
    if not any(slot.captures for slot in memory.slots.values()):
        raise UsageError("This Memory retains no turns, so there would be nothing to recall.")


def _run(
    memory: "Memory", case: Case, user: str, flush_timeout: float, outcomes: list[Outcome]
) -> Iterator[Literal["retaining", "indexing", "recalling"]]:
    for turn in case.turns:
        halves = (("user", turn.user), ("assistant", turn.assistant))
        if messages := [{"role": role, "content": text} for role, text in halves if text.strip()]:
            memory.retain(messages, user=user, session=turn.session, at=turn.at)
        yield "retaining"
    yield "indexing"
    if not memory.flush(timeout=flush_timeout):
        raise Unavailable(f"Case {case.id} was not fully stored, so it cannot be scored.")
    at = max(turn.at for turn in case.turns)
    for probe in case.probes:
        outcomes.append(_outcome(memory, case, probe, user, at))
        yield "recalling"


def _outcome(memory: "Memory", case: Case, probe: Probe, user: str, at: datetime) -> Outcome:
    started = time.perf_counter()
    recall = memory.recall(probe.query, user=user, at=at)
    milliseconds = (time.perf_counter() - started) * 1000
    scored = round(memory.settings.max_tokens * _SCORED_CHARACTERS_PER_TOKEN)
    block = " ".join(recall.text[:scored].split())
    missed = [text for text in probe.evidence if " ".join(text.split()) not in block]
    tokens = math.ceil(byte_length(recall.text) / BYTES_PER_TOKEN)
    share = 1 - len(missed) / len(probe.evidence)
    return Outcome(
        case.id, probe.kind, probe.query, share, missed, tokens, milliseconds, recall.degraded
    )
