"""Exit codes, and the errors that lead to them."""

import contextlib
import enum
from collections.abc import Iterator
from typing import NoReturn

import typer

from turnkeep.cli.output import say


class Exit(enum.IntEnum):
    INCOMPLETE = 1
    USAGE = 2
    NOT_FOUND = 3
    UNAVAILABLE = 4
    INTERRUPTED = 130


def stop(code: Exit, message: str) -> NoReturn:
    say(message)
    raise typer.Exit(code)


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Turn an error that a user can act on into a message and a code."""
    from turnkeep.errors import Failure, NotFound, Unavailable, Unsupported, UsageError

    try:
        yield
    except BrokenPipeError:  # As with `| head`. typer leaves quietly.
        raise
    except (UsageError, Unsupported) as error:
        stop(Exit.USAGE, f"Error: {error}")
    except NotFound as error:
        stop(Exit.NOT_FOUND, f"Error: {error}")
    except Unavailable as error:
        stop(Exit.UNAVAILABLE, f"Error: {error}")
    except Failure as error:
        stop(Exit.INCOMPLETE, f"Error: {error}")
    except TimeoutError:
        stop(Exit.UNAVAILABLE, "Error: The provider did not answer in time.")
    except OSError as error:
        stop(Exit.USAGE if error.filename else Exit.INCOMPLETE, f"Error: {error}")
    except KeyboardInterrupt:
        stop(Exit.INTERRUPTED, "Interrupted. Part of the work may be done; run it again to finish.")
