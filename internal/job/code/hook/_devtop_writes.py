"""Watches the job write files and start programs. It changes no write, but first keeps what one would destroy."""

from __future__ import annotations

import io
import os
import sys
from os.path import basename, dirname, join, realpath

from _devtop_changes import Change, Changes, as_text, is_there, real

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

HOOK = dirname(os.path.abspath(__file__))
# Libraries run these to learn about the machine.
HARMLESS = {"git", "nvidia-smi", "uname", "ldconfig", "file", "lscpu", "hostname"}
PYTHONS = {"python", "torchrun", "accelerate", "deepspeed"}
CONTAINERS = {"docker", "podman", "apptainer", "singularity"}
SEPARATORS = str.maketrans(dict.fromkeys("\"';&|<>()=", " "))


class Watcher:
    def __init__(self, changes: Changes) -> None:
        self.changes = changes
        self.keeping: set[Change] = set()

    def keep(self, change: Change) -> None:
        """Copies today's file, which is newer than the saved one."""
        if change.rule == "added" or is_there(change.kept) or not os.path.isfile(change.path):
            return
        self.keeping.add(change)
        try:
            with io.FileIO(change.path) as newer:
                content = newer.readall()
        except OSError:
            return
        finally:
            self.keeping.discard(change)
        try:
            write_once(change.kept, content)
        except OSError as error:
            spare = join(os.environ.get("TMPDIR", "/tmp"), f"devtop-{os.urandom(6).hex()}-{basename(change.path)}")
            write_once(spare, content)
            print(f"devtop: the newer {change.path} is kept as {spare}, because of: {error}", file=sys.stderr)

    def writes(self, path: object, follow: bool = True, destroys: bool = True) -> None:
        self.needs_folder(path)
        change = self.changes.find(path, follow)
        if change and not self.changes.has("own", change):
            if destroys:
                self.keep(change)
            self.changes.mark("own", change)

    def needs_folder(self, path: object) -> None:
        """Makes a deleted folder again when the job, which still sees it, writes into it."""
        text = as_text(path) if self.changes.gone_folders else ""
        folder = realpath(dirname(text.rstrip("/"))) if text else ""
        if folder in self.changes.gone_folders:
            make_folders(folder, 0o777)

    def on_open(self, path: object, _mode: object, flags: int) -> None:
        writing = flags & (os.O_WRONLY | os.O_RDWR | os.O_TRUNC)
        change = self.changes.find(path)
        if change and change not in self.keeping:
            # With no flags it is Python's parser, which looks for the line of a syntax error.
            if (flags & os.O_EXCL and is_there(change.path)) or (not flags and self.changes.is_saved(change)):
                return
            if not flags & (os.O_WRONLY | os.O_TRUNC) and not self.changes.is_own(change):
                self.changes.mark("live", change)
        if writing:
            self.writes(path, destroys=not flags & os.O_APPEND)

    def on_rename(self, source: object, target: object, source_fd: int, target_fd: int) -> None:
        self.writes(at(source, source_fd), follow=False, destroys=False)
        self.writes(at(target, target_fd), follow=False)

    def on_start(self, command: Any, env: Any) -> None:
        parts = command if isinstance(command, (list, tuple)) else [command]
        line = " ".join(map(as_text, parts))
        words = line.translate(SEPARATORS).split()
        names = [basename(word) for word in words]
        if not names or (names[0] in HARMLESS and "checkout" not in names):
            return
        pythons = [i for i, name in enumerate(names) if name.rstrip("0123456789.t") in PYTHONS]
        env = os.environ if env is None else env
        hooked = HOOK in as_text(env.get("PYTHONPATH", "")).split(":")
        if CONTAINERS.intersection(names) or any(not hooked or is_isolated(words[i + 1 :]) for i in pythons):
            self.changes.mark("escaped")
        if not pythons:
            self.changes.mark("others")
        # A Python that is given a file's name is watched itself, but not the shell before it.
        if not pythons or ">" in line:
            for change in self.changes.all:
                if basename(change.path) in names and not self.changes.has("own", change):
                    self.keep(change)
                    self.changes.mark("handed", change)


def is_isolated(arguments: list[str]) -> bool:
    for argument in arguments:
        if not argument.startswith("-"):
            break
        if not argument.strip("-bBdEiIOPqsSuvxmc") and set(argument) & set("IES"):
            return True
    return False


def at(path: object, dir_fd: int | None) -> object:
    """Returns a path that was given relative to an open folder, as shutil.rmtree gives them."""
    return path if dir_fd is None or dir_fd < 0 else join(f"/proc/self/fd/{dir_fd}", as_text(path))


def make_folders(folder: str, mode: int) -> None:
    if is_there(folder):
        return
    make_folders(dirname(folder), mode)
    try:
        os.mkdir(folder, mode)
    except FileExistsError:
        return


def write_once(path: str, content: bytes) -> None:
    """Of several ranks, the first has the file as it was before any of them wrote."""
    make_folders(dirname(path), 0o700)
    try:
        descriptor = real["open"](path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        return
    try:
        with open(descriptor, "wb") as copy:
            copy.write(content)
    except OSError:
        os.unlink(path)
        raise


def install(changes: Changes) -> None:
    watcher = Watcher(changes)
    handlers: dict[str, Callable[..., None]] = {
        "open": watcher.on_open,
        "os.rename": watcher.on_rename,
        "os.remove": lambda path, dir_fd: watcher.writes(at(path, dir_fd), follow=False),
        "os.truncate": lambda path, _: watcher.writes(path),
        "os.mkdir": lambda path, *_: watcher.needs_folder(path),
        "os.symlink": lambda _, path, *__: watcher.needs_folder(path),
        "os.chdir": lambda path: watcher.needs_folder(join(as_text(path), "any")),
        "os.system": lambda command: watcher.on_start(command, None),
        "os.exec": lambda _, command, env: watcher.on_start(command, env),
        "subprocess.Popen": lambda _, command, __, env: watcher.on_start(command, env),
    }

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in handlers:
            handlers[event](*arguments)

    sys.addaudithook(audit)
