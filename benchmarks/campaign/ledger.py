"""What the workers say happened, set against what the service was sent."""

import collections
import math
import re
import statistics
from dataclasses import dataclass
from types import SimpleNamespace

STATEMENT = re.compile(r"\bu(?P<user>\d+)-(?P<writer>\w+)-(?P<number>\d+)\b")
# How far the last third of a run may stand above the middle one, beyond a tenth.
ALLOWANCE = {"megabytes": 10, "threads": 16, "handles": 32}


@dataclass
class Verdict:
    """`violations` has the count and first cases of each kind found. `usage` is by thirds."""

    violations: dict
    counts: dict
    usage: dict


class Ledger:
    def __init__(self):
        self.turns, self.raised, self.died = {}, [], {}
        self._volatile, self._forgets, self._usage = set(), {}, []

    def add(self, kind, **fields):
        entry = SimpleNamespace(**fields)
        match kind:
            case "turn":
                self.turns[entry.text] = entry
            case "volatile":
                self._volatile.add(entry.turn_id)
            case "forgetting":
                self._forgets[entry.pid, entry.began] = entry
                entry.ended, entry.sure = None, False
            case "forgot":
                vars(self._forgets[entry.pid, entry.began]).update(fields)
            case "usage":
                self._usage.append(fields)
            case "raised":
                self.raised.append(entry.error)

    def judge(self, service, left):
        forgets = collections.defaultdict(list)
        for forget in self._forgets.values():
            forget.ended = forget.ended or self.died.get(forget.pid, math.inf)
            forgets[forget.user].append(forget)

        def forgotten(text, by):
            turn = self.turns.get(text)
            return turn and any(
                each.sure and turn.entered < each.began and each.ended < by
                for each in forgets[turn.user]
            )

        writes = [(at, bank, STATEMENT.search(text)) for at, bank, text in service.writes]
        kept = {STATEMENT.search(text)[0] for text in service.stored()}
        missing = [
            turn
            for turn in self.turns.values()
            if turn.text not in kept and not any(f.ended > turn.began for f in forgets[turn.user])
        ]
        recalls = [(turn, text) for turn in self.turns.values() for text in turn.recalled]
        times_stored = collections.Counter(said[0] for *_, said in writes)
        usage = {name: self._by_thirds(name) for name in ALLOWANCE}
        found = {
            "raised": self.raised,
            "lost": [turn.text for turn in missing if turn.id not in self._volatile],
            "left in the queue": left,
            "stored twice": [text for text, times in times_stored.items() if times > 1],
            "stored under the wrong user": _mixed({(bank, s["user"]) for _, bank, s in writes}),
            "recalled for the wrong user": [
                text for turn, text in recalls if not text.startswith(f"u{turn.user}-")
            ],
            "out of order": list(self._out_of_order(said for *_, said in writes)),
            "stored after a forget": [said[0] for at, _, said in writes if forgotten(said[0], at)],
            "kept after a forget": [text for text in kept if forgotten(text, math.inf)],
            "recalled after a forget": [t for turn, t in recalls if forgotten(t, turn.began)],
            "still growing": [
                name
                for name, (_, middle, last) in usage.items()
                if last > middle * 1.1 + ALLOWANCE[name]
            ],
        }
        counts = {
            "turns": len(self.turns),
            "users": len({turn.user for turn in self.turns.values()}),
            "stored": len(times_stored),
            "held in memory, and reported": len(self._volatile),
            "of those, lost with their process": sum(t.id in self._volatile for t in missing),
            "forgets": sum(forget.sure for forget in self._forgets.values()),
            "forgets that failed": sum(not forget.sure for forget in self._forgets.values()),
        }
        violations = {kind: [len(cases), *cases[:5]] for kind, cases in found.items() if cases}
        return Verdict(violations, counts, usage)

    def _out_of_order(self, statements):
        latest = {}
        for said in statements:
            turn = self.turns.get(said[0])
            if turn and turn.id not in self._volatile:
                if int(said["number"]) < latest.get((turn.user, said["writer"]), 0):
                    yield said[0]
                latest[turn.user, said["writer"]] = int(said["number"])

    def _by_thirds(self, name):
        values, third = [sample[name] for sample in self._usage], len(self._usage) // 3
        return [round(statistics.median(values[n * third :][:third])) for n in range(3)]


def _mixed(pairs):
    """Banks that hold several users, and users who are in several banks."""
    uses = collections.Counter(name for pair in pairs for name in pair)
    return [name for name, count in uses.items() if count > 1]
