"""The exceptions, and which of devtop's exit codes means which."""

from __future__ import annotations

EXIT_USAGE = 2
EXIT_BUSY = 75


class Error(RuntimeError):
    """devtop could not do what was asked. A wrong argument is a ValueError instead."""

    __module__ = "devtop"


class Busy(Error):
    """Nothing suitable is free, or the wait timed out. `reasons` says why, by device."""

    __module__ = "devtop"

    def __init__(self, message: str, reasons: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.reasons = reasons or {}


class TooLate(Error):
    """CUDA has started in this process, so the devices that it sees can no longer change."""

    __module__ = "devtop"


def from_exit(code: int, message: str, reasons: dict[str, str] | None = None) -> Exception:
    if code == EXIT_BUSY:
        return Busy(message, reasons)
    if code == EXIT_USAGE:
        return ValueError(message)
    return Error(message or f"devtop ended with status {code}")
