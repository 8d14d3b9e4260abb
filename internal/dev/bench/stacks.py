"""A job that keeps a core busy 30 calls deep. For each line of input, it prints how many steps it has made."""

import os
import sys
import threading

steps = 0


def step(depth: int) -> int:
    return step(depth - 1) if depth else sum(i * i for i in range(2000))


def report() -> None:
    for _ in sys.stdin:
        print(steps, flush=True)
    os._exit(0)


device = open(os.environ["HOST_DEV"] + "/nvidiactl", "a")  # noqa: SIM115
threading.Thread(target=report).start()
while True:
    step(30)
    steps += 1
