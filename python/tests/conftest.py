"""A machine for each test: the real program on the stand-in driver, with its own home and locks."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# It is reached only when a test fails, so it suits a loaded machine.
DEADLINE = 90


def eventually(condition):
    end = time.monotonic() + DEADLINE
    while not condition():
        assert time.monotonic() < end, "gave up waiting"
        time.sleep(0.02)


def go(*arguments):
    subprocess.run(["go", *map(str, arguments)], cwd=ROOT, check=True)


@pytest.fixture(scope="session")
def binary():
    if "DEVTOP_TEST_BINARY" in os.environ:
        return os.environ["DEVTOP_TEST_BINARY"]
    path = ROOT / "build/test/python/devtop"  # where go links nothing if it is up to date
    go("build", "-ldflags=-w", "-o", path, ".")
    return str(path)


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("the stand-in driver needs Linux")
    if "DEVTOP_TEST_DRIVER" in os.environ:
        return os.environ["DEVTOP_TEST_DRIVER"]
    path = tmp_path_factory.mktemp("driver")
    go("run", "./internal/dev/testrig/standin/build", path)
    return str(path)


class Machine:
    """Eight idle GPUs. A test may change env."""

    def __init__(self, directory, binary, driver):
        self.dir, self.binary, self.children = directory, binary, []
        (directory / "sys").mkdir()
        self.env = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(directory),
            "HOST_SYS": str(directory / "sys"),
            "DEVTOP_LOCK_DIR": str(directory / "locks"),
            "DEVTOP_SYSTEM_DIR": str(directory / "system"),
            "DEVTOP_BINARY": binary,
            "PYTHONPATH": str(ROOT / "python"),
            "LD_LIBRARY_PATH": driver,
            "NVML_STANDIN_IDLE": "all",
            "NVML_STANDIN_FROZEN": "1",
        }

    def run(self, *command, status=0):
        done = subprocess.run(command, cwd=self.dir, env=self.env, capture_output=True, text=True, timeout=DEADLINE)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def devtop(self, *arguments, status=0):
        return self.run(self.binary, *arguments, status=status)

    def command(self, code):
        return [sys.executable, "-X", "dev", "-c", PRELUDE + textwrap.dedent(code)]

    def python(self, code, under=None):
        """Run code to its end, if need be under `devtop run` with those flags."""
        return self.run(*([] if under is None else [self.binary, "run", *under, "--"]), *self.command(code))

    def start(self, code):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        child = subprocess.Popen(
            self.command(code), cwd=self.dir, env=self.env, text=True, start_new_session=True, **pipes
        )
        self.children.append(child)
        return child

    def hold(self, arguments=""):
        """Start a process that keeps a claim until its standard input closes."""
        child = self.start(f"devtop.claim({arguments}); print(flush=True); sys.stdin.read()")
        assert child.stdout.readline(), child.stderr.read()
        return child

    def snapshot(self):
        return json.loads(self.devtop("list", "--json").stdout)

    def locks(self):
        return {d["id"]: d["locks"] for d in self.snapshot()["devices"] if d["locks"]}


# What every piece of code under test starts with.
PRELUDE = """
import contextlib, ctypes, os, sys, warnings
import devtop

def locks():
    return [lock for device in devtop.snapshot()["devices"] for lock in device["locks"] or []]

def start_cuda():
    assert ctypes.CDLL("libcuda.so.1").cuInit(0) == 0

def raised(kind, call, *arguments, **named):
    try:
        call(*arguments, **named)
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__}")

def in_child(call):
    if (pid := os.fork()) == 0:
        call()
        os._exit(0)
    assert os.waitpid(pid, 0)[1] == 0
"""


@pytest.fixture
def machine(tmp_path, binary, driver):
    made = Machine(tmp_path, binary, driver)
    yield made
    for child in made.children:
        with child:
            child.kill()
    shutil.rmtree(tmp_path, ignore_errors=True)  # which ends the keeper of any lease
