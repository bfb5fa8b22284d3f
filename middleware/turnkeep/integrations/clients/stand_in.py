"""An object that passes for another."""

from typing import Any


class StandIn:
    """Has the original's attributes, apart from those replaced, and its type for `isinstance`."""

    __wrapped__: Any

    def __init__(self, original: Any, **replaced: Any) -> None:
        self.__dict__.update(replaced, __wrapped__=original)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self.__wrapped__.__class__  # type: ignore[no-any-return]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("__wrapped__"), name)

    def __dir__(self) -> list[str]:
        return dir(self.__wrapped__)

    def __repr__(self) -> str:
        return f"<{self.__wrapped__!r} with memory>"
