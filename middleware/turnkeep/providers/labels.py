"""The metadata that we store beside a text, for services that keep flat string fields."""

import contextlib
import json
import re
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from turnkeep.contract import Exchange
from turnkeep.scope import Scope, scope_of
from turnkeep.text import storable

KEY_PREFIX = "memscope1_"
MARK = "turnkeep"
VERSION = "1"

_KEY = re.compile(KEY_PREFIX + "[A-Za-z0-9_-]{43}")


def _ours(metadata: Any) -> dict[str, str]:
    if not isinstance(metadata, dict) or metadata.get(MARK) != VERSION:
        return {}
    return {name: value for name, value in metadata.items() if isinstance(value, str)}


Labels = Annotated[dict[str, str], BeforeValidator(_ours)]
"""Metadata in a service's reply. It is empty for what another tool stored."""

Moment = Annotated[datetime, AfterValidator(lambda at: at if at.tzinfo else at.replace(tzinfo=UTC))]
"""A time in a service's reply."""


def labels_of(exchange: Exchange, scope: Scope) -> dict[str, str]:
    labels = {
        MARK: VERSION,
        "exchange": exchange.id,
        # Services turn their own timestamps into UTC, which can change the date.
        "at": exchange.at.isoformat(),
        "session": storable(exchange.session or ""),
        "saved": "true" * exchange.saved,
        "owner": owner_label(scope),
    }
    return {name: value for name, value in labels.items() if value}


def said_at(labels: Labels) -> datetime | None:
    with contextlib.suppress(KeyError, ValueError):
        at = datetime.fromisoformat(labels["at"])
        return at if at.tzinfo else None
    return None


def is_key(name: str) -> bool:
    """Whether a name that a service listed could be a scope's, and so is safe in a request."""
    return bool(_KEY.fullmatch(name))


def owner_label(scope: Scope) -> str:
    """A key is a digest, so listing users takes a record of whose it is."""
    return json.dumps([scope.namespace, scope.value, scope.shared], separators=(",", ":"))


def owner_of(key: str, label: str | None) -> Scope | None:
    """The scope that a label names, if it really is the one with that key."""
    with contextlib.suppress(AttributeError, TypeError, ValueError):
        namespace, value, shared = json.loads(label or "")
        scope = scope_of(value if isinstance(value, str) else tuple(value), namespace, bool(shared))
        return scope if scope.key == key else None
    return None
