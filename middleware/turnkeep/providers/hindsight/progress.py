"""Learning whether retains have finished, in fewer requests than one for each."""

import contextlib

from turnkeep.bounded import Bounded
from turnkeep.errors import Failure, Rejected
from turnkeep.providers.hindsight.bank import Bank

_REMEMBERED = 10_000


class Progress:
    def __init__(self) -> None:
        self._newest: Bounded[str, str] = Bounded(_REMEMBERED)
        self._completed: Bounded[tuple[str, str], None] = Bounded(_REMEMBERED)

    def began(self, bank: Bank, operation_id: str) -> None:
        self._newest.put(bank.id, operation_id)

    async def finished(self, bank: Bank, operation_id: str) -> bool:
        key = bank.id, operation_id
        if key not in self._completed and self._newest.get(bank.id, operation_id) != operation_id:
            # One listing also answers for the retains that came after this one.
            with contextlib.suppress(Failure):  # The question below meets the same fault.
                for id in await bank.completed_retains():
                    self._completed.put((bank.id, id), None)
        if key in self._completed:
            return True
        operation = await bank.operation(operation_id)
        if operation.status in ("failed", "cancelled"):
            # The server's own explanation may quote the conversation.
            raise Rejected(
                f"Hindsight accepted operation {operation_id}, then marked it {operation.status}. "
                "Its operations list gives the reason."
            )
        # A record that is gone was pruned after finishing, or erased with its bank.
        return operation.status in ("completed", "not_found")
