"""Serves one of the tests' fake services: `python -m benchmarks.rig.fakes MODULE:CLASS [ARG]`."""

import pkgutil
import sys


def main(path: str, *arguments: str) -> None:
    with pkgutil.resolve_name(f"tests.support.{path}")(*arguments) as server:
        key = getattr(server, "key", None) or getattr(server, "token", "unused")
        print(getattr(server, "endpoint", server.url), key, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main(*sys.argv[1:])
