"""Describe the GPU that devtop gave this process, then keep it busy until standard input closes."""

import json
import os
import select
import sys

import torch


def main() -> None:
    device = torch.device(os.environ["DEVTOP_DEVICE"])
    properties = torch.cuda.get_device_properties(device)
    matrix = torch.rand(4096, 4096, device=device)

    def work() -> None:
        for _ in range(8):
            torch.mm(matrix, matrix)
        torch.cuda.synchronize(device)

    work()
    fields = {name: getattr(properties, name) for name in dir(properties) if not name.startswith("_")}
    numbers = {name: int(value) for name, value in fields.items() if isinstance(value, int)}
    numbers["allocated"] = torch.cuda.memory_allocated(device)
    description = {
        "pid": os.getpid(),
        "count": torch.cuda.device_count(),
        "name": properties.name,
        "uuid": str(properties.uuid),
        "numbers": numbers,
    }
    print(json.dumps(description), flush=True)
    while not select.select([sys.stdin], [], [], 0)[0]:
        work()


main()
