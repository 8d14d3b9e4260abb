"""Gives a job of devtop the code that was submitted, in place of the files that have changed since.

Python imports this at its start, as its folder is on PYTHONPATH. It imports nothing that Python has
not loaded anyway, since a project may have a module of any name.
"""

import os
import sys


def install() -> None:
    import _devtop_changes
    import _devtop_imports
    import _devtop_reads
    import _devtop_writes

    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != here]
    changes = _devtop_changes.Changes(os.path.dirname(here))
    _devtop_writes.install(changes)
    _devtop_reads.install(changes)
    _devtop_imports.install(changes)
    changes.mark("python")


def chain() -> None:
    """Runs the sitecustomize that this one hides."""
    own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)


try:
    install()
finally:
    chain()
