"""Run the load named by the first argument until standard input closes. Each has one known cause."""

import os
import select
import sys
import time
from collections.abc import Callable

import torch

Step = Callable[[], None]

DEVICE = torch.device(os.environ["DEVTOP_DEVICE"])
WARM_UP_SECONDS = 5


def products(dtype: torch.dtype) -> Step:
    torch.backends.cuda.matmul.allow_tf32 = False
    matrix = torch.rand(8192, 8192, device=DEVICE, dtype=dtype)

    def step() -> None:
        for _ in range(8):
            torch.mm(matrix, matrix)
        torch.cuda.synchronize(DEVICE)

    return step


class SlowSamples(torch.utils.data.Dataset):
    """Each sample takes 50 ms of CPU time to make."""

    def __len__(self) -> int:
        return 1_000_000

    def __getitem__(self, index: int) -> torch.Tensor:
        ready = time.process_time() + 0.05
        while time.process_time() < ready:
            pass
        return torch.zeros(8)


def starved() -> Step:
    batches = iter(torch.utils.data.DataLoader(SlowSamples(), num_workers=2, multiprocessing_context="fork"))
    matrix = torch.rand(4096, 4096, device=DEVICE, dtype=torch.bfloat16)

    def step() -> None:
        next(batches).to(DEVICE)
        done = time.monotonic() + 0.005  # a fifth of the time between batches, on any GPU
        while time.monotonic() < done:
            torch.mm(matrix, matrix)
            torch.cuda.synchronize(DEVICE)

    return step


def copies() -> Step:
    on_host = torch.zeros(1 << 28, dtype=torch.uint8).pin_memory()

    def step() -> None:
        on_host.to(DEVICE).add_(1)
        torch.cuda.synchronize(DEVICE)

    return step


def tiny() -> Step:
    """A graph launches the kernels, or the gaps between Python's calls would be the cause."""
    numbers, graph = torch.zeros(32, device=DEVICE), torch.cuda.CUDAGraph()
    numbers.add_(1)
    with torch.cuda.graph(graph):
        for _ in range(2000):
            numbers.add_(1)

    def step() -> None:
        for _ in range(20):
            graph.replay()
        torch.cuda.synchronize(DEVICE)

    return step


def leak() -> Step:
    work, began = products(torch.bfloat16), time.monotonic()
    kept: list[torch.Tensor] = []

    def step() -> None:
        work()
        while len(kept) < 2 * (time.monotonic() - began):  # 64 MiB a second
            kept.append(torch.empty(32 << 20, device=DEVICE, dtype=torch.uint8))

    return step


LOADS: dict[str, Callable[[], Step]] = {
    "bf16": lambda: products(torch.bfloat16),
    "fp32": lambda: products(torch.float32),
    "starved": starved,
    "copies": copies,
    "tiny": tiny,
    "leak": leak,
}


def main() -> None:
    step = LOADS[sys.argv[1]]()
    warm = time.monotonic() + WARM_UP_SECONDS
    while time.monotonic() < warm:
        step()
    print("ready", flush=True)
    while not select.select([sys.stdin], [], [], 0)[0]:
        step()


main()
