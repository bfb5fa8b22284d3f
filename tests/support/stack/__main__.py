"""Install and start the servers, run a command beside them, and stop them again.

With no command, print the variables to export and keep running until Ctrl-C.
"""

import contextlib
import os
import secrets
import shlex
import signal
import subprocess
import sys

from tests.support.stack import install
from tests.support.stack.databases import Postgres, Redis
from tests.support.stack.hindsight import Hindsight


@contextlib.contextmanager
def servers():
    """Gives the variables through which the fixtures find the servers."""
    install.install()
    programs = install.DATABASES / "bin"
    key = secrets.token_hex(16)
    with (
        Postgres(programs) as postgres,
        Redis(programs) as redis,
        Hindsight(postgres.create_database("verbatim")) as verbatim,
        Hindsight(postgres.create_database("mock_llm"), llm="mock", key=key) as with_llm,
    ):
        yield {
            "TEST_SERVER_PROGRAMS": str(programs),
            "TEST_POSTGRES_URL": postgres.url,
            "TEST_REDIS_URL": redis.url,
            "TEST_HINDSIGHT_URL": verbatim.url,
            "TEST_HINDSIGHT_LLM_URL": with_llm.url,
            "TEST_HINDSIGHT_LLM_KEY": key,
        }


def main(command):
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, frame: sys.exit(128 + number))
    with servers() as variables:
        if command:
            return subprocess.call(command, env={**os.environ, **variables})
        for name, value in variables.items():
            print(f"export {name}={shlex.quote(value)}", flush=True)
        return signal.pause()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
