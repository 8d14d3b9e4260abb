"""Asking the program for a hold, and ending it. docs/dev/python.md describes the exchange."""

from __future__ import annotations

import os

from . import _program
from ._errors import Error, from_exit

TYPE_CHECKING = False
if TYPE_CHECKING:
    import socket

# How long to wait for a process that was told to end. Only a stopped or hung one takes that long.
END_SECONDS = 5
ANSWER_BYTES = 1 << 16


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
        import contextlib
        import socket

        line, self.line = self.line, None
        try:
            if line is not None:
                # A keeper that was killed cannot answer. Closing the record then ends the hold.
                with socket.socket(fileno=line) as keeper, contextlib.suppress(OSError):
                    keeper.settimeout(END_SECONDS)
                    keeper.send(b"x", getattr(socket, "MSG_NOSIGNAL", 0))
                    while keeper.recv(ANSWER_BYTES):
                        pass
        finally:
            self.close()

    def close(self) -> None:
        """Close this process's descriptors, which leaves the hold to whoever else has them."""
        descriptors, self.line, self.record = (self.line, self.record), None, None
        for descriptor in descriptors:
            if descriptor is not None:
                os.close(descriptor)


def request(arguments: list[str]) -> Grant:
    """Run the program to its end. Whatever is raised, nothing stays queued or held."""
    import socket

    grant = Grant()
    ours, theirs = socket.socketpair()
    try:
        with theirs:
            theirs.setblocking(True)
            status = _run(arguments, theirs)
        _receive(ours, grant, status)
    except BaseException:
        grant.line = ours.detach()
        grant.end()
        raise
    if grant.record is None:
        ours.close()
    else:
        grant.line = ours.detach()
    return grant


def _run(arguments: list[str], line: socket.socket) -> int:
    import subprocess

    # In a session of its own it misses the terminal's Ctrl-C, so this process alone decides what that means.
    child = subprocess.Popen(
        [_program.find(), "python-claim", f"--pid={os.getpid()}", *arguments],
        stdin=line.fileno(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    )
    with child:
        try:
            import json  # noqa: F401  (it loads while the driver starts)

            for text in child.stdout or ():
                _program.show(text)
            return child.wait()
        except BaseException:
            child.terminate()
            try:
                child.wait(END_SECONDS)
            except subprocess.TimeoutExpired:
                child.kill()
            raise


def _receive(line: socket.socket, grant: Grant, status: int) -> None:
    import json
    import socket

    line.setblocking(False)  # the program has ended, so its whole answer is here
    try:
        content, descriptors, _, _ = socket.recv_fds(line, ANSWER_BYTES, 1)
    except BlockingIOError:
        content, descriptors = b"", []
    for descriptor in descriptors:
        grant.record = descriptor
        os.set_inheritable(descriptor, False)
    if not content:
        older = "; it may be older than this package" if status == 2 else ""
        raise Error(f"{_program.find()} ended with status {status} and no answer{older}")
    answer = json.loads(content)
    if "error" in answer:
        raise from_exit(answer["exit_code"], answer["error"], answer.get("reasons"))
    grant.devices, grant.environment = answer["devices"], answer["environment"]
