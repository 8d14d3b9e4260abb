"""Replaces functions of Python with ones that do not show in a traceback."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType
    from typing import Any, Callable

HERE = os.path.dirname(__file__)

# Throwing an exception into a generator that has ended raises it, and adds no frame.
ended = (nothing for nothing in range(0))
next(ended, None)


def without_own_frames(trace: TracebackType | None) -> TracebackType | None:
    while trace and os.path.dirname(trace.tb_frame.f_code.co_filename) == HERE:
        trace = trace.tb_next
    return trace


def frameless(function: Callable[..., Any], like: Any) -> Any:
    """Returns a callable that does what function does, and leaves no frame of its own in a traceback.

    Before Python 3.11, every Python function that an exception passes through shows. So the callable is a
    class: its __new__ returns the result, or else an instance, which is an iterator that raises the error
    from C as soon as its __init__ is looked up.
    Like a built-in function, a class does not become a method when it is stored in another class.
    """

    def new(cls: Any, /, *args: Any, **keywords: Any) -> Any:
        try:
            return function(*args, **keywords)
        except BaseException as error:
            return map.__new__(cls, ended.throw, [error.with_traceback(without_own_frames(error.__traceback__))])

    members = {
        "__new__": new,
        "__init__": property(next),
        "__module__": like.__module__,
        "__doc__": like.__doc__,
        "__wrapped__": staticmethod(like),
    }
    return type(like.__name__, (map,), members)


def replace_everywhere(replacements: dict[Any, Callable[..., Any]]) -> None:
    """Replaces built-in functions, also in the modules that have already taken them for their own."""
    by_id = {id(old): frameless(new, old) for old, new in replacements.items()}
    for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
        able.update([by_id[id(old)] for old in able if id(old) in by_id])
    for name, module in list(sys.modules.items()):
        if name.startswith("_devtop_") or type(module) is not type(sys):
            continue
        holders: list[Any] = [module]
        if name.partition(".")[0] in ("pathlib", "glob"):
            holders += [value for value in vars(module).values() if isinstance(value, type)]
        for holder in holders:
            for key, value in list(vars(holder).items()):
                held = value.__func__ if type(value) is staticmethod else value
                if id(held) in by_id:
                    setattr(holder, key, by_id[id(held)])
