"""A server as a child process, with a free port and a scratch folder of its own."""

import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

START_TIMEOUT = 300


class Server:
    """Use it as a context manager. `stop` and `start` keep its port and its data."""

    stop_signal = signal.SIGTERM

    def __init__(self):
        self.account = {}
        self.environment = None
        self._process = None

    def command(self):
        raise NotImplementedError

    def prepare(self):
        """Fill the folder before the first start."""

    def ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"turnkeep-{type(self).__name__.lower()}-"))
        with socket.create_server(("127.0.0.1", 0)) as placeholder:
            self.port = placeholder.getsockname()[1]
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        log = self.folder / "log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                self.command(),
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                # Ctrl-C must reach only us, so that servers stop before their databases.
                start_new_session=True,
                **self.account,
            )
        deadline = time.monotonic() + START_TIMEOUT
        while not self.ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{type(self).__name__} did not start:\n{log.read_text()}")
            time.sleep(0.05)

    def stop(self):
        if process := self._process:
            process.send_signal(self.stop_signal)
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
