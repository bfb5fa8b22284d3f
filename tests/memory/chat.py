"""Shorthand for writing chats."""

from turnkeep.fence import CLOSE, OPEN


def user(content):
    return {"role": "user", "content": content}


def assistant(content, **more):
    return {"role": "assistant", "content": content, **more}


def system(content):
    return {"role": "system", "content": content}


def text(words, **more):
    return {"type": "text", "text": words, **more}


def tool_call(id, name="lookup"):
    call = {"id": id, "type": "function", "function": {"name": name, "arguments": "{}"}}
    return assistant(None, tool_calls=[call])


def tool_result(id, content="TOOL OUTPUT"):
    return {"role": "tool", "tool_call_id": id, "content": content}


IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,IMAGEBYTES"}}
ONGOING = [user("Hello"), assistant("Hi"), user("Go on")]
OLD_BLOCK = f"{OPEN}\n- an old fact\n{CLOSE}"


def chat(memory, messages, reply="Noted.", **options):
    """Run one turn, by default for Ana."""
    with memory.turn(messages, **{"user": "ana", **options}) as turn:
        turn.complete(reply)
    return turn


def said(kit):
    return [(retained.message, retained.reply) for retained in kit.retained]
