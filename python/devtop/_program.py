"""Finding and running the devtop program."""

from __future__ import annotations

import os
import sys

from ._errors import Error, from_exit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, Union

    Devices = Union[str, int, Iterable[Union[str, int]]]


def find() -> str:
    """Return DEVTOP_BINARY, else the program that was installed with this package, else PATH's."""
    named = os.environ.get("DEVTOP_BINARY")
    if named:
        if not is_program(named):
            raise Error(f"DEVTOP_BINARY is {named}, which is not a program")
        return os.path.abspath(named)
    packages = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    # pip uses PREFIX/lib/python3.N/site-packages and PREFIX/bin, or with --target, DIR and DIR/bin.
    prefix = os.path.join(packages, "..", "..", "..") if packages.endswith("-packages") else packages
    for directory in [os.path.join(prefix, "bin"), *os.get_exec_path()]:
        path = os.path.abspath(os.path.join(directory, "devtop"))
        if is_program(path):
            return path
    raise Error(
        "the devtop program is missing. Install devtop's wheel with pip, which includes it, "
        "or put the program on PATH, or name it in DEVTOP_BINARY"
    )


def is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def device_names(devices: Devices | None) -> list[str]:
    """Return the devices as arguments. The program reads them, as it reads what people type."""
    if devices is None:
        return []
    if isinstance(devices, (str, int)) or not hasattr(devices, "__iter__"):
        return [str(devices)]
    names = [str(device) for device in devices]
    if not names:
        raise ValueError("the list of devices is empty; leave it out to let devtop choose")
    return names


def show(text: str) -> None:
    """Pass the program's warnings on through sys.stderr, which a notebook displays."""
    if text and sys.stderr is not None:
        print(text, end="", file=sys.stderr, flush=True)


def ask(*arguments: str) -> dict[str, Any]:
    """Run a command that prints one JSON object."""
    import json
    import subprocess

    done = subprocess.run(
        [find(), *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode != 0 or not done.stdout:
        raise from_exit(done.returncode, done.stderr.strip().removeprefix("devtop: "))
    show(done.stderr)
    answer: dict[str, Any] = json.loads(done.stdout)
    return answer


def device_ids(names: list[str]) -> set[str]:
    """Return the machine's own names for the devices."""
    return set(ask("python-claim", "--names", "--", *names)["devices"])
