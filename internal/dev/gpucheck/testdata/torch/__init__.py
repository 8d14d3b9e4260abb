"""As much of PyTorch as job.py uses, on the stand-in libcuda.so.1. FAKE_LIE names something to get wrong."""

import ctypes
import os
import time
import uuid
from pathlib import Path
from types import SimpleNamespace

LIE = os.environ.get("FAKE_LIE")
if LIE == "mask":
    os.environ["CUDA_VISIBLE_DEVICES"] = "0"

__version__ = (2, 5)
version = SimpleNamespace(cuda="13.0")
driver = ctypes.CDLL("libcuda.so.1")
driver.cuInit(0)


def device(name: str) -> int:
    return int(name.removeprefix("cuda:"))


def count() -> int:
    value = ctypes.c_int()
    driver.cuDeviceGetCount(ctypes.byref(value))
    return value.value


def properties(ordinal: int) -> SimpleNamespace:
    identity = ctypes.create_string_buffer(16)
    driver.cuDeviceGetUuid_v2(identity, ordinal)
    return SimpleNamespace(
        name="NVIDIA H100 80GB HBM3",
        uuid=uuid.UUID(bytes=identity.raw),
        total_memory=81079 << 20,
        major=9,
        minor=0,
        multi_processor_count=114 if LIE == "multi_processor_count" else 132,
        warp_size=32,
        L2_cache_size=50 << 20,
    )


def rand(*_shape: int, device: int) -> None:
    """Has the stand-in show this process at work on the second of two GPUs."""
    Path(os.environ["FAKE_STATE"]).write_text(f"export NVML_STANDIN_IDLE=0 NVML_STANDIN_PIDS={os.getpid()}\n")


def mm(_left: None, _right: None) -> None:
    time.sleep(0.001)


cuda = SimpleNamespace(
    device_count=count,
    get_device_properties=properties,
    memory_allocated=lambda _: 64 << 20,
    synchronize=lambda _: None,
)
