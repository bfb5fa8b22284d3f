"""A small HTTP server on loopback, for fakes to build on."""

import contextlib
import json
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes
    client_port: int

    @property
    def json(self):
        return json.loads(self.body) if self.body else None


@dataclass
class Response:
    """`body` is bytes, an iterator of bytes to stream, or anything else to send as JSON."""

    body: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG = object()
"""As a fault: never answer."""
LOSE_REPLY = object()
"""As a fault: do the work, then drop the connection."""


class Loopback:
    """Subclass it with `handle(request) -> Response`, and use it as a context manager.

    `delay` slows every answer. `fault` replaces every answer, and `faults` the next few. A fault
    is a Response, HANG, LOSE_REPLY, or a function of the request giving one of those or None.
    """

    def __init__(self):
        self.requests = []
        self.delay = 0.0
        self.fault = None
        self.faults = deque()
        self._stopped = threading.Event()
        self._lock = threading.Lock()

    def handle(self, request):
        raise NotImplementedError

    @property
    def url(self):
        return f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.answer = self._answer
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._stopped.set()
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request):
        with self._lock:
            self.requests.append(request)
            fault = self.faults.popleft() if self.faults else self.fault
        if callable(fault):
            fault = fault(request)
        if self._stopped.wait(None if fault is HANG else self.delay):
            return None
        if isinstance(fault, Response):
            return fault
        with self._lock:
            response = self.handle(request)
        return None if fault is LOSE_REPLY else response


class _Server(ThreadingHTTPServer):
    request_queue_size = 512


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *arguments):
        pass

    def respond(self):
        url = urlsplit(self.path)
        length = int(self.headers.get("Content-Length") or 0)
        body = self.rfile.read(length)
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        request = Request(self.command, url.path, query, self.headers, body, self.client_address[1])
        response = self.server.answer(request) if len(body) == length else None
        if response is None:
            self.close_connection = True
            return
        self.send_response(response.status)
        for name, value in {"Content-Type": "application/json", **response.headers}.items():
            self.send_header(name, value)
        if hasattr(response.body, "__next__"):
            self._stream(response.body)
            return
        data = response.body
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, chunks):
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in chunks:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond


def eventually(condition, timeout=20.0):
    """Wait for something that happens in the background, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value
