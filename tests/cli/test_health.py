import json
from pathlib import Path

from tests.cli.support import as_json, exported, texts, turnkeep, write_lines
from tests.store.support import FakeEndpoint
from tests.support.fake_arcana import FakeArcana
from tests.support.loopback import HANG, Response
from turnkeep import Memory, admin
from turnkeep.providers import Arcana

CASE = {
    "id": "ana",
    "turns": [{"at": "2025-05-08T13:56:00Z", "user": "I keep bees.", "assistant": "Nice."}],
    "probes": [
        {"query": "What do I keep?", "evidence": ["I keep bees"], "kind": "said"},
        {"query": "My boat?", "evidence": ["Wren"], "kind": "unsaid"},
    ],
}


def statuses(report):
    return {check["name"]: check["status"] for check in report["checks"]}


def test_doctor_proves_each_step_and_leaves_no_trace():
    turnkeep("remember", "-u", "ana", "I keep bees.")
    before = exported("--all")
    found = statuses(as_json("doctor"))
    assert set(found.values()) == {"ok"}
    assert {"queue", "memory: write", "memory: recall", "memory: forget"} <= found.keys()
    assert exported("--all") == before


def test_doctor_masks_the_database_url(postgres_url):
    report = as_json("doctor", TURNKEEP_PROVIDER="postgres", TURNKEEP_DATABASE_URL=postgres_url)
    assert report["healthy"] and report["settings"]["database_url"] == "********"
    assert "postgresql://" not in json.dumps(report)


def test_doctor_names_the_setting_behind_a_refusal_but_not_its_value(hindsight):
    hindsight.key = "right"
    printed = turnkeep("doctor", code=1, HINDSIGHT_API_KEY="plain-old-words").output
    assert "HINDSIGHT_API_KEY" in printed and "plain-old-words" not in printed
    assert as_json("doctor", HINDSIGHT_API_KEY="right")["healthy"]
    assert hindsight.stored() == []


def test_doctor_gives_up_on_a_silent_service(hindsight):
    hindsight.fault = HANG
    assert "--timeout" in turnkeep("doctor", "--timeout", "0.1", code=1).stdout


def test_doctor_reports_a_semantic_store_that_ranks_by_keyword():
    with FakeEndpoint() as endpoint:
        endpoint.fault = Response(status=401)
        report = as_json(
            "doctor",
            TURNKEEP_RANKING="hybrid",
            TURNKEEP_EMBEDDING_URL=endpoint.url,
            TURNKEEP_EMBEDDING_MODEL="small",
        )
    assert statuses(report)["memory: fallback"] == "warning"


def test_doctor_neither_writes_to_nor_claims_a_workspace_that_it_cannot_erase():
    with FakeArcana("home") as server:
        provider = Arcana(url=server.endpoint, api_key=server.key, workspace="home")
        with Memory(provider, recall_timeout=30) as memory:
            assert admin.doctor(memory).healthy and not server.requests
            assert not memory.recall("bees", user="ana").degraded


def test_eval_scores_by_kind_and_erases_its_users():
    turnkeep("remember", "-u", "ana", "My boat is Wren.")
    scores = as_json("eval", write_lines("cases.jsonl", [CASE]))["by_kind"]
    assert (scores["said"]["recall"], scores["unsaid"]["recall"]) == (1, 0)
    assert "overall\t2\t0.500" in turnkeep("eval", "cases.jsonl").stdout
    assert len(exported("--all")) == len(texts("-u", "ana")) == 1


def test_eval_reads_a_file_saved_on_windows():
    Path("my cases.jsonl").write_bytes(f"\ufeff{json.dumps(CASE)}\r\n\r\n".encode())
    assert as_json("eval", "my cases.jsonl")["overall"]["recall"] == 0.5


def test_eval_names_a_malformed_line():
    assert "line 2" in turnkeep("eval", write_lines("cases.jsonl", [CASE, {}]), code=2).stderr
