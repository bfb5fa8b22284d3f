"""Measure the embedded and Postgres stores, through `Memory` with its defaults.

    python benchmarks/store.py mem0        beside mem0's embedded mode, with the same model
    python benchmarks/store.py scale       100,000 memories in one scope
    python benchmarks/store.py users       one user among 10,000
    python benchmarks/store.py postgres    one user among a million rows    (TEST_POSTGRES_URL)
    python benchmarks/store.py hindsight   beside a Hindsight server        (and TEST_HINDSIGHT_URL)
    python benchmarks/store.py recall FILE ...   evidence recall, by ranking, on files of cases

Each prints JSON. The messages are generated from a seed. Resident memory is read from /proc.
"""

import argparse
import contextlib
import json
import multiprocessing
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from turnhooks.sqlite import SqliteDatabase
from turnkeep import Memory
from turnkeep.evaluation import evaluate, read_cases
from turnkeep.providers import Hindsight, Local, Postgres
from turnkeep.scope import scope_of
from turnkeep.store import model_process
from turnkeep.store.options import DEFAULT_MODEL
from turnkeep.store.schema import POSTGRES, SQLITE

Figures = dict[str, Any]

PEERS = Path(__file__).resolve().parents[1] / ".cache" / "peers"
PEER_PACKAGES = ("mem0ai==2.2.1", "fastembed>=0.10")
USER = "ana"
PATIENCE = 3600.0

_WORDS = {
    "thing": "kayak invoice telescope sourdough greenhouse violin mortgage bicycle thesis aquarium "
    "passport compost router quilt marathon podcast ladder espresso novel database tent orchard "
    "piano spreadsheet roof camera lease recipe workshop boiler mural chessboard beehive scooter",
    "quality": "old cheap noisy spare second-hand new broken shared tiny borrowed overdue blue",
    "person": "neighbour sister landlord colleague dentist teacher cousin plumber coach editor",
    "place": "Porto Ghent Osaka Tartu Quito Leeds Accra Perth Bergen Tunis Graz Cork Pune Lyon",
    "did": "repaired sold painted insured measured returned photographed moved priced tested",
    "trouble": "rain budget deadline paperwork traffic warranty noise delivery weight schedule",
}
_MESSAGES = (
    "We {did} the {quality} {thing} in {place} on Saturday, and the {trouble} took {n} hours.",
    "My {person} says the {quality} {thing} from {place} should cost about {n} euros to replace.",
    "Could you compare a {quality} {thing} with model {n}, given the {trouble} in {place}?",
    "The {person} {did} the {thing} again. Page {n} of the report blames the {trouble} for it.",
    "Draft a note to the {person} in {place} about the {quality} {thing}, order number {n}.",
    "That did not work: the {thing} still shows error {n}, even with the {trouble} sorted out.",
    "Thanks. Next, list {n} things to check before a {quality} {thing} is {did} in {place}.",
    "I prefer a {quality} {thing} from {place}, because the {trouble} bothers me less.",
)
_QUESTIONS = (
    "What did my {person} say about the {thing}?",
    "When was the {quality} {thing} {did}?",
    "Any advice on the {trouble} with my {thing} in {place}?",
)


def generate(templates: Sequence[str], count: int, seed: int = 0) -> list[str]:
    rng = random.Random(seed)
    words = {slot: choices.split() for slot, choices in _WORDS.items()}
    return [
        rng.choice(templates).format(
            n=rng.randrange(2, 900), **{slot: rng.choice(words[slot]) for slot in words}
        )
        for _ in range(count)
    ]


def beside_mem0(size: int, queries: int = 60) -> Figures:
    """Both index the same messages, and then take the same questions in turn."""
    texts = generate(_MESSAGES, size)
    with _folder() as folder, _mem0(folder / "mem0") as (mem0, version), _memory(folder) as memory:
        _fill(memory, texts[:1], "warm-up")
        embedding = _embedding_seconds(texts)
        indexing = _fill(memory, texts)
        their_indexing = mem0(add=texts)
        ours, theirs, without_bm25 = _alternate(
            queries,
            lambda question: _recall_seconds(memory, question),
            lambda question: mem0(search=question),
            lambda question: mem0(search=question, bm25=False),
        )
    return {
        "memories": size,
        "mem0_version": version,
        "recall_ms": ours,
        "mem0_recall_ms": theirs,
        "mem0_without_bm25_recall_ms": without_bm25,
        "times_faster": round(theirs["p50"] / ours["p50"], 1),
        "embedding_alone_s": round(embedding, 2),
        "indexing_s": round(indexing, 2),
        "mem0_indexing_s": round(their_indexing, 2),
        "indexing_over_embedding": round(indexing / embedding, 2),
    }


