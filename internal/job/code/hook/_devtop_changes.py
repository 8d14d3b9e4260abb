"""The files that have changed since the job was submitted, and what the job has done with them."""

from __future__ import annotations

import os
import sys
from os.path import basename, dirname, join, realpath, split, splitext

# Python's own functions, which the job's are about to replace.
real = {name: getattr(os, name) for name in ("open", "stat", "lstat", "readlink", "listdir")}

FIELDS = 6
MAX_LINKS = 40


def stamp(path: str) -> str:
    try:
        info = real["stat"](path)
    except OSError:
        return ""
    return f"{info.st_ino} {info.st_size} {info.st_mtime_ns}"


def is_there(path: str) -> bool:
    try:
        real["lstat"](path)
    except OSError:
        return False
    return True


def as_text(path: object) -> str:
    """Returns "" for what is no path, such as a descriptor."""
    if isinstance(path, (str, bytes, os.PathLike)):
        text: str = os.fsdecode(path)
        return "" if "\0" in text else text
    return ""


class Change:
    def __init__(self, number: int, fields: list[str], run: str) -> None:
        self.number = number
        self.path = fields[0]
        # What holds if the file changes again, and no Python of the job was seen to write it.
        self.rule = fields[2]
        self.stamp = fields[3]
        self.kept = fields[4]
        self.shows_folder = bool(fields[5])
        self.copy = join(run, "files", str(number))


class Changes:
    def __init__(self, run: str) -> None:
        self.run = run
        self.marked: set[str] = set()
        with open(join(run, "changes"), "rb") as listed:
            fields = os.fsdecode(listed.read()).split("\0")
        self.all = [Change(i // FIELDS, fields[i : i + FIELDS], run) for i in range(0, len(fields), FIELDS)]
        self.by_path = {change.path: change for change in self.all}
        # For each folder, the names that have gone from it, each with a saved file at or under it.
        self.gone: dict[str, dict[str, Change]] = {}
        # For each folder, the modules and packages that are new in it.
        self.added: dict[str, dict[str, Change]] = {}
        self.gone_folders: set[str] = set()
        saved_folders = {dirname(change.path) for change in self.all if change.rule != "added"}
        for change in self.all:
            if change.rule == "added":
                self.note_added(change, saved_folders)
            elif not change.stamp:
                self.note_gone(change)
        self.names = {basename(path) for path in (*self.by_path, *self.gone_folders)}
        self.endings = {splitext(path)[1] for path in self.by_path} - {""}

    def note_added(self, change: Change, saved_folders: set[str]) -> None:
        folder, name = split(change.path)
        # A new package is hidden only where it would win over a module. It may hold data, too.
        if name == "__init__.py" and folder not in saved_folders and self.was_module(folder + ".py"):
            folder, name = split(folder)
        self.added.setdefault(folder, {})[name] = change

    def was_module(self, path: str) -> bool:
        change = self.by_path.get(path)
        return change.rule != "added" if change else is_there(path)

    def note_gone(self, change: Change) -> None:
        folder, name = split(change.path)
        self.gone.setdefault(folder, {})[name] = change
        while change.shows_folder and not is_there(folder):
            self.gone_folders.add(folder)
            folder, name = split(folder)
            self.gone.setdefault(folder, {})[name] = change

    def locate(self, path: object, follow: bool = True) -> str:
        """Returns the real path, if that may be a changed one. Most paths cost no system call."""
        text = as_text(path).rstrip("/")
        for _ in range(MAX_LINKS):
            folder, name = split(text)
            try:
                if name in self.names:
                    located = join(realpath(folder), name)
                    if located in self.by_path or located in self.gone_folders:
                        return located
                elif name in (".", "..") and self.gone_folders:
                    return realpath(text)
                elif splitext(name)[1] not in self.endings:
                    return ""
                if not follow:
                    return ""
                text = join(folder, real["readlink"](text))
            except OSError:
                return ""
        return ""

    def find(self, path: object, follow: bool = True) -> Change | None:
        return self.by_path.get(self.locate(path, follow))

    def mark(self, what: str, change: Change | None = None) -> None:
        """Tells devtop and the job's other processes. finish.go has the marks."""
        name = f"{what}-{change.number}" if change else what
        if name in self.marked:
            return
        self.marked.add(name)
        try:
            os.close(real["open"](join(self.run, "marks", name), os.O_WRONLY | os.O_CREAT, 0o600))
        except OSError as error:
            about = change.path if change else "this job"
            print(f"devtop: cannot record what became of the code of {about} ({what}): {error}", file=sys.stderr)

    def has(self, what: str, change: Change) -> bool:
        name = f"{what}-{change.number}"
        return name in self.marked or is_there(join(self.run, "marks", name))

    def is_own(self, change: Change) -> bool:
        return self.has("own", change) or (change.rule == "written" and stamp(change.path) != change.stamp)

    def is_saved(self, change: Change) -> bool:
        """Reports whether the job is to see the copy."""
        if change.rule == "added" or self.has("own", change) or not is_there(change.copy):
            return False
        return stamp(change.path) == change.stamp or (change.rule == "stays" and not self.has("handed", change))

    def is_hidden(self, change: Change) -> bool:
        """Reports whether an added module is still one that the job has had nothing to do with."""
        return not self.has("own", change) and not self.has("live", change)

    def stand_in(self, path: object) -> str:
        """Returns the path whose status the job is to see, or "" for the real one."""
        located = self.locate(path)
        if located in self.gone_folders and not is_there(located):
            return self.run
        change = self.by_path.get(located)
        return change.copy if change and self.is_saved(change) else ""
