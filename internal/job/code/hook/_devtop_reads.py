"""Shows the saved files under their real names, to code that opens, examines or lists them."""

from __future__ import annotations

import io
import os
import stat

from _devtop_changes import Changes, as_text, is_there, real
from _devtop_patch import replace_everywhere

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


class GoneEntry:
    """What os.scandir gives for a saved file or folder that has been deleted."""

    def __init__(self, folder: Any, name: Any) -> None:
        self.name = name
        self.path = os.path.join(folder, name)

    def __fspath__(self) -> Any:
        return self.path

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return os.stat(self.path)

    def inode(self) -> int:
        return self.stat().st_ino

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return stat.S_ISDIR(self.stat().st_mode)

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return not self.is_dir()

    def is_symlink(self) -> bool:
        return False

    is_junction = is_symlink


class Entries:
    """What os.scandir returns."""

    def __init__(self, entries: Iterable[Any]) -> None:
        self.entries = iter(entries)

    def __iter__(self) -> Entries:
        return self

    def __next__(self) -> Any:
        return next(self.entries)

    def close(self, *_: object) -> None:
        self.entries = iter(())

    __enter__ = __iter__
    __exit__ = close


def install(changes: Changes) -> None:
    real_open, real_access = io.open, os.access
    real_scandir = os.scandir

    def copy_of(path: object) -> str:
        change = changes.find(path)
        if not change or not changes.is_saved(change):
            return ""
        changes.mark("given", change)
        return change.copy

    def open_file(file: Any, mode: str = "r", *args: Any, **keywords: Any) -> Any:
        copy = isinstance(mode, str) and not mode.strip("rbtU") and copy_of(file)
        if not copy:
            return real_open(file, mode, *args, **keywords)
        opened: Any = real_open(copy, mode, *args, **keywords)
        buffered = getattr(opened, "buffer", opened)
        getattr(buffered, "raw", buffered).name = os.fspath(file)
        return opened

    def open_descriptor(path: Any, flags: int, *args: Any, **keywords: Any) -> Any:
        copy = not flags & WRITING and keywords.get("dir_fd") is None and copy_of(path)
        return real["open"](copy or path, flags, *args, **keywords)

    def seen(path: Any, dir_fd: int | None = None, follow_symlinks: bool = True, **_: Any) -> Any:
        stand_in = dir_fd is None and changes.stand_in(path)
        return path if not stand_in or (not follow_symlinks and is_there(path)) else stand_in

    def status(path: Any, **keywords: Any) -> Any:
        return real["stat"](seen(path, **keywords), **keywords)

    def link_status(path: Any, **keywords: Any) -> Any:
        return real["lstat"](seen(path, follow_symlinks=False, **keywords), **keywords)

    def access(path: Any, mode: int, **keywords: Any) -> bool:
        return real_access(seen(path, **keywords), mode, **keywords)

    def corrections(path: Any) -> tuple[set[Any], set[Any]]:
        """Returns the names that a folder's listing lacks, and those that it is not to have."""
        text = "." if path is None else as_text(path)
        folder = os.path.realpath(text) if text else ""
        gone = {name for name, change in changes.gone.get(folder, {}).items() if changes.is_saved(change)}
        added = {name for name, change in changes.added.get(folder, {}).items() if changes.is_hidden(change)}
        if text and path is not None and isinstance(os.fspath(path), bytes):
            return set(map(os.fsencode, gone)), set(map(os.fsencode, added))
        return gone, added

    def list_names(path: Any = None) -> Any:
        gone, added = corrections(path)
        names = [] if gone and path is not None and not is_there(path) else real["listdir"](path)
        if not gone and not added:
            return names
        return [name for name in names if name not in added] + sorted(gone.difference(names))

    def list_entries(path: Any = None) -> Any:
        gone, added = corrections(path)
        if not gone and not added:
            return real_scandir(path)
        folder = "." if path is None else os.fspath(path)
        entries: list[Any] = list(real_scandir(path)) if is_there(folder) else []
        gone.difference_update(entry.name for entry in entries)
        entries += [GoneEntry(folder, name) for name in sorted(gone)]
        return Entries(entry for entry in entries if entry.name not in added)

    replacements: dict[Any, Any] = {io.open: open_file, os.open: open_descriptor, os.stat: status}
    if changes.gone:
        real_remove = os.unlink

        def remove(path: Any, *, dir_fd: int | None = None) -> None:
            change = changes.find(path, follow=False) if dir_fd is None else None
            if change and changes.is_saved(change) and not is_there(change.path):
                changes.mark("own", change)
            else:
                real_remove(path, dir_fd=dir_fd)

        replacements.update({os.lstat: link_status, os.access: access, os.remove: remove, os.unlink: remove})
    if changes.gone or changes.added:
        replacements.update({os.listdir: list_names, os.scandir: list_entries})
    replace_everywhere(replacements)
