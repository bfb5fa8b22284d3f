"""A model, Hindsight and Supermemory that do no work: `python -m benchmarks.rig.mock`.

It prints its URL. `POST /control` sets the delay, and takes the ledger kept since the last call.
"""

import asyncio
import itertools
import json
import re
import socket
from collections import defaultdict, deque
from dataclasses import dataclass

import uvicorn

from benchmarks.rig.chats import KNOWN_FACT, REPLY, TICKET

FACTS = [KNOWN_FACT] + [
    f"The user mentioned preference number {n}, about tools, travel and how to word replies"
    for n in range(19)
]
_OPERATION_ID = re.compile(rb'"operation_id": ?"([\w-]+)"')
_call_ids = itertools.count()


@dataclass
class Ledger:
    requests: int = 0
    bytes: int = 0
    with_memory: int = 0
    tickets: int = 0


def _encoded(**body) -> bytes:
    return json.dumps(body).encode()


def _completion(finish_reason: str, **message) -> bytes:
    return _encoded(
        id="chatcmpl-1",
        object="chat.completion",
        created=1,
        model="mock",
        choices=[
            {
                "index": 0,
                "finish_reason": finish_reason,
                "message": {"role": "assistant", **message},
            }
        ],
        usage={"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    )


def _tool_call() -> bytes:
    function = {"name": "look_up", "arguments": "{}"}
    call = {"id": f"call_{next(_call_ids)}", "type": "function", "function": function}
    return _completion("tool_calls", content=None, tool_calls=[call])


_MESSAGE = {"id": "msg_1", "type": "message", "role": "assistant"}
_MODEL = {
    "/v1/chat/completions": _completion("stop", content=REPLY),
    "/v1/responses": _encoded(
        id="resp_1",
        object="response",
        status="completed",
        output=[{**_MESSAGE, "content": [{"type": "output_text", "text": REPLY}]}],
    ),
    "/v1/messages": _encoded(
        **_MESSAGE,
        content=[{"type": "text", "text": REPLY}],
        stop_reason="end_turn",
        usage={"input_tokens": 1, "output_tokens": 1},
    ),
}
_RECALLS = {
    "recall": _encoded(
        results=[
            {"id": str(n), "text": text, "type": "world", "mentioned_at": "2026-03-01T09:00:00Z"}
            for n, text in enumerate(FACTS)
        ]
    ),
    "profile": _encoded(profile={"static": FACTS, "dynamic": []}),
}
_QUEUED = _encoded(id="1", status="queued")
_FINISHED = _encoded(operation_id="1", status="completed")


class Mock:
    def __init__(self) -> None:
        self._delay = 0.0
        self._ledger = Ledger()
        self._tickets: set[bytes] = set()
        self._operations = defaultdict(lambda: deque(maxlen=20))

    async def __call__(self, scope, receive, send) -> None:
        body, more = b"", True
        while more:
            event = await receive()
            body, more = body + event.get("body", b""), event.get("more_body")
        if scope["path"] == "/control":
            reply = self._control(**json.loads(body))
        else:
            reply = self._answer(scope["path"], body)
            # No turn waits for this answer, so delaying it would only lengthen the run.
            if self._delay and "/operations" not in scope["path"]:
                await asyncio.sleep(self._delay)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(reply))]
        status = 200 if reply else 404
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": reply})

    def _control(self, delay: float) -> bytes:
        taken, self._ledger, self._delay = self._ledger, Ledger(), delay
        return _encoded(**vars(taken))

    def _answer(self, path: str, body: bytes) -> bytes:
        ledger, (bank, _, last) = self._ledger, path.rpartition("/")
        ledger.requests += 1
        ledger.bytes += len(body)
        if path in _MODEL:
            ledger.with_memory += KNOWN_FACT.encode() in body
            return _tool_call() if b'"tool_choice"' in body else _MODEL[path]
        if last in ("memories", "documents"):
            new = set(TICKET.findall(body)) - self._tickets
            self._tickets |= new
            ledger.tickets += len(new)
            return self._accepted(bank, body) if last == "memories" else _QUEUED
        if last == "operations":
            rows = [{"id": id, "status": "completed"} for id in self._operations[bank]]
            return _encoded(operations=rows)
        return _FINISHED if "/operations/" in path else _RECALLS.get(last, b"")

    def _accepted(self, bank: str, body: bytes) -> bytes:
        """Like Hindsight, it names an operation as the client did, and lists it."""
        named = _OPERATION_ID.search(body)
        self._operations[bank].appendleft(id := named[1].decode() if named else "1")
        accepted = {"success": True, "bank_id": "bank", "items_count": 1, "async": True}
        return _encoded(operation_id=id, **accepted)


def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0), backlog=2048)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    config = uvicorn.Config(Mock(), lifespan="off", log_level="error", timeout_keep_alive=3600)
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    main()
