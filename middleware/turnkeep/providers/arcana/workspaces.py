"""Keeping each workspace to one owner, since Arcana separates nothing within it."""

import contextlib
import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from turnhooks.files import make_private_folder
from turnkeep.errors import UsageError
from turnkeep.scope import Scope

Resolver = Callable[[Scope], str | None]

_SLUG = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}")
_EVERYONE = "shared"


class Workspaces:
    """The first scope to use a workspace owns it. A file in `folder` makes that outlast a run."""

    def __init__(self, url: str, default: str | None, resolve: Resolver | None) -> None:
        if not (default or resolve):
            raise UsageError(
                "Arcana needs a workspace. Set ARCANA_WORKSPACE, or pass resolve_workspace."
            )
        self.folder: Path | None = None
        self._url = url
        self._default = default and _checked(default, "workspace (or ARCANA_WORKSPACE)")
        self._resolve = resolve
        self._owners: dict[str, str] = {}
        self._recorded: set[str] = set()

    def claim(self, scope: Scope, on_disk_fault: Callable[[OSError], None]) -> str:
        """The scope's workspace. Raises `UsageError` if it is someone else's."""
        resolved = self._resolve(scope) if self._resolve else None
        workspace = _checked(self._default if resolved is None else resolved, "resolve_workspace")
        name = hashlib.sha256(f"{self._url} {workspace.lower()}".encode()).hexdigest()[:32]
        claimant = _EVERYONE if scope.shared else scope.key
        owner = self._owners.setdefault(name, claimant)
        record = self.folder / f"arcana-{name}.owner" if self.folder else None
        if record and name not in self._recorded:
            try:
                owner = self._owners[name] = _first_written(record, owner)
                self._recorded.add(name)
            except OSError as error:
                on_disk_fault(error)
        if owner != claimant:
            raise UsageError(
                "This Arcana workspace already serves another user or slot, and everyone on a "
                "workspace can read all of it. Pass resolve_workspace to give each their own, or "
                "make the slot's scope shared."
                + (f" To hand the workspace over, delete {record} and restart." if record else "")
            )
        return workspace


def _checked(workspace: object, setting: str) -> str:
    if not isinstance(workspace, str) or not _SLUG.fullmatch(workspace):
        raise UsageError(
            f"Check {setting}: it must name a workspace, in letters, digits, '.', '_' or '-'."
        )
    return workspace


def _first_written(path: Path, text: str) -> str:
    """Write a file unless it exists, and return what it holds. No reader finds it half written."""
    if not path.exists():
        make_private_folder(path.parent)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(text)
            draft.flush()
            with contextlib.suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text(errors="replace").strip()