def one_large_scope(size: int = 100_000) -> Figures:
    with _folder() as folder:
        with _memory(folder) as memory:
            indexing = _fill(memory, generate(_MESSAGES, size))
        return {
            "memories": size,
            "indexing_s": round(indexing, 1),
            "file_mb": round(Local(data_dir=folder).path.stat().st_size / 2**20),
            **_in_new_process(_serve, folder, None, [USER] * 200),
            "forget_s": _forget_seconds(folder),
        }


def many_users(users: int = 10_000, each: int = 100, database_url: str | None = None) -> Figures:
    """One user's recall before and after the others arrive, and then every user's in turn."""
    others = [f"user-{number}" for number in range(users - 1)]
    with _folder() as folder:
        with _memory(folder, database_url) as memory:
            _fill(memory, generate(_MESSAGES, each))
        alone = _in_new_process(_serve, folder, database_url, [USER] * 300)
        notes = _copy_user(folder, database_url, others)
        return {
            "users": users,
            "memories_each": each,
            "note_rows": notes,
            "alone": alone,
            "among_all": _in_new_process(_serve, folder, database_url, [USER] * 300),
            "each_in_turn": _in_new_process(_serve, folder, database_url, others),
        }


def beside_hindsight(database_url: str, api_url: str, size: int = 1000) -> Figures:
    """One search for the message on each. Give Hindsight the same Postgres server."""
    texts, user = generate(_MESSAGES, size), uuid.uuid4().hex
    provider = Hindsight(api_url=api_url, api_key=None)
    with (
        _folder() as folder,
        _memory(folder / "ours", database_url, recall="message") as memory,
        Memory(provider, data_dir=folder / "theirs", recall="message", recall_timeout=60) as peer,
    ):
        try:
            _fill(memory, texts, user)
            _fill(peer, texts, user)
            deadline = time.monotonic() + PATIENCE
            while any(item.kind == "recent" for item in peer.recall("kayak", user=user).items):
                assert time.monotonic() < deadline, "Hindsight did not finish indexing."
                time.sleep(1)
            ours, theirs = _alternate(
                100,
                lambda question: _recall_seconds(memory, question, user),
                lambda question: _recall_seconds(peer, question, user),
            )
        finally:
            peer.forget(user=user)
    faster = round(theirs["p50"] / ours["p50"], 1)
    return {"memories": size, "recall_ms": ours, "hindsight_ms": theirs, "times_faster": faster}


def evidence_recall(path: Path, database_url: str | None = None, **options: Any) -> float:
    """`options` are `ranking` and those of `Memory`."""
    with _folder() as folder, _memory(folder, database_url, **options) as memory:
        return round(evaluate(memory, read_cases(path)).overall.recall, 3)


@contextlib.contextmanager
def scratch_database(server_url: str) -> Iterator[str]:
    import psycopg

    name = f"benchmark_{uuid.uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server_url)._replace(path=name).geturl()
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextlib.contextmanager
def _folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def _memory(
    folder: Path, database_url: str | None = None, ranking: Any = None, **options: Any
) -> Memory:
    store = Postgres(database_url, ranking=ranking) if database_url else Local(ranking=ranking)
    return Memory(store, data_dir=folder, database_url=database_url, recall_timeout=60, **options)


