import json
from pathlib import Path

import pytest

from turnkeep import Memory, Slot, UsageError
from turnkeep.evaluation import MalformedCases, evaluate, read_cases
from turnkeep.providers import Local, Provider
from turnkeep.testing.conformance.driver import Driver

CASE = {
    "id": "ana",
    "turns": [
        {"session": "s1", "at": "2025-05-08T13:56:00Z", "user": "I am allergic to crème fraîche."},
        {"session": 2, "at": "2025-05-09 08:00", "user": None, "assistant": "The gate\nis green."},
    ],
    "probes": [
        {
            "query": "Which gate?",
            "evidence": ["The gate is green.", "Never said"],
            "kind": "search",
        },
        {"query": None, "evidence": ["I am allergic to crème fraîche."], "kind": "profile"},
    ],
}
LINE = json.dumps(CASE, ensure_ascii=False)


def cases_in(text, encoding="utf-8"):
    Path("cases.jsonl").write_bytes(text.encode(encoding))
    return read_cases("cases.jsonl")


def test_probes_are_scored_by_kind_and_nothing_is_left(open_ana):
    ana, steps = open_ana().say("The gate is red."), []
    results = evaluate(ana.memory, cases_in(f"{LINE}\n{LINE}\n"), progress=steps.append)
    assert {kind: score.recall for kind, score in results.by_kind.items()} == {
        "profile": 1.0,
        "search": 0.5,
    }
    assert results.outcomes[0].missed == ["Never said"]
    summary = json.loads(json.dumps(results.as_dict()))["overall"]
    assert (summary["probes"], summary["recall"], summary["degraded"]) == (4, 0.75, 0)
    assert [step.done for step in steps] == [1, 2, 2, 3, 4, 5, 6, 6, 7, 8]
    assert {step.total for step in steps} == {8}
    assert [scope.value for scope in Driver(ana.store).collect(ana.store.scopes())] == ["ana"]


def test_an_interrupted_run_cleans_up(open_ana):
    def interrupt(step):
        if step.stage == "recalling":
            raise KeyboardInterrupt

    ana = open_ana()
    with pytest.raises(KeyboardInterrupt):
        evaluate(ana.memory, cases_in(LINE), progress=interrupt)
    assert Driver(ana.store).collect(ana.store.scopes()) == []


def test_a_user_that_cannot_be_erased_is_named():
    class WriteOnly(Provider):
        async def recall(self, call, query):
            return []

        async def capture(self, call, exchanges):
            pass

    with Memory(WriteOnly()) as memory:
        results = evaluate(memory, cases_in(LINE))
    assert (results.overall.recall, len(results.left_behind)) == (0, 1)


@pytest.mark.parametrize(
    "options", [{"user": "ana"}, {"retain": False}, {"slots": {"team": Slot(Local(), scope="all")}}]
)
def test_a_memory_that_cannot_be_evaluated_apart_is_refused(options):
    with Memory(**options) as memory, pytest.raises(UsageError):
        evaluate(memory, cases_in(LINE))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_the_same(encoding):
    assert cases_in(f"\r\n{LINE}\r\n\r\n", encoding) == cases_in(LINE)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (LINE[:-5], "not JSON"),
        ("[1]", "must be an object"),
        (LINE.replace("2025-05-09 08:00", "05/09/2025"), r"turns\[1\].at: must be an ISO 8601"),
        (LINE.replace('"evidence"', '"answer"'), r"probes\[0\].evidence"),
        (LINE.replace('"user": "I', '"text": "I'), r'turns\[0\]: needs "user"'),
        (LINE.replace("Never said", " "), r"evidence\[1\]"),
    ],
)
def test_a_malformed_line_is_named_by_number(line, problem):
    with pytest.raises(MalformedCases, match=f"line 3: .*{problem}"):
        cases_in(f"{LINE}\n\n{line}\n")


@pytest.mark.parametrize(("text", "problem"), [("\n", "no cases"), (LINE, "not UTF-8")])
def test_an_empty_or_misencoded_file_is_explained(text, problem):
    with pytest.raises(MalformedCases, match=problem):
        cases_in(text, "latin-1")
