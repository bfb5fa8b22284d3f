"""Empty files that say a lane is being delivered from some process's memory.

Such a process cannot take the lane's lease, since it cannot write to the database. An empty file
needs no lock and no space, and lets a forget in another process wait for the delivery.
"""

import contextlib
import hashlib
import os
import time
from pathlib import Path

from turnhooks.queue.claims import LEASE
from turnhooks.queue.model import Lane


class Markers:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def place(self, lane: Lane, owner: str) -> None:
        """Place a marker, or renew it."""
        with contextlib.suppress(OSError):  # On a read-only disk, no process can record a forget.
            (self._folder / f"{_prefix(lane)}{owner}").touch(mode=0o600)

    def remove(self, lane: Lane, owner: str) -> None:
        with contextlib.suppress(OSError):
            (self._folder / f"{_prefix(lane)}{owner}").unlink()

    def any_on(self, lane: Lane) -> bool:
        for marker in self._folder.glob(f"{_prefix(lane)}*"):
            with contextlib.suppress(OSError):
                if time.time() < os.path.getmtime(marker) + LEASE:
                    return True
                marker.unlink()
        return False


def _prefix(lane: Lane) -> str:
    return f"sending-{hashlib.sha256(ascii(tuple(lane)).encode()).hexdigest()[:16]}-"
