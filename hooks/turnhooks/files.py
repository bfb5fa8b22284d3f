"""Folders that only their owner can read."""

import contextlib
from pathlib import Path


def make_private_folder(folder: Path) -> None:
    """Create a data folder that ignores itself in git. One that holds files is left as it is."""
    if not folder.parent.exists():
        make_private_folder(folder.parent)
    folder.mkdir(mode=0o700, exist_ok=True)
    ignore_file = folder / ".gitignore"
    if next(folder.iterdir(), None) is None:
        with contextlib.suppress(PermissionError):  # A mounted volume may be someone else's.
            folder.chmod(0o700)
        ignore_file.touch(mode=0o600)
    # A full disk may have left it empty last time.
    if ignore_file.exists() and not ignore_file.stat().st_size:
        ignore_file.write_text("*\n")
