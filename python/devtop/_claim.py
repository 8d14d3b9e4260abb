"""This process's one claim."""

from __future__ import annotations

import _thread
import os

from . import _cuda, _exchange, _program
from ._errors import Busy, TooLate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import timedelta

CLAIM_VARIABLE = "DEVTOP_CLAIM"
MIB = 1 << 20

_lock = _thread.RLock()
_current: Claim | None = None
# A released claim whose devices CUDA had started on. They are the only ones that can be claimed again.
_fixed: Claim | None = None


class Claim:
    """Devices that are locked for this process, until `release` or the process's end."""

    __module__ = "devtop"

    def __init__(self, grant: _exchange.Grant, request: _Request) -> None:
        self.devices: list[str] = list(grant.devices)
        """The machine's names, such as ["cuda:2"]."""
        self.device: str = str(grant.environment["DEVTOP_DEVICE"])
        """What torch.device wants in this process, such as "cuda:0"."""
        self._grant = grant
        self._request = request
        self._earlier = {name: os.environ.get(name) for name in grant.environment}
        self._depth = 0

    def release(self) -> None:
        """Unlock the devices. It does nothing the second time, or in a forked child."""
        self._release()

    def _release(self) -> None:
        global _current, _fixed
        with _lock:
            if _current is not self:
                return
            owned, started = self._grant.record is not None, _cuda.started()
            _current, _fixed = None, self if started else None
            # Once CUDA has started, the masks stay: they still say what this process sees.
            for name in [CLAIM_VARIABLE] if started else self._earlier:
                if name in self._earlier and os.environ.get(name) == self._grant.environment[name]:
                    _set(name, self._earlier[name])
            self._grant.end()
        if owned and started:
            import warnings

            warnings.warn(
                f"{', '.join(self.devices)} is unlocked, but CUDA has started, so this process still "
                "holds memory on the card. End the process, or restart the kernel, to free it",
                RuntimeWarning,
                stacklevel=3,
            )

    def __enter__(self) -> Claim:
        self._depth += 1
        return self

    def __exit__(self, *_exception: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._release()

    def __repr__(self) -> str:
        return f"Claim(devices={self.devices}, device={self.device!r})"


class _Request:
    """claim's arguments, as the program's."""

    def __init__(self, count: int | None, devices: list[str], share: str | None, others: list[str]) -> None:
        self.count, self.devices, self.share, self.others = count, devices, share, others

    def send(self, *waiting: str) -> _exchange.Grant:
        flags = _flags({"count": self.count, "share": self.share})
        return _exchange.request([*flags, *self.others, *waiting, "--", *self.devices])

    def fits(self, held: Claim) -> bool:
        """Report whether this asks for the devices of an earlier claim."""
        if self.count not in (None, len(held.devices)):
            return False
        if self.devices in ([], held.devices, held._request.devices):
            return True
        named = _program.device_ids(self.devices)
        return set(held.devices) <= named and (self.count or len(named)) == len(held.devices)


def claim(
    count: int | None = None,
    *,
    devices: _program.Devices | None = None,
    wait: bool = False,
    timeout: float | str | timedelta | None = None,
    share: str | int | None = None,
    min_free: str | int | None = None,
    model: str | None = None,
    note: str | None = None,
) -> Claim:
    """Choose devices as `devtop run` does, lock them, and make them the only ones that this process sees.

    Call it before anything starts CUDA. Calling it again returns the same claim.

    Args:
        count: How many, all or nothing. The default is one, or all that are named, or all
            that an enclosing `devtop run` holds.
        devices: Use these, such as "cuda:2" or [0, 1], or with `count` choose among them.
        wait: Join the queue if they are not free.
        timeout: Wait, but for at most this many seconds, or a time such as "30m".
        share: Claim only this much of each device's memory: "20G", or a number of bytes.
        min_free: Pass over devices with less memory free.
        model: Only devices whose name has this text, such as "h100".
        note: Tell others what it is for.

    Raises:
        Busy: Nothing suitable is free, or the wait timed out.
        TooLate: CUDA has already fixed the devices that it sees.
        ValueError: An argument is wrong.
    """
    global _current
    others = _flags({"min-free": _size(min_free), "model": model, "note": note})
    request = _Request(count, _program.device_names(devices), _size(share), others)
    waiting = _waiting(wait, timeout)
    with _lock:
        if _current is not None:
            return _repeat(_current, request)
        grant = _request_after_start(request, waiting) if _cuda.started() else request.send(*waiting)
        _current = Claim(grant, request)
        for name, value in grant.environment.items():
            _set(name, value)
        return _current


def _repeat(held: Claim, request: _Request) -> Claim:
    same_share = held._request.share is None or request.share in (None, held._request.share)
    if request.fits(held) and same_share:
        return held
    if same_share and _cuda.started():
        raise _too_late()
    raise ValueError(
        f"this process already has a different claim, on {', '.join(held.devices)}: call devtop.claim().release() first"
    )


def _request_after_start(request: _Request, waiting: list[str]) -> _exchange.Grant:
    """Grant only the devices that CUDA is known to have started on."""
    if _fixed is not None:
        if not request.fits(_fixed):
            raise _too_late()
        return _Request(None, _fixed.devices, request.share, request.others).send(*waiting)
    if CLAIM_VARIABLE not in os.environ:
        raise _too_late()
    try:
        grant = request.send()
    except Busy as busy:
        raise _too_late() from busy
    if any(os.environ.get(name) != value for name, value in grant.environment.items()):
        grant.end()
        raise _too_late()
    return grant


def _too_late() -> TooLate:
    return TooLate(
        "CUDA has already started in this process, and the GPUs that it sees can no longer change. "
        "Restart the process or the kernel, and call devtop.claim() before torch.cuda.is_available() "
        "or any other use of CUDA. To lock the GPU that it already uses, run: "
        f"devtop lock --pid {os.getpid()}"
    )


def _flags(values: dict[str, object]) -> list[str]:
    return [f"--{name}={value}" for name, value in values.items() if value is not None]


def _size(size: str | int | None) -> str | None:
    # A small number is hardly meant as bytes. Left bare, it is refused for having no unit.
    if isinstance(size, (int, float)) and size >= MIB:
        return f"{size:.0f}B"
    return None if size is None else str(size)


def _waiting(wait: bool, timeout: float | str | timedelta | None) -> list[str]:
    if timeout is None:
        return ["--wait"] if wait else []
    seconds = timeout.total_seconds() if hasattr(timeout, "total_seconds") else timeout
    if seconds == 0:
        return []
    return [f"--timeout={seconds:.9f}s" if isinstance(seconds, (int, float)) else f"--timeout={seconds}"]


def _set(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def _forget_in_child() -> None:
    """Leave the hold to the parent. The child keeps the masks, and can borrow it as under `devtop run`."""
    global _lock, _current
    if _current is not None:
        _current._grant.close()
    _lock, _current = _thread.RLock(), None


os.register_at_fork(after_in_child=_forget_in_child)
