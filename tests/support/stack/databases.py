"""Postgres with pgvector, and Redis."""

import os
import pwd
import secrets
import signal
import subprocess
from pathlib import Path

from tests.support.stack.process import Server


class Postgres(Server):
    stop_signal = signal.SIGINT  # SIGTERM would wait for every client to leave.

    def __init__(self, programs):
        super().__init__()
        self._programs = Path(programs)
        # A superuser can run commands, so other accounts on the machine must not get in.
        self._password = secrets.token_hex(16)
        if os.getuid() == 0:  # Postgres refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    @property
    def url(self):
        return self._url_of("postgres")

    def create_database(self, name):
        self._run("psql", self.url, "-c", f'CREATE DATABASE "{name}"').check_returncode()
        return self._url_of(name)

    def prepare(self):
        os.chown(self.folder, self.account.get("user", -1), self.account.get("group", -1))
        password = self.folder / "password"
        password.write_text(self._password)
        password.chmod(0o644)
        options = "-D data -U postgres -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        result = self._run("initdb", *options.split(), f"--pwfile={password}")
        if result.returncode:
            raise RuntimeError(result.stderr)

    def command(self):
        options = f"-D data -h 127.0.0.1 -p {self.port} -N 400 -F --unix_socket_directories="
        return [self._programs / "postgres", *options.split()]

    def ready(self):
        return self._run("pg_isready", "-d", self.url).returncode == 0

    def _url_of(self, database):
        return f"postgresql://postgres:{self._password}@127.0.0.1:{self.port}/{database}"

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments]
        return subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, **self.account
        )


class Redis(Server):
    def __init__(self, programs):
        super().__init__()
        self._programs = Path(programs)

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        options = ("--bind", "127.0.0.1", "--port", str(self.port), "--save", "")
        return [self._programs / "redis-server", *options]
