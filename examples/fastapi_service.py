"""A streaming chat service with memory for each user. Needs fastapi, uvicorn and openai.

    export OPENAI_API_KEY=... CHAT_TOKENS='{"a-long-random-token": "ana"}'
    uvicorn --app-dir examples fastapi_service:app --workers 2
    curl -N localhost:8000/chat -H "Authorization: Bearer a-long-random-token" \\
        --json '{"messages": [{"role": "user", "content": "I keep bees."}]}'

The workers share one data folder, so any of them can serve any user.
"""

import json
import logging
import os
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Literal

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from openai import AsyncOpenAI, AsyncStream
from pydantic import BaseModel, Field

from turnkeep import Memory

USERS_BY_TOKEN = json.loads(os.environ["CHAT_TOKENS"])
log = logging.getLogger("uvicorn.error")


class Message(BaseModel):
    role: Literal["user", "assistant"]
    content: str


class Chat(BaseModel):
    messages: list[Message] = Field(min_length=1)


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict]:
    # Leaving the block delivers what is still queued.
    async with Memory() as memory, memory.wrap(AsyncOpenAI()) as client:
        memory.on("turn.cancelled")(lambda event: log.info("Turn %s abandoned.", event.turn_id))
        yield {"memory": memory, "client": client}


async def signed_in(bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]) -> str:
    """Put your own sign-in here. The user must never come from the request's body."""
    for token, user in USERS_BY_TOKEN.items():
        if secrets.compare_digest(token.encode(), bearer.credentials.encode()):
            return user
    raise HTTPException(401, "Unknown token.")


User = Annotated[str, Depends(signed_in)]
app = FastAPI(lifespan=lifespan)


async def reply(body: Chat, user: User, request: Request) -> AsyncIterator[AsyncStream]:
    with request.state.memory.for_user(user):
        stream = await request.state.client.chat.completions.create(
            model="gpt-6.1-terra", messages=body.model_dump()["messages"], stream=True
        )
    # If the caller hangs up, closing stops the model and cancels the turn, so nothing is retained.
    async with stream:
        yield stream


@app.post("/chat")
async def chat(stream: Annotated[AsyncStream, Depends(reply)]) -> StreamingResponse:
    words = (choice.delta.content or "" async for chunk in stream for choice in chunk.choices)
    return StreamingResponse(words, media_type="text/plain")


@app.delete("/memory", status_code=204)
async def forget(user: User, request: Request) -> None:
    await request.state.memory.aforget(user=user)
