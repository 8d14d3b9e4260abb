"""Print what NVIDIA's Python binding reads, as one JSON object for each GPU and MIG instance.

The names are paths into a device of `devtop list --json`. What the driver refuses is null.
"""

import json
from collections.abc import Callable, Iterator
from typing import Any

import pynvml as nv

Figures = dict[str, Callable[[], object]]


def attempt(read: Callable[[], object]) -> object:
    try:
        return read()
    except nv.NVMLError:
        return None


def processes(handle: Any) -> str:
    lists = (
        nv.nvmlDeviceGetComputeRunningProcesses,
        nv.nvmlDeviceGetMPSComputeRunningProcesses,
        nv.nvmlDeviceGetGraphicsRunningProcesses,
    )
    found: dict[int, int] = {}
    for read in lists:
        try:
            found |= {p.pid: p.usedGpuMemory or 0 for p in read(handle)}
        except nv.NVMLError:
            continue
    return " ".join(f"{pid}:{size}" for pid, size in sorted(found.items()))


def shared(handle: Any) -> Figures:
    def memory() -> Any:
        return nv.nvmlDeviceGetMemoryInfo(handle, nv.nvmlMemory_v2)

    return {
        "uuid": lambda: nv.nvmlDeviceGetUUID(handle),
        "name": lambda: nv.nvmlDeviceGetName(handle),
        "memory_total_bytes": lambda: memory().total,
        "memory_used_bytes": lambda: memory().used,
        "memory_free_bytes": lambda: memory().free,
    }


def whole(handle: Any) -> Figures:
    def on_off(value: int) -> str:
        return "enabled" if value else "disabled"

    def remapping() -> str:
        _, _, pending, failed = nv.nvmlDeviceGetRemappedRows(handle)
        return "failed" if failed else "pending" if pending else "ok"

    modes = ["default", "exclusive thread", "prohibited", "exclusive process"]
    uncorrected = (nv.NVML_MEMORY_ERROR_TYPE_UNCORRECTED, nv.NVML_VOLATILE_ECC)
    return {
        "driver": nv.nvmlSystemGetDriverVersion,
        "pci_address": lambda: nv.nvmlDeviceGetPciInfo(handle).busId.lower()[-12:],
        "compute_capability": lambda: ".".join(map(str, nv.nvmlDeviceGetCudaComputeCapability(handle))),
        "cores": lambda: nv.nvmlDeviceGetNumGpuCores(handle),
        "utilization_percent": lambda: nv.nvmlDeviceGetUtilizationRates(handle).gpu,
        "temperature_celsius": lambda: nv.nvmlDeviceGetTemperature(handle, nv.NVML_TEMPERATURE_GPU),
        "power_watts": lambda: nv.nvmlDeviceGetPowerUsage(handle) / 1000,
        "power_limit_watts": lambda: nv.nvmlDeviceGetEnforcedPowerLimit(handle) / 1000,
        "fan_percent": lambda: nv.nvmlDeviceGetFanSpeed(handle),
        "clock_mhz": lambda: nv.nvmlDeviceGetClockInfo(handle, nv.NVML_CLOCK_SM),
        "extra.memory_activity_percent": lambda: nv.nvmlDeviceGetUtilizationRates(handle).memory,
        "extra.pcie_generation": lambda: nv.nvmlDeviceGetCurrPcieLinkGeneration(handle),
        "extra.pcie_width": lambda: nv.nvmlDeviceGetCurrPcieLinkWidth(handle),
        "extra.ecc_uncorrected_errors": lambda: nv.nvmlDeviceGetTotalEccErrors(handle, *uncorrected),
        "labels.persistence_mode": lambda: on_off(nv.nvmlDeviceGetPersistenceMode(handle)),
        "labels.mig_mode": lambda: on_off(nv.nvmlDeviceGetMigMode(handle)[0]),
        "labels.compute_mode": lambda: modes[nv.nvmlDeviceGetComputeMode(handle)],
        "labels.row_remapping": remapping,
        "properties.serial": lambda: nv.nvmlDeviceGetSerial(handle),
        "properties.vbios": lambda: nv.nvmlDeviceGetVbiosVersion(handle),
    }


def instances(handle: Any) -> Iterator[tuple[int, Any]]:
    if attempt(lambda: nv.nvmlDeviceGetMigMode(handle)[0]):
        for index in range(nv.nvmlDeviceGetMaxMigDeviceCount(handle)):
            try:
                yield index, nv.nvmlDeviceGetMigDeviceHandleByIndex(handle, index)
            except nv.NVMLError:
                continue


def read_all(figures: Figures) -> dict[str, object]:
    return {name: attempt(read) for name, read in figures.items()}


def main() -> None:
    nv.nvmlInit()
    devices = {}
    for gpu in range(nv.nvmlDeviceGetCount()):
        handle = nv.nvmlDeviceGetHandleByIndex(gpu)
        parts = dict(instances(handle))
        devices[f"cuda:{gpu}"] = read_all(shared(handle) | whole(handle))
        if not parts:  # devtop shows a process on its instance only
            devices[f"cuda:{gpu}"]["processes"] = processes(handle)
        for index, part in parts.items():
            devices[f"cuda:{gpu}/{index}"] = read_all(shared(part)) | {"processes": processes(part)}
    print(json.dumps(devices))


main()
