import os
import subprocess
import sys

import pytest

from tests.store.support import MESSAGE, UNRELATED
from tests.support.loopback import HANG, Response, eventually
from turnkeep import UsageError
from turnkeep.providers import Local

LOT = "The lot is full by 7am."


def run(script, **variables):
    done = subprocess.run(
        [sys.executable, "-c", script],
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_each_note_is_embedded_once_with_the_key(open_ana, endpoint, either_store):
    options = {**endpoint.options(), "embedding_api_key": "test-key"}
    open_ana(memory=MESSAGE, **options).say(LOT)
    assert open_ana(memory=MESSAGE, **options).say().texts("parking") == [LOT]
    assert endpoint.embedded.count(LOT) == 1
    assert {request.headers["Authorization"] for request in endpoint.requests} == {
        "Bearer test-key"
    }


@pytest.mark.parametrize(("model", "dimensions"), [("other model", 64), ("small", 96)])
def test_another_embedder_indexes_again(open_ana, endpoint, either_store, model, dimensions):
    open_ana(**endpoint.options()).say(LOT, "The beagle snores.")
    endpoint.dimensions = dimensions
    ana = open_ana(memory=MESSAGE, **endpoint.options(model)).say()
    assert (ana.texts("parking"), ana.texts("pet")) == ([LOT], ["The beagle snores."])


def test_another_namespace_in_the_file_is_not_sent_to_the_endpoint(open_ana, endpoint):
    open_ana(memory={"namespace": "private"}).say("The safe is behind the clock.")
    open_ana(**endpoint.options()).say(LOT).say()
    assert "clock" not in " ".join(endpoint.embedded)


def test_a_model_swapped_under_a_running_store_is_noticed(open_ana, endpoint):
    ana = open_ana(memory=MESSAGE, **endpoint.options()).say(LOT)
    assert ana.texts("parking") == [LOT]
    endpoint.dimensions = 96
    eventually(lambda: ana.texts("parking") == [LOT])


def test_an_interrupted_reindex_resumes(open_ana, endpoint, errors):
    notes = [f"Lot {number} is full." for number in range(100)]
    open_ana(**endpoint.options()).say(*notes)
    endpoint.faults.extend([None, None, Response({}, 503)])
    first = open_ana(**endpoint.options("larger"))
    first.memory.flush(timeout=60)
    first.memory.close()
    assert "503" in errors.pop()
    endpoint.requests.clear()
    ana = open_ana(memory={**MESSAGE, "max_tokens": 4000}, **endpoint.options("larger")).say()
    assert 0 < len(endpoint.embedded) < 50
    assert sorted(ana.texts("parking")) == sorted(notes)


@pytest.mark.parametrize("ranking", ["hybrid", "semantic"])
def test_a_note_without_a_vector_competes_by_keyword(open_ana, endpoint, errors, ranking):
    endpoint.fault = lambda request: Response({}, 400) if b"quince" in request.body else None
    options = {**endpoint.options(), "ranking": ranking}
    ana = open_ana(memory=MESSAGE, **options).say("The quince tree fell.", LOT)
    assert "400" in errors.pop()
    assert set(ana.texts("Is parking near the tree?")) == {LOT, "The quince tree fell."}


@pytest.mark.parametrize("fault", [Response({}, 500), Response({"data": []}), HANG])
def test_a_failing_endpoint_falls_back_to_keywords_and_says_so(open_ana, endpoint, errors, fault):
    ana = open_ana(memory=MESSAGE, embedding_timeout=0.5, **endpoint.options()).say(LOT, *UNRELATED)
    endpoint.fault = fault
    recall = ana.recall("How full?")
    assert recall.degraded and [item.text for item in recall.items] == [LOT]
    assert "keyword" in eventually(lambda: errors).pop()


def test_a_model_that_cannot_load_is_named(open_ana, errors, tmp_path):
    (tmp_path / "empty").mkdir()
    ana = open_ana("hybrid", MESSAGE, embedding_model=str(tmp_path / "empty"))
    ana.say(LOT, flush=False).memory.flush(timeout=60)
    recall = ana.recall("How full?")
    assert recall.degraded and [item.text for item in recall.items] == [LOT]
    assert errors and all("TURNKEEP_EMBEDDING_MODEL" in error for error in errors)
    errors.clear()


SCRIPT = """
from pathlib import Path
from turnkeep import Memory

memory = Memory(user="ana", recall_timeout=30)
with memory.turn("I keep bees.") as turn:
    turn.complete("Good.")
print("bees" in turn.recall.text, turn.recall.degraded)
"""


def test_a_download_that_hangs_holds_up_no_turn_and_no_exit(endpoint, tmp_path):
    endpoint.fault = HANG
    hub = {"HF_ENDPOINT": endpoint.url, "HF_HUB_CACHE": str(tmp_path / "hub")}
    assert run(SCRIPT, **hub) == ["False", "False"]
    assert run(SCRIPT, **hub) == ["True", "False"]


def test_keyword_ranking_starts_no_model():
    watch = """
import sys
sys.addaudithook(lambda event, _: event == "subprocess.Popen" and print("started"))
"""
    loaded = "memory.flush(); print('onnxruntime' in sys.modules)"
    assert run(watch + SCRIPT + loaded, TURNKEEP_RANKING="keyword") == ["False"] * 3


def test_a_forked_child_has_a_model_of_its_own():
    script = """
import os, warnings
from turnkeep import Memory

warnings.simplefilter("ignore", DeprecationWarning)
memory = Memory(user="ana", recall="message", recall_timeout=30)
memory.retain("The beagle barks all night.")
memory.flush()
if child := os.fork():
    os.waitpid(child, 0)
memory.flush()
print(len(memory.recall("Which dog is noisy?").items), flush=True)
"""
    assert run(script) == ["1", "1"]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"ranking": "fuzzy"}, "TURNKEEP_RANKING"),
        ({"max_exchanges": 0}, "TURNKEEP_MAX_EXCHANGES"),
        ({"embedding_url": "http://127.0.0.1:9"}, "TURNKEEP_EMBEDDING_MODEL"),
        ({"embedding_url": "nowhere", "embedding_model": "m"}, "TURNKEEP_EMBEDDING_URL"),
        ({"max_age": 3}, "max_age_days"),
    ],
)
def test_bad_options_name_their_fix(options, named):
    with pytest.raises(UsageError, match=named):
        Local(**options)
