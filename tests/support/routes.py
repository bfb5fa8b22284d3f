"""What the fakes of JSON services share."""

import re
from datetime import UTC, datetime
from urllib.parse import unquote

from tests.support.loopback import Loopback, Response


class Refusal(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


class Routed(Loopback):
    """`routes` maps "METHOD /path-pattern" to the name of a method, which gets the groups."""

    routes: dict
    error_field = "detail"

    def authenticate(self, request):
        raise NotImplementedError

    def handle(self, request):
        try:
            for pattern, name in self.routes.items():
                if match := re.fullmatch(pattern, f"{request.method} {request.path}"):
                    self.authenticate(request)
                    return Response(getattr(self, name)(request, *map(unquote, match.groups())))
            raise Refusal(404, "Not Found")
        except Refusal as refusal:
            return Response({self.error_field: refusal.message}, refusal.status)


def require(condition, message, status=400):
    if not condition:
        raise Refusal(status, message)


def now():
    return datetime.now(UTC).isoformat()


def similarity(query, text):
    """The share of the query's longer words that the text holds, in place of embeddings."""
    wanted = set(re.findall(r"[a-z0-9]{3,}|[a-z]\d|[^\W\x00-\x7f]", query.lower()))
    return sum(word in text.lower() for word in wanted) / len(wanted) if wanted else 0.0


def ranked(query, rows, text_of, threshold=0.01):
    scored = [(similarity(query, text_of(row)), row) for row in rows]
    return sorted((pair for pair in scored if pair[0] >= threshold), key=lambda pair: -pair[0])
