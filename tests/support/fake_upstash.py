"""The Upstash REST API on loopback. A real Redis runs commands and Lua; SEARCH.* is imitated."""

import base64
import difflib
import json
import math
import re
from collections import Counter

import redis

from tests.support.loopback import Loopback, Response

_READS = {"GET", "MGET", "HGETALL", "HMGET", "HSCAN", "EXISTS", "SEARCH.QUERY", "SEARCH.COUNT"}
_UNAVAILABLE = {"WATCH", "UNWATCH", "MULTI", "EXEC", "BLPOP", "BRPOP", "SUBSCRIBE"}
MAX_REQUEST_BYTES = 10_000_000
MAX_INDEXES = 10


class CommandError(Exception):
    pass


class FakeUpstash(Loopback):
    """`FakeUpstash(redis_url)` has `url` and `token`. `commands` lists what it was asked to run.

    As on the service, an index lags: it sees changes only at SEARCH.WAITINDEXING.
    """

    token = "upstash-test-token"
    read_only_token = "upstash-read-only-token"

    def __init__(self, redis_url):
        super().__init__()
        self.commands = []
        self.indexes = {}
        self.redis = redis.Redis.from_url(redis_url, protocol=2, decode_responses=True)
        self._connection = self.redis.connection_pool.get_connection()

    def __exit__(self, *exception):
        super().__exit__(*exception)
        self.redis.connection_pool.disconnect()

    def handle(self, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in (self.token, self.read_only_token):
            return Response({"error": "WRONGPASS invalid or missing auth token"}, 401)
        if request.method != "POST":
            return Response({"error": "method not allowed"}, 405)
        if len(request.body) > MAX_REQUEST_BYTES:
            return Response({"error": "ERR max request size exceeded"}, 400)
        if request.path in ("/pipeline", "/multi-exec"):  # Loopback runs one request at a time.
            body, status = [self._answer_to(each, request, token) for each in request.json], 200
        elif request.path == "/":
            body = self._answer_to(request.json, request, token)
            status = 400 if "error" in body else 200
        else:
            body, status = {"error": "ERR unknown command"}, 400
        return Response(body, status, {"Upstash-Sync-Token": str(len(self.commands))})

    def _answer_to(self, command, request, token):
        name, *arguments = (str(part) for part in command)
        name = name.upper()
        self.commands.append([name, *arguments])
        try:
            if token == self.read_only_token and name not in _READS:
                raise CommandError(f"NOPERM this user has no permissions to run '{name}'")
            result = self._run(name, arguments)
        except CommandError as error:
            return {"error": str(error)}
        encode = request.headers.get("Upstash-Encoding") == "base64"
        return {"result": _base64(result) if encode else result}

    def _run(self, name, arguments):
        if name in _UNAVAILABLE:
            raise CommandError(f"ERR command is not available: '{name}'")
        if name.startswith("SEARCH."):
            return getattr(self, f"_{name.removeprefix('SEARCH.').lower()}")(*arguments)
        try:
            self._connection.send_command(name, *arguments)
            return self._connection.read_response()
        except redis.ResponseError as error:
            raise CommandError(f"ERR {error}") from None

    def _create(self, name, *arguments):
        split = arguments.index("SCHEMA")
        options, fields = arguments[:split], arguments[split + 1 :]
        assert options[:4] == ("ON", "HASH", "PREFIX", "1"), "only hash indexes are imitated"
        index = _Index(options[4], dict(zip(fields[::2], fields[1::2], strict=True)))
        if known := self.indexes.get(name):
            if "EXISTSOK" in options and (known.prefix, known.schema) == (
                index.prefix,
                index.schema,
            ):
                return 0
            raise CommandError(f"ERR index {name} already exists")
        if len(self.indexes) >= MAX_INDEXES:
            raise CommandError("ERR exceeded the number of indexes")
        self.indexes[name] = index
        return 1

    def _waitindexing(self, name):
        if index := self.indexes.get(name):
            keys = self.redis.keys(f"{index.prefix}*")
            with self.redis.pipeline() as pipeline:
                for key in keys:
                    pipeline.hgetall(key)
                index.documents = dict(zip(keys, pipeline.execute(), strict=True))
        return int(index is not None)

    def _count(self, name, filter):
        index = self.indexes.get(name)
        return len(index.search(json.loads(filter))) if index else -1

    def _query(self, name, filter, *options):
        options = dict(zip(options[::2], map(int, options[1::2]), strict=True))
        limit, offset = options.pop("LIMIT", 10), options.pop("OFFSET", 0)
        if options or not 1 <= limit <= 1000 or offset > 10_000:
            raise CommandError("ERR syntax error")
        index = self.indexes.get(name)
        return index.search(json.loads(filter))[offset : offset + limit] if index else None


class _Index:
    def __init__(self, prefix, schema):
        self.prefix, self.schema, self.documents = prefix, schema, {}

    def search(self, filter):
        return [
            [key, str(score), [list(pair) for pair in self.documents[key].items()]]
            for key, score in sorted(self._all_of([filter]).items(), key=lambda p: (-p[1], p[0]))
        ]

    def _all_of(self, filters):
        scores = dict.fromkeys(self.documents, 0.0)
        for field, condition in (pair for filter in filters for pair in filter.items()):
            found = self._matching(field, condition)
            scores = {key: score + found[key] for key, score in scores.items() if key in found}
        return scores

    def _matching(self, field, condition):
        if field == "$and":
            return self._all_of(condition)
        if field == "$or":
            scores = Counter()
            for filter in condition:
                scores.update(self._all_of([filter]))
            return scores
        ((operator, value),) = condition.items()
        test = _TESTS.get((self.schema.get(field), operator))
        if not (test and value.strip()):
            raise CommandError(f"ERR cannot apply {operator} to {field}")
        keys = [key for key, fields in self.documents.items() if test(value, fields.get(field, ""))]
        return {key: math.log(1 + len(self.documents) / len(keys)) for key in keys}


def _smart(query, text):
    """Every word, allowing for a typo."""
    return all(difflib.get_close_matches(word, _words(text), 1, 0.85) for word in _words(query))


_TESTS = {
    ("KEYWORD", "$eq"): str.__eq__,
    ("TEXT", "$eq"): lambda query, text: _words(query) <= _words(text),
    ("TEXT", "$smart"): _smart,
}


def _words(text):
    # Like Tantivy's default tokenizer, this does not split Chinese or Japanese.
    return set(re.findall(r"[^\W_]+", text.lower()))


def _base64(result):
    if isinstance(result, list):
        return [_base64(each) for each in result]
    if isinstance(result, str) and result != "OK":
        return base64.b64encode(result.encode()).decode()
    return result
