"""Runs in a notebook: a cell shows the nudges that have come since the cell before."""

from __future__ import annotations

import os
import subprocess
import sys

from IPython.core.getipython import get_ipython


def watch(folder: str, command: list[str]) -> None:
    """Look in the folder before each cell. Only the command reads what is there."""

    def listed() -> set[str]:
        try:
            return {name for name in os.listdir(folder) if name.startswith(f"{os.geteuid()}-")}
        except OSError:
            return set()

    def show(_cell: object) -> None:
        new = listed() - seen
        seen.update(new)
        if new and os.access(command[0], os.X_OK):
            told = subprocess.run([*command, *sorted(new)[:100]], capture_output=True, encoding="utf-8", check=False)
            print(told.stdout, end="", file=sys.stderr)

    shell, seen = get_ipython(), listed()
    if shell is not None and not hasattr(shell, "devtop_nudges"):
        shell.devtop_nudges = show
        shell.events.register("pre_run_cell", show)
