"""Requests and bytes sent to the memory service in one long chat with tool loops."""

import contextlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from benchmarks.report.findings import Bar, Findings, Panel, Table, number, times
from benchmarks.rig.arena import Arena, Entrant, Remote
from benchmarks.rig.effort import Effort
from benchmarks.rig.entrants import PEERS, TURNKEEP
from benchmarks.rig.pairing import SLOW
from turnkeep.recall.cache import REFRESH_AFTER

TURNS = 50
# At a person's pace, no two turns share a refresh or a batch.
PAUSE = REFRESH_AFTER + 0.1
# Twice the turns should send twice the bytes; resending the history sends four times.
LINEAR = 2.2


def measure(effort: Effort) -> Findings:
    turns = effort.of(TURNS, least=2)
    entrants = effort.among(TURNKEEP, *PEERS)
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(len(entrants)) as pool:
        arenas = [stack.enter_context(Arena()) for _ in entrants]
        remotes = list(map(_ready, arenas, entrants))
        # These are counts and not times, so the contestants can all chat at once.
        paced, rushed, halved = [
            dict(zip(entrants, pool.map(chat, arenas, remotes), strict=True))
            for chat in (_chat(turns, PAUSE), _chat(turns, 0), _chat(turns // 2, 0))
        ]
    columns = ["", "Requests, paced", "Requests, back to back", "kB, paced", "kB, back to back"]
    rows = [
        [
            e.name,
            *(number(chat[e]["requests"]) for chat in (paced, rushed)),
            *(number(chat[e]["bytes"] / 1000) for chat in (paced, rushed, halved)),
        ]
        for e in entrants
    ]
    title = f"{turns}-turn chat with tool loops"
    bars = [Bar(name=e.name, value=paced[e]["requests"], ours=e == TURNKEEP) for e in entrants]
    findings = Findings(
        tables=[Table(caption=title, columns=[*columns, "kB, first half"], rows=rows)],
        panels=[Panel(title=title, unit="requests, paced; less is better", bars=bars)],
    )
    for pace, chat in (("paced", paced), ("back to back", rushed)):
        requests = {entrant: ledger["requests"] for entrant, ledger in chat.items()}
        sizes = {entrant: ledger["bytes"] / 1000 for entrant, ledger in chat.items()}
        findings.note_losses(f"{title}, {pace}", requests, "requests")
        findings.note_losses(f"{title}, {pace}", sizes, "kB")
        if effort.peers:
            ours, theirs = requests[TURNKEEP], min(requests[peer] for peer in PEERS)
            measured = f"{times(ours, theirs)} ({ours})"
            findings.judge(
                f"Requests, {title}, {pace}", "half the best peer's", measured, theirs / 2 - ours
            )
    growth = rushed[TURNKEEP]["bytes"] / halved[TURNKEEP]["bytes"]
    findings.judge(
        "Bytes for twice the turns", f"linear (under {LINEAR}x)", times(growth, 1), LINEAR - growth
    )
    return findings


def _ready(arena: Arena, entrant: Entrant) -> Remote:
    remote = arena.admit(entrant)
    arena.play(remote, "meet", users=1)
    arena.memory.answer_after(SLOW)
    return remote


def _chat(turns: int, pause: float) -> Callable[[Arena, Remote], dict[str, int]]:
    return lambda arena, remote: arena.play(remote, "chat", turns=turns, pause=pause)
