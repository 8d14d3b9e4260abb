"""Stalls in PyTorch on the CPU. The line that `why` should name first ends with the stall's name."""

import os
import sys
import time
import zlib
from pathlib import Path

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, Dataset

model = torch.nn.Linear(256, 256)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)


class Packed(Dataset):
    blob = zlib.compress(bytes(range(256)) * 40_000)

    def __len__(self) -> int:
        return 100_000

    def __getitem__(self, index: int) -> torch.Tensor:
        data = zlib.decompress(self.blob)  # no_workers
        return torch.tensor(list(data[:256]), dtype=torch.float32) / 256


def step(batch: torch.Tensor) -> torch.Tensor:
    optimizer.zero_grad()
    loss = model(batch).square().mean()
    loss.backward()
    optimizer.step()
    return loss.detach()


def ready() -> None:
    Path(f"ready.{os.getpid()}").touch()


def loader() -> None:
    for batch in DataLoader(Packed(), batch_size=8, num_workers=2):  # loader
        step(batch)
        ready()


def no_workers() -> None:
    for batch in DataLoader(Packed(), batch_size=8):
        step(batch)
        ready()


def checkpoint() -> None:
    state = {"model": model.state_dict(), "average": torch.rand(4_000_000)}
    while True:
        step(torch.rand(8, 256))
        torch.save(state, "last.pt")  # checkpoint
        ready()


def read_back() -> None:
    scores = torch.rand(300_000)
    while True:
        step(torch.rand(8, 256))
        scores.tolist()  # read_back
        ready()


def evaluate() -> None:
    for _ in range(20):
        zlib.decompress(Packed.blob)  # slow_rank


def slow_rank() -> None:
    dist.init_process_group("gloo")
    while True:
        loss = step(torch.rand(8, 256))
        if dist.get_rank() == 1:
            evaluate()
        dist.all_reduce(loss)
        ready()


def hung_rank() -> None:
    dist.init_process_group("gloo")
    loss = step(torch.rand(8, 256))
    ready()
    while dist.get_rank() == 2 and not os.path.exists("never"):
        time.sleep(1)  # hung_rank
    dist.all_reduce(loss)


def lone_barrier() -> None:
    dist.init_process_group("gloo")
    loggers = dist.new_group()
    loss = step(torch.rand(8, 256))
    ready()
    if dist.get_rank() == 1:
        dist.barrier(loggers)  # lone_barrier
    dist.all_reduce(loss)


def healthy() -> None:
    while True:
        step(torch.rand(256, 256)).item()
        ready()


device = open(os.environ["HOST_DEV"] + "/nvidiactl")  # noqa: SIM115
globals()[sys.argv[1]]()
