"""As much of PyTorch as claim.py uses. Like the real one, it loads the driver without starting it."""

import ctypes
import multiprocessing
import os
import uuid
from collections.abc import Iterator
from types import SimpleNamespace

LIE = os.environ.get("FAKE_LIE")

__version__ = (2, 5)
version = SimpleNamespace(cuda="13.0")
driver = ctypes.CDLL("libcuda.so.1")
if LIE == "eager":
    driver.cuInit(0)


def properties(_device: str) -> SimpleNamespace:
    if LIE == "mask":
        os.environ["CUDA_VISIBLE_DEVICES"] = "0"
    identity = ctypes.create_string_buffer(16)
    driver.cuInit(0)
    driver.cuDeviceGetUuid_v2(identity, 0)
    return SimpleNamespace(uuid=uuid.UUID(bytes=identity.raw))


def load(numbers: range, num_workers: int, **_options: object) -> Iterator[SimpleNamespace]:
    with multiprocessing.get_context("fork").Pool(num_workers) as workers:
        batch = workers.map(int, numbers)
    yield SimpleNamespace(to=lambda _device: SimpleNamespace(sum=lambda: sum(batch)))


cuda = SimpleNamespace(is_available=lambda: LIE == "unseen" or driver.cuInit(0) == 0, get_device_properties=properties)
utils = SimpleNamespace(data=SimpleNamespace(DataLoader=load))
