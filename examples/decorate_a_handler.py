"""One async handler that serves many users, each with a memory of their own."""

import asyncio

from turnkeep import Memory

memory = Memory()


@memory.handler
async def respond(messages, *, user):
    print(f"For {user}, the model is sent:\n{messages}\n")
    return "Noted."  # Your model's reply, as text or as the SDK's response.


async def main():
    async with memory:
        await asyncio.gather(
            respond("I live in Porto.", user="ana"), respond("I live in Ghent.", user="bo")
        )
        await respond("Will it rain today?", user="ana")


asyncio.run(main())
