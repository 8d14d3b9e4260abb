"""Asking the program for a hold, and ending it. docs/dev/python.md describes the exchange.

Importing socket and subprocess would take longer than all of the program's own work, so this
uses the calls beneath them.
"""

from __future__ import annotations

import _socket
import os
import sys
import time

from . import _program
from ._errors import EXIT_USAGE, Error, from_exit

# How long to wait for a process that was told to end. Only a stopped or hung one takes that long.
END_SECONDS = 5
ANSWER_BYTES = 1 << 16
DESCRIPTOR_BYTES = 4
SIGKILL, SIGTERM = 9, 15


class Grant:
    """Devices, and the changes that confine a process to them. None unsets a variable."""

    def __init__(self) -> None:
        self.devices: list[str] = []
        self.environment: dict[str, str | None] = {}
        # Both stay None for the CPU, and for devices that an enclosing claim holds.
        self.line: int | None = None
        self.record: int | None = None

    def end(self) -> None:
        """Have the keeper release the hold, and wait until it has."""
        if self.line is None:
            return
        keeper, self.line = _socket.socket(fileno=self.line), None
        try:
            keeper.settimeout(END_SECONDS)
            keeper.send(b"x", getattr(_socket, "MSG_NOSIGNAL", 0))
            while keeper.recv(ANSWER_BYTES):
                pass
        except OSError:  # the keeper was killed, so closing the record is what ends the hold
            pass
        finally:
            keeper.close()
            self.close()

    def close(self) -> None:
        """Close this process's descriptors, which leaves the hold to whoever else has them."""
        descriptors, self.line, self.record = (self.line, self.record), None, None
        for descriptor in descriptors:
            if descriptor is not None:
                os.close(descriptor)


def request(arguments: list[str]) -> Grant:
    """Run the program to its end. Whatever is raised, nothing stays queued or held."""
    grant = Grant()
    ours, theirs = _socket.socketpair()
    try:
        theirs.setblocking(True)
        status = _run(arguments, theirs.fileno())
        _receive(ours, grant, status)
    except BaseException:
        theirs.close()
        grant.line = ours.detach()
        grant.end()
        raise
    theirs.close()
    if grant.record is None:
        ours.close()
    else:
        grant.line = ours.detach()
    return grant


def _run(arguments: list[str], line: int) -> int:
    command = [_program.find(), "python-claim", f"--pid={os.getpid()}", *arguments]
    reading, writing = os.pipe()
    with open(reading, encoding="utf-8", errors="replace") as messages:
        standard = [(os.POSIX_SPAWN_DUP2, source, target) for target, source in enumerate([line, writing, writing])]
        try:
            # In a group of its own it misses the terminal's Ctrl-C, so this process decides what that means.
            pid = os.posix_spawn(
                command[0], command, os.environ, file_actions=standard, setpgroup=0, setsigdef=[SIGTERM]
            )
        finally:
            os.close(writing)
        try:
            import json  # noqa: F401  (it loads while the driver starts)

            for text in messages:
                _program.show(text)
        except BaseException:
            _stop(pid)
            raise
    return _collect(pid, 0) or 0


def _stop(pid: int) -> None:
    signal, kill_at = SIGTERM, time.monotonic() + END_SECONDS
    while _collect(pid, os.WNOHANG) is None:
        os.kill(pid, signal)
        signal = SIGKILL if time.monotonic() > kill_at else 0
        time.sleep(0.005)


def _collect(pid: int, options: int) -> int | None:
    """Return the child's status, or None while it runs."""
    try:
        ended, status = os.waitpid(pid, options)
    except ChildProcessError:  # this program ignores SIGCHLD, or collects children itself
        return 0
    return os.waitstatus_to_exitcode(status) if ended else None


def _receive(line: _socket.socket, grant: Grant, status: int) -> None:
    import json

    line.setblocking(False)  # the program has ended, so its whole answer is here
    try:
        content, rights, _, _ = line.recvmsg(ANSWER_BYTES, _socket.CMSG_SPACE(DESCRIPTOR_BYTES))
    except BlockingIOError:
        older = "; it may be older than this package" if status == EXIT_USAGE else ""
        raise Error(f"{_program.find()} ended with status {status} and no answer{older}") from None
    for _, _, descriptor in rights:
        grant.record = int.from_bytes(descriptor, sys.byteorder)
        os.set_inheritable(grant.record, False)
    answer = json.loads(content)
    if "error" in answer:
        raise from_exit(answer["exit_code"], answer["error"], answer.get("reasons"))
    grant.devices, grant.environment = answer["devices"], answer["environment"]
    if "IPython" in sys.modules:
        exec(answer.get("notebook", ""), {})
