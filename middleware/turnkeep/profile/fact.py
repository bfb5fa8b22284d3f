"""One thing a user said about themselves, and its stored form."""

import hashlib
import json
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self

from turnkeep.contract import Exchange
from turnkeep.errors import Unsupported

FORMAT = 1

Category = Literal[
    "safety",
    "instruction",
    "saved",
    "identity",
    "preference",
    "detail",
    "context",
    "foreign_personal",
    "foreign",
]
"""From most to least needed. The last two hold statements in a language the rules do not read."""

Claim = tuple[str, str]
"""A topic and its value, such as ("home", "porto")."""


@dataclass(frozen=True, slots=True)
class Clause:
    """A part of a fact that can go out of date alone.

    It is superseded once a later clause `sets` another value for a topic that this one `holds`.
    """

    text: str
    holds: tuple[Claim, ...] = ()
    sets: tuple[Claim, ...] = ()
    expires: datetime | None = None


@dataclass(frozen=True, slots=True)
class Fact:
    """`source` is the id of the exchange it came from. `distilled` marks an LLM's wording.

    `restates` names facts of the same exchange that a distilled one stands in for.
    """

    id: str
    text: str
    at: datetime
    source: str
    category: Category
    clauses: tuple[Clause, ...]
    session: str | None = None
    distilled: bool = False
    restates: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        exchange: Exchange,
        text: str,
        category: Category,
        clauses: tuple[Clause, ...] = (),
        *,
        distilled: bool = False,
    ) -> Self:
        seed = f"{exchange.id}\n{distilled}\n{text}".encode(errors="replace")
        return cls(
            id=hashlib.blake2b(seed, digest_size=10).hexdigest(),
            text=text,
            at=exchange.at,
            source=exchange.id,
            category=category,
            clauses=clauses or (Clause(text),),
            session=exchange.session,
            distilled=distilled,
        )

    def to_json(self) -> str:
        clauses = [
            (clause.text, clause.holds, clause.sets, clause.expires and clause.expires.isoformat())
            for clause in self.clauses
        ]
        fields = {
            "format": FORMAT,
            "id": self.id,
            "text": self.text,
            "at": self.at.isoformat(),
            "source": self.source,
            "category": self.category,
            "clauses": clauses,
            "session": self.session,
            "distilled": self.distilled,
            "restates": self.restates,
        }
        return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))

    @classmethod
    def from_json(cls, stored: str | bytes) -> Self:
        fields = json.loads(stored)
        if fields.pop("format") != FORMAT:
            raise Unsupported("This profile was written by a newer Turnkeep. Upgrade to read it.")
        fields["at"] = datetime.fromisoformat(fields["at"])
        fields["restates"] = tuple(fields.get("restates", ()))
        fields["clauses"] = tuple(
            Clause(
                text,
                tuple(map(tuple, holds)),
                tuple(map(tuple, sets)),
                datetime.fromisoformat(expires) if expires else None,
            )
            for text, holds, sets, expires in fields["clauses"]
        )
        return cls(**fields)
