"""Runs in a kernel that got no GPU: every cell says why, until the notebook claims one."""

import os
import sys

from IPython.core.getipython import get_ipython

REFUSAL = os.environ.pop("DEVTOP_KERNEL_REFUSAL")
# A claim takes this variable away for as long as it lasts.
EXPORTS = os.environ["DEVTOP_ENV"]


def explain(_cell: object) -> None:
    if os.environ.get("DEVTOP_ENV") == EXPORTS:
        print(
            f"devtop: this kernel has no GPU. When it started: {REFUSAL}\n"
            "Restart the kernel to try again, or wait for one with devtop.claim(wait=True).",
            file=sys.stderr,
        )


get_ipython().events.register("pre_run_cell", explain)
