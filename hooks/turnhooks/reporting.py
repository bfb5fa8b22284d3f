"""The one way that a fault reaches `on_error` and a span."""

import contextlib
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from opentelemetry.trace import Span

from turnhooks import loop, telemetry
from turnhooks.chores import Chores
from turnhooks.errors import Phase, TurnError, UsageError, describe

OnError = Callable[[TurnError, Phase], object]


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a fault struck."""

    phase: Phase
    turn_id: str | None = None
    slot: str | None = None
    hook: str | None = None
    span: Span | None = None


class Reporter:
    """Callable from any thread. It never raises."""

    def __init__(self, on_error: OnError | None, chores: Chores) -> None:
        self._on_error = _log if on_error is None else on_error
        self._chores = chores
        if not accepts(self._on_error, 2):
            raise UsageError("on_error must be a function of two arguments: (error, phase).")

    def __call__(self, cause: BaseException, origin: Origin) -> None:
        error = TurnError(cause, turn_id=origin.turn_id, slot=origin.slot, hook=origin.hook)
        telemetry.errors.add(1, {"turnhooks.phase": origin.phase})
        if origin.span and origin.span.is_recording():
            telemetry.mark_failed(origin.span, cause)
        else:
            span = telemetry.start_span("turnhooks.error", origin.span)
            telemetry.mark_failed(span, cause)
            span.end()
        if loop.on_loop_thread():  # A slow callback must not stall every other turn.
            self._chores.start(loop.in_thread(self._call_back, error, origin.phase))
        else:
            self._call_back(error, origin.phase)

    def _call_back(self, error: TurnError, phase: Phase) -> None:
        try:
            result = self._on_error(error, phase)
            if inspect.isawaitable(result):
                self._chores.start(_await_callback(result, error, phase))
        except Exception as failure:
            _log(error, phase, on_error_raised=describe(failure))


def accepts(function: object, arguments: int) -> bool:
    if not callable(function):
        return False
    try:
        inspect.signature(function).bind(*range(arguments))
    except ValueError:  # Some built-ins have no signature.
        return True
    except TypeError:
        return False
    return True


async def _await_callback(result: Awaitable[object], error: TurnError, phase: Phase) -> None:
    try:
        await result
    except Exception as failure:
        _log(error, phase, on_error_raised=describe(failure))


def _log(error: TurnError, phase: Phase, **more: str) -> None:
    fields = {"turn_id": error.turn_id, "slot": error.slot, "hook": error.hook, **more}
    with contextlib.suppress(Exception):  # With stderr closed, there is nowhere left to say it.
        known = {name: value for name, value in fields.items() if value}
        telemetry.warn(f"{phase}.failed", error=str(error), **known)
