"""Shorthand for the queue's tests."""

import contextlib
import re
import sqlite3
import subprocess
import sys
import tempfile
import textwrap
import threading

from tests.support.fake_hindsight import is_retain
from tests.support.loopback import Response

PATIENT = 60
PRELUDE = """
import os, signal, sys, threading, time
from turnkeep import Memory, hindsight_memory

def say(memory, text, user="ana"):
    with memory.turn(text, user=user) as turn:
        turn.complete("Noted.")

def print_error(error, phase):
    os.write(1, f"{phase}: {error}\\n".encode())

def die():
    os.kill(os.getpid(), signal.SIGKILL)

def fill_disk(room=0):
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
"""


class Program(subprocess.Popen):
    """Python source in a process of its own, with the prelude's names."""

    def __init__(self, source):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        super().__init__(
            [sys.executable, "-W", "ignore::DeprecationWarning", _saved(source)], text=True, **pipes
        )

    def hear(self, wanted):
        while wanted not in (line := self.stdout.readline()):
            assert line, self.stderr.read()

    def tell(self):
        self.stdin.write("\n")
        self.stdin.flush()

    def finish(self, code=0):
        """Its output, once it has ended cleanly."""
        output, errors = self.communicate(timeout=PATIENT)
        assert (self.returncode, errors) == (code, "")
        return output


def _saved(source):
    # `multiprocessing` needs a file to import again.
    with tempfile.NamedTemporaryFile("w", suffix=".py", dir=".", delete=False) as file:
        file.write(PRELUDE + textwrap.dedent(source))
    return file.name


class Gate:
    """As a fault: holds each retain until it is opened."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def __call__(self, request):
        if is_retain(request):
            self.reached.set()
            self.opened.wait(PATIENT)


def say(memory, text, user="ana"):
    with memory.turn(text, user=user) as turn:
        turn.complete("Noted.")


def on_retain(fault, holding=""):
    """A fault for the retains that hold some text."""
    return lambda request: (
        fault if is_retain(request) and holding.encode() in request.body else None
    )


DOWN = on_retain(Response(status=503))


def stored(service):
    """What users said, in the order that it was stored for each."""
    return [re.match(r"User: (.*)", document)[1] for document in service.stored()]


def operations(service):
    return [request.json["operation_id"] for request in service.retains]


def bytes_in(folder):
    # In another process, since closing a file here would drop SQLite's locks on it.
    # Markers are empty, and come and go.
    files = [path for path in folder.rglob("*") if path.is_file() and "sending-" not in path.name]
    return subprocess.run(["cat", *files], capture_output=True, check=True).stdout


@contextlib.contextmanager
def locked(memory):
    with contextlib.closing(sqlite3.connect(memory.data_dir / "queue.db", timeout=PATIENT)) as lock:
        lock.execute("BEGIN IMMEDIATE")
        yield
