"""Runs the saved script, and imports saved modules, without reading or leaving compiled files of them."""

from __future__ import annotations

import io
import os
import sys

from _devtop_changes import Changes
from _devtop_patch import frameless

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# importlib.machinery, which is not loaded yet, takes its classes from here.
machinery: Any = sys.modules["_frozen_importlib_external"]
BoundMethod: Any = type(machinery.PathFinder.find_spec)


def show_saved_line(error: SyntaxError, source: Any) -> None:
    """Python's parser reads the line of an error from the disk."""
    lines = source.splitlines() if isinstance(source, bytes) else []
    if error.text and error.lineno and error.lineno <= len(lines):
        error.text = lines[error.lineno - 1].decode(errors="replace") + "\n"


class Method:
    """Makes a method of a callable that would not become one."""

    def __init__(self, function: Any) -> None:
        self.function = function

    def __get__(self, instance: object, owner: object = None) -> Any:
        return self.function if instance is None else BoundMethod(self.function, instance)


def patch_loader(changes: Changes) -> None:
    loader = machinery.SourceFileLoader
    path_stats, source_to_code = loader.path_stats, loader.source_to_code

    def stats(self: Any, path: str) -> Any:
        if changes.stand_in(path):
            raise OSError("a saved module has no compiled file")  # so none is read or written
        return path_stats(self, path)

    def to_code(self: Any, data: Any, path: Any, *args: Any, **keywords: Any) -> Any:
        try:
            return source_to_code(self, data, path, *args, **keywords)
        except SyntaxError as error:
            if changes.stand_in(path):
                show_saved_line(error, data)
            raise

    loader.path_stats = stats
    loader.source_to_code = Method(frameless(to_code, source_to_code))


class AddedModules:
    """Finds a module that was added after the submission, when nothing else has its name."""

    def __init__(self, changes: Changes) -> None:
        self.changes = changes

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        for folder in sys.path if path is None else path:
            if isinstance(folder, str):
                added = self.changes.added.get(os.path.realpath(folder), {}).get(name.rpartition(".")[2] + ".py")
                if added:
                    self.changes.mark("live", added)
                    return machinery.spec_from_file_location(name, os.path.join(folder, os.path.basename(added.path)))
        return None


def run_script(path: str) -> None:
    """Does what Python does with a script, but reads it through open."""
    del sys.path[0]
    if not getattr(sys.flags, "safe_path", False):
        sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    sys.path_importer_cache[path] = None
    main = vars(sys.modules["__main__"])
    main.update(__file__=path, __loader__=machinery.SourceFileLoader("__main__", path))
    if sys.version_info < (3, 15):
        main["__cached__"] = None
    with io.open_code(path) as script:
        source = script.read()
    try:
        code = compile(source, path, "exec", dont_inherit=True)
    except SyntaxError as error:
        show_saved_line(error, source)
        raise
    try:
        exec(code, main)
    finally:
        flush(sys.stderr)
        flush(sys.stdout)


def flush(stream: Any) -> None:
    try:
        stream.flush()
    except Exception:
        return


def take_over_script(changes: Changes) -> None:
    """Python reads a script in C. But first it asks the path hooks whether that is an archive, and if
    one says so, it calls runpy._run_module_as_main instead. Errors and the exit then take their usual way."""
    script = sys.argv[0] if getattr(sys, "argv", None) else ""
    change = changes.find(script)
    if not change or not changes.is_saved(change):
        return

    def path_hook(path: str) -> Any:
        if changes.find(path) is not change:
            raise ImportError
        sys.path_hooks.remove(path_hook)
        runpy = sys.modules.get("runpy")

        def run(*_: object) -> None:
            del sys.modules["runpy"]
            if runpy:
                sys.modules["runpy"] = runpy
            run_script(path)

        sys.modules["runpy"] = type(sys)("runpy")
        vars(sys.modules["runpy"])["_run_module_as_main"] = frameless(run, run_script)
        return machinery.FileFinder(path)

    sys.path_hooks.insert(0, path_hook)


def install(changes: Changes) -> None:
    patch_loader(changes)
    if changes.added:
        sys.meta_path.append(AddedModules(changes))
    if changes.added or changes.gone:
        sys.path_importer_cache.clear()
    take_over_script(changes)
