"""Use devtop's Python package with PyTorch on the GPU that is named, and describe what happened."""

import json
import os
import sys
import warnings

import devtop
import torch


def too_late(device: str) -> bool:
    try:
        devtop.claim(devices=device, note="devtop's own check")
    except devtop.TooLate:
        return True
    return False


def claim_late(device: str) -> dict[str, object]:
    torch.cuda.is_available()
    return {"refused": too_late(device)}


def claim_in_time(device: str) -> dict[str, object]:
    if too_late(device):
        return {"refused": True}

    def locked() -> bool:
        return any(lock["pid"] == os.getpid() for d in devtop.snapshot()["devices"] for lock in d["locks"])

    claim = devtop.claim()
    uuid = str(torch.cuda.get_device_properties(claim.device).uuid)
    loader = torch.utils.data.DataLoader(range(100), batch_size=10, num_workers=2, multiprocessing_context="fork")
    total = sum(int(batch.to(claim.device).sum()) for batch in loader)
    kept = locked()
    with warnings.catch_warnings(record=True) as caught:
        claim.release()
    return {"uuid": uuid, "total": total, "kept": kept, "warned": bool(caught), "released": not locked()}


print(json.dumps((claim_late if sys.argv[1] == "late" else claim_in_time)(sys.argv[2])))
