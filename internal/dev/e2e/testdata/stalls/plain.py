"""Stalls that need no library. The line that `why` should name first ends with the stall's name."""

import os
import re
import sys
import threading
import time
from pathlib import Path


def poll() -> None:
    while not os.path.exists("never"):
        time.sleep(0.2)  # poll


def lock() -> None:
    cache_lock = threading.Lock()

    def refresh() -> None:
        with cache_lock:
            held.set()
            time.sleep(600)  # holder

    held = threading.Event()
    threading.Thread(target=refresh, daemon=True).start()
    held.wait()
    with cache_lock:  # lock
        pass


def tokenize() -> None:
    text = "some words to split " * 50_000
    while True:
        re.findall(r"\w+", text)  # tokenize
        time.sleep(0.003)


device = open(os.environ["HOST_DEV"] + "/nvidiactl")  # noqa: SIM115
Path(f"ready.{os.getpid()}").touch()
globals()[sys.argv[1]]()
