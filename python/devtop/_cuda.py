"""Finding out whether CUDA has started in this process, without starting it."""

import os
import sys

NOT_INITIALIZED = 3
STUB_LIBRARY = 34

_started_before_fork = False


def started() -> bool:
    return _started_before_fork or _driver_started() or _torch_started()


def _driver_started() -> bool:
    try:
        with open("/proc/self/maps", "rb") as maps:  # this spares most processes the import of ctypes
            if b"/libcuda.so" not in maps.read():
                return False
        import ctypes

        driver = ctypes.CDLL("libcuda.so.1", mode=os.RTLD_NOLOAD)
    except OSError:  # this is not Linux, or that is some other library
        return False
    return driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) not in (NOT_INITIALIZED, STUB_LIBRARY)


def _torch_started() -> bool:
    """Ask a PyTorch that is already imported, which knows of AMD's and Intel's GPUs too."""
    modules = (sys.modules.get(name) for name in ("torch.cuda", "torch.xpu"))
    return any(getattr(module, "is_initialized", bool)() for module in modules)


def _remember() -> None:
    """Look before a fork: afterwards the child's driver denies having started, but cannot start."""
    global _started_before_fork
    _started_before_fork = started()


os.register_at_fork(before=_remember)