def _fill(memory: Memory, texts: Sequence[str], user: str = USER) -> float:
    """Seconds from the first `retain` until everything is indexed."""
    first = datetime.now(UTC) - timedelta(minutes=len(texts))
    started = time.perf_counter()
    for number, text in enumerate(texts):
        memory.retain(text, user=user, session=number // 20, at=first + timedelta(minutes=number))
    assert memory.flush(timeout=PATIENCE)
    return time.perf_counter() - started


def _embedding_seconds(texts: Sequence[str]) -> float:
    """The store's model, called directly, at the better of two batch sizes."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    model, seconds = model_process.load(DEFAULT_MODEL), []
    for batch_size in (1, 32):
        started = time.perf_counter()
        list(model.embed(texts, batch_size=batch_size))
        seconds.append(time.perf_counter() - started)
    return min(seconds)


def _recall_seconds(memory: Memory, question: str, user: str = USER) -> float:
    started = time.perf_counter()
    recall = memory.recall(question, user=user)
    seconds = time.perf_counter() - started
    assert recall.items and not recall.degraded
    return seconds


def _alternate(queries: int, *systems: Callable[[str], float]) -> list[Figures]:
    """Runs of ten questions each, so that all meet the same load. The first run only warms up."""
    questions = generate(_QUESTIONS, queries + 10)
    seconds: list[list[float]] = [[] for _ in systems]
    for start in range(0, len(questions), 10):
        for system, taken in zip(systems, seconds, strict=True):
            taken.extend(map(system, questions[start : start + 10]))
    return [_percentiles(taken[10:]) for taken in seconds]


def _percentiles(seconds: Sequence[float]) -> Figures:
    cuts = statistics.quantiles(seconds, n=20)
    return {"p50": round(cuts[9] * 1000, 1), "p95": round(cuts[18] * 1000, 1)}


def _serve(folder: Path, database_url: str | None, users: Sequence[str]) -> Figures:
    with _memory(folder, database_url) as memory:
        memory.recall("Load the model.", user="nobody")
        assert memory.flush(timeout=PATIENCE)
        questions = generate(_QUESTIONS, len(users))
        first, *rest = (
            _recall_seconds(memory, *pair) for pair in zip(questions, users, strict=True)
        )
        children = Path("/proc/self/task").glob("*/children")
        models = [pid for path in children for pid in path.read_text().split()]
        return {
            "first_recall_ms": round(first * 1000, 1),
            "recall_ms": _percentiles(rest),
            "peak_resident_mb": _peak_resident_mb("self"),
            "model_resident_mb": sum(map(_peak_resident_mb, models)),
        }


def _forget_seconds(folder: Path) -> float:
    """Erasing a small user, which rewrites the file."""
    with _memory(folder, ranking="keyword") as memory:
        _fill(memory, ["I keep bees."], "leaver")
        started = time.perf_counter()
        memory.forget(user="leaver")
        return round(time.perf_counter() - started, 1)


def _peak_resident_mb(process: str) -> int:
    status = Path("/proc", process, "status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) // 1024


def _in_new_process(function: Callable[..., Figures], *arguments: object) -> Figures:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _copy_user(folder: Path, database_url: str | None, users: Sequence[str]) -> int:
    """Give each user a copy of one user's rows, to save embedding them. Returns the note count."""
    database: Any = SqliteDatabase(Local(data_dir=folder).path, SQLITE.migrations)
    if database_url:
        from turnhooks.postgres import PostgresDatabase
        from turnkeep.providers.postgres import SCHEMA

        database = PostgresDatabase(database_url, SCHEMA, POSTGRES.migrations)
    keys = [(scope_of(user).key, scope_of(USER).key) for user in users]
    with contextlib.closing(database):
        for table in ("turnkeep_scopes", "turnkeep_exchanges", "turnkeep_notes"):
            with database.read() as connection:
                described = connection.execute(f"SELECT * FROM {table} LIMIT 0").description
            names = [column[0] for column in described]
            columns = ", ".join(name for name in names if name not in ("number", "scope"))
            copy = f"INSERT INTO {table} (scope, {columns}) SELECT ?, {columns} FROM {table}"
            copy += f" WHERE scope = ?{' ORDER BY number + 0' * ('number' in names)}"
            for start in range(0, len(keys), 100):
                with database.write() as connection:
                    connection.executemany(copy, keys[start : start + 100])
                    if database_url and not start:
                        connection.execute(f"ANALYZE {table}")
        with database.read() as connection:
            return int(connection.execute("SELECT count(*) FROM turnkeep_notes").fetchone()[0])


@contextlib.contextmanager
def _mem0(folder: Path) -> Iterator[tuple[Callable[..., float], str]]:
    """A function that sends mem0 a request and gives the seconds it took, and mem0's version."""
    python = PEERS / "bin" / "python"
    if not any(PEERS.glob("lib/*/site-packages/mem0")):
        subprocess.run([sys.executable, "-m", "venv", PEERS], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PEER_PACKAGES], check=True, stdout=2)
    command = [python, "-P", Path(__file__).with_name("store_mem0.py"), DEFAULT_MODEL, folder]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:

        def ask(**request: object) -> float:
            print(json.dumps(request), file=peer.stdin, flush=True)
            return float(peer.stdout.readline())

        yield ask, json.loads(peer.stdout.readline())


def _measure(what: str, files: Sequence[Path]) -> Iterator[Figures]:
    server = os.environ.get("TEST_POSTGRES_URL")
    if what == "mem0":
        yield from map(beside_mem0, (1000, 10_000))
    elif what in ("scale", "users"):
        yield one_large_scope() if what == "scale" else many_users()
    elif what == "recall":
        for path in files:
            yield _recall_figures(path, server)
    elif not server or not (what == "postgres" or "TEST_HINDSIGHT_URL" in os.environ):
        sys.exit("This needs servers: python -m tests.support.stack python benchmarks/store.py ...")
    else:
        with scratch_database(server) as url:
            if what == "postgres":
                yield many_users(database_url=url)
            else:
                yield beside_hindsight(url, os.environ["TEST_HINDSIGHT_URL"])


def _recall_figures(path: Path, server: str | None) -> Figures:
    figures = {
        "file": path.name,
        "defaults": evidence_recall(path),
        "message": evidence_recall(path, recall="message"),
        "keyword": evidence_recall(path, ranking="keyword"),
        "semantic": evidence_recall(path, ranking="semantic"),
    }
    if server:
        with scratch_database(server) as url:
            figures["postgres"] = evidence_recall(path, url)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "what", choices=("mem0", "scale", "users", "postgres", "hindsight", "recall")
    )
    parser.add_argument("files", nargs="*", type=Path)
    arguments = parser.parse_args()
    for figures in _measure(arguments.what, arguments.files):
        print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
