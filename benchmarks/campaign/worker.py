"""One chat process. It takes orders on stdin, and writes ledger entries to stdout."""

import itertools
import json
import os
import random
import resource
import sys
import threading
import time
import traceback

from benchmarks.campaign.ledger import STATEMENT
from turnkeep import hindsight_memory
from turnkeep.errors import ForgetError

THREADS = 2
PAUSE = 0.002
# Only some users ask to be forgotten, since a forget would hide a lost turn.
FORGETFUL_ONE_IN = 5


def log(kind, **fields):
    # One short write to a pipe is atomic, and outlives the process.
    os.write(1, json.dumps({"kind": kind, **fields}).encode() + b"\n")


def on_error(error, phase):
    if "could not be queued as usual" in str(error):
        log("volatile", turn_id=error.turn_id)


def converse(memory, writer, users):
    """Yields after each turn."""
    chance, numbers = random.Random(writer), itertools.count()
    while True:
        user, session = chance.randrange(users), str(chance.random())
        for _ in range(chance.randint(1, 20)):
            take_turn(memory, user, session, f"u{user}-{writer}-{next(numbers)}")
            yield
        if user % FORGETFUL_ONE_IN == 0 and chance.random() < 0.25:
            time.sleep(chance.uniform(0, 0.1))  # About when the last turns go out.
            forget(memory, user)


def take_turn(memory, user, session, text):
    began = time.time()
    with memory.turn(text, user=user, session=session) as turn:
        entered = time.time()
        turn.complete("Noted.")
    recalled = [match[0] for match in STATEMENT.finditer(turn.recall.text)]
    log("turn", text=text, id=turn.id, user=user, began=began, entered=entered, recalled=recalled)


def forget(memory, user):
    began = time.time()
    log("forgetting", user=user, began=began, pid=os.getpid())
    try:
        memory.forget(user=user)
    except ForgetError:
        log("forgot", began=began, pid=os.getpid(), ended=time.time(), sure=False)
    else:
        log("forgot", began=began, pid=os.getpid(), ended=time.time(), sure=True)


def chat(turns, stop):
    try:
        for _ in turns:
            if stop.wait(PAUSE):
                return
    except Exception:
        log("raised", error=traceback.format_exc()[-2000:])


def limit_files(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))


def log_usage(name):
    with open("/proc/self/statm") as statm:
        megabytes = int(statm.read().split()[1]) * resource.getpagesize() / 1e6
    handles = len(os.listdir("/proc/self/fd"))
    log("usage", name=name, megabytes=megabytes, threads=threading.active_count(), handles=handles)


def main(name, users):
    memory, stop = hindsight_memory(on_error=on_error), threading.Event()
    room = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
    threads = [
        threading.Thread(target=chat, args=(converse(memory, f"{name}t{n}", users), stop))
        for n in range(THREADS)
    ]
    for thread in threads:
        thread.start()
    for n, order in enumerate(map(str.strip, sys.stdin)):
        if order == "full disk":
            limit_files(0)
            time.sleep(0.5)
            limit_files(room)
        elif order == "usage":
            log_usage(name)
        elif order == "fork" and not os.fork():
            chat(itertools.islice(converse(memory, f"{name}f{n}", users), 20), threading.Event())
            memory.close(1)
            sys.exit()
    stop.set()
    for thread in threads:
        thread.join()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
