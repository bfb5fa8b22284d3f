"""One trip to the database for all the callers who arrived during the last."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

Question = TypeVar("Question")
Answer = TypeVar("Answer")

MAX_GATHERED = 200


class Gatherer(Generic[Question, Answer]):
    """Runs on the library's loop. `answer_all` gives one answer for each question, in order."""

    def __init__(self, answer_all: Callable[[list[Question]], Awaitable[Sequence[Answer]]]) -> None:
        self._answer_all = answer_all
        self._waiting: list[tuple[Question, asyncio.Future[Answer]]] = []
        self._task: asyncio.Task[None] | None = None

    async def ask(self, question: Question) -> Answer:
        future: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._waiting.append((question, future))
        if self._task is None:
            self._task = asyncio.create_task(self._serve(), context=contextvars.Context())
        return await future

    async def _serve(self) -> None:
        while group := self._waiting[:MAX_GATHERED]:
            del self._waiting[:MAX_GATHERED]
            try:
                answers = await self._answer_all([question for question, _ in group])
                for (_, future), answer in zip(group, answers, strict=True):
                    if not future.done():
                        future.set_result(answer)
            except Exception as error:
                for _, future in group:
                    if not future.done():
                        future.set_exception(error)
        self._task = None
