"""Score the rule-based profile on the model-labelled cases in profile_cases/.

    python benchmarks/profile_quality.py [--misses] [FILE ...]

extraction  Messages, by kind, with each fact between ⟦ and ⟧. Recall is the share of those that
            stand whole in an extracted fact, and precision the share of extracted facts that
            hold one or lie inside one.
change      Pairs said a month apart, in which the first is `replaced` or both `coexist`. Each
            pair arrives in both orders.
expiry      Statements made on Wednesday 11 March 2026. One that `ends` must hold on its last day
            and be gone two days later. One that `lasts` must hold three years on.
"""

import argparse
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

from turnkeep.contract import Exchange
from turnkeep.profile import Fact, Profile, extract

CASES = Path(__file__).with_name("profile_cases")
SAID = datetime(2026, 3, 11, 10, tzinfo=UTC)
_LABEL = re.compile("⟦(.*?)⟧", re.DOTALL)


@dataclass
class Score:
    wanted: int = 0
    given: int = 0
    missed: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)

    @property
    def recall(self) -> float | None:
        return 1 - len(self.missed) / self.wanted if self.wanted else None

    @property
    def precision(self) -> float | None:
        return 1 - len(self.wrong) / self.given if self.given else None

    def count(self, case: str, *, wanted: bool, given: bool) -> None:
        self.wanted += wanted
        self.given += given
        if wanted != given:
            (self.missed if wanted else self.wrong).append(case)


def facts_of(message: str, at: datetime = SAID) -> list[Fact]:
    return extract(Exchange(at.isoformat(), at, message))


def score_extraction(messages: list[str]) -> Score:
    score = Score()
    for message in messages:
        labels = _LABEL.findall(message)
        texts = [fact.text for fact in facts_of(_LABEL.sub(r"\1", message))]
        score.wanted += len(labels)
        score.given += len(texts)
        score.missed += [label for label in labels if not any(label in text for text in texts)]
        score.wrong += [
            text for text in texts if not any(label in text or text in label for label in labels)
        ]
    return score


def is_superseded(first: str, second: str) -> bool:
    later = SAID + timedelta(days=30)
    facts = facts_of(first) + facts_of(second, later)
    return all(
        Profile(arrivals).status(SAID.isoformat(), later) == "superseded"
        for arrivals in (facts, facts[::-1])
    )


def score_change(replaced: list[list[str]], coexist: list[list[str]]) -> Score:
    score = Score()
    for pair in replaced + coexist:
        score.count(" → ".join(pair), wanted=pair in replaced, given=is_superseded(*pair))
    return score


def has_expired(statement: str, day: date) -> bool:
    history = Profile(facts_of(statement)).history(datetime.combine(day, SAID.timetz()))
    return any(item.status == "expired" for item in history)


def score_expiry(ends: list[tuple[str, date]], lasts: list[str]) -> Score:
    score = Score()
    for statement, last_day in ends:
        if has_expired(statement, last_day):
            score.count(f"{statement} (early)", wanted=False, given=True)
            score.count(statement, wanted=True, given=False)
        else:
            gone = has_expired(statement, last_day + timedelta(days=2))
            score.count(statement, wanted=True, given=gone)
    for statement in lasts:
        score.count(statement, wanted=False, given=has_expired(statement, date(2029, 3, 11)))
    return score


def scores(path: Path) -> Iterator[tuple[str, Score]]:
    cases: dict[str, Any] = tomllib.loads(path.read_text(encoding="utf-8"))
    kinds = cases["extraction"]
    for kind, messages in kinds.items():
        yield f"  {kind}", score_extraction(messages)
    yield "extraction", score_extraction([message for kind in kinds.values() for message in kind])
    yield "change", score_change(**cases["change"])
    yield "expiry", score_expiry(**cases["expiry"])


def _share(share: float | None, faults: list[str], total: int) -> str:
    return "" if share is None else f"{share:.2f} ({total - len(faults)}/{total})"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="*", type=Path, default=sorted(CASES.glob("*.toml")))
    parser.add_argument("--misses", action="store_true", help="list each case that went wrong")
    arguments = parser.parse_args()
    for path in arguments.files:
        print(f"\n{path.stem:20}{'recall':18}precision")
        for name, score in scores(path):
            recall = _share(score.recall, score.missed, score.wanted)
            print(f"{name:20}{recall:18}{_share(score.precision, score.wrong, score.given)}")
            if arguments.misses and name != "extraction":
                for fault, cases in (("missed", score.missed), ("wrong", score.wrong)):
                    print(*(f"      {fault}: {case!r}\n" for case in cases), sep="", end="")


if __name__ == "__main__":
    main()
