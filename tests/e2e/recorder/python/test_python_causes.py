"""`why` and `report --wakeups` answer with the functions of the Python program."""

import json

from support.runtimes.pythons import script

EVENT_LOOP = """
    import asyncio, time
    def refill(): time.sleep(0.05)
    async def serve(number):
        await asyncio.sleep(0)
        if number == 7:
            refill()
    async def main(): await asyncio.gather(*map(serve, range(40)))
    asyncio.run(main())
"""
# The first thread waits until the second, which sees it asleep, releases the lock.
CONTENTION = """
    import os, threading, time
    lock, turn = threading.Lock(), []
    def is_asleep():
        time.sleep(0.005)
        with open(f"/proc/self/task/{os.getpid()}/stat") as status:
            return ") S" in status.read()
    def compact():
        with lock:
            turn.append(1)
            while len(turn) < 2 or not all(is_asleep() for _ in range(10)):
                time.sleep(0.001)
    def lookup():
        turn.append(2)
        lock.acquire()
    threading.Thread(target=compact).start()
    while not turn:
        time.sleep(0.001)
    lookup()
"""


def test_why_finds_the_step_of_a_coroutine_that_holds_up_the_loop(python, calltrail):
    trace = calltrail.record(python, script(EVENT_LOOP))
    answer = json.loads(trace.view("why", "serve", "--format=json"))
    assert (answer["calls"], answer["counts_runs"]) == (80, True)
    assert answer["slow_ns"] == answer["slowest"][0]["duration_ns"]
    text = trace.view("why", "serve", "-t", "40ms")
    assert ": 80 runs\n" in text and "refill" in text


def test_a_wait_for_a_lock_is_between_the_programs_functions(python, calltrail):
    trace = calltrail.record("--locks", python, script(CONTENTION))
    rows = json.loads(trace.view("report", "--wakeups", "--format=json"))["wakeups"]
    assert ("lookup", "compact") in {
        (row["longest"]["name"], row["longest"]["waker"].get("name")) for row in rows}
