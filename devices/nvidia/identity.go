//go:build linux && cgo

package nvidia

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/fill"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/naming"
)

// affinityRoom is what go-nvml turns into 128 words, enough for the kernel's 8192 CPUs.
const affinityRoom = 1024

// identify gets the handle and the facts that every sample carries.
func (g *gpu) identify() bool {
	c := g.calls
	device, ok := ask(c, "nvmlDeviceGetHandleByIndex_v2", with(g.driver.api.DeviceGetHandleByIndex, g.index))
	if !ok {
		return false
	}
	// Locks are kept by key, so a GPU whose UUID failed this once must not go by another.
	uuid, ok := ask(c, "nvmlDeviceGetUUID", device.GetUUID)
	if !ok && c.last != nvml.ERROR_NOT_SUPPORTED {
		return false
	}
	// The facts outlast a closing of NVML, which spares a waiter these calls when its turn comes.
	if known := ok && g.info.Key == uuid && g.info.Driver == g.driver.version; !known && !g.readFacts(device, uuid) {
		return false
	}
	g.device = device
	g.identified.Store(&device)
	return true
}

func (g *gpu) readFacts(device nvml.Device, uuid string) bool {
	c, info := g.calls, g.info
	info.Key, info.Driver = uuid, g.driver.version
	if name, ok := ask(c, "nvmlDeviceGetName", device.GetName); ok {
		info.Name = name
	}
	if pci, ok := ask(c, "nvmlDeviceGetPciInfo_v3", device.GetPciInfo); ok {
		info.PCIAddress = pciAddress(pci)
	}
	if g.slot.sleeps { // its UUID cannot be had while it sleeps
		info.Key, info.Properties = info.PCIAddress, map[string]string{naming.UUID: uuid}
	}
	info.ComputeCapability, _ = ask(c, "nvmlDeviceGetCudaComputeCapability", func() (string, nvml.Return) {
		major, minor, code := device.GetCudaComputeCapability()
		return fmt.Sprintf("%d.%d", major, minor), code
	})
	info.Cores = devices.KnownIf(ask(c, "nvmlDeviceGetNumGpuCores", device.GetNumGpuCores))
	cpus, _ := ask(c, "nvmlDeviceGetCpuAffinity", with(device.GetCpuAffinity, affinityRoom))
	info.CPUAffinity = units.Ranges(members(cpus))
	nodes, _ := ask(c, "nvmlDeviceGetMemoryAffinity", func() ([]uint, nvml.Return) {
		return device.GetMemoryAffinity(affinityRoom, nvml.AFFINITY_SCOPE_NODE)
	})
	if nearest := members(nodes); len(nearest) == 1 {
		info.NUMANode = devices.Known(nearest[0])
	}
	// A node that is not among the CPUs' own is the GPU's memory, where the kernel keeps pages after a job.
	node, isNode := ask(c, "nvmlDeviceGetNumaNodeId", device.GetNumaNodeId)
	info.ForeignMemory = isNode && !slices.Contains(members(nodes), node) || g.backend.wsl
	if c.fatal != nvml.SUCCESS {
		return false
	}
	g.info = info
	return true
}

// describe reads the static facts that choosing a device does not need.
func (g *gpu) describe() {
	c, device := g.calls, g.device
	described := devices.Sample{Info: g.info, Extra: map[string]float64{}}
	word := func(name, value string) { fill.Property(&described.Info, name, value) }
	count := func(name string, reading devices.Reading[float64]) {
		if n, ok := reading.Get(); ok {
			word(name, strconv.Itoa(int(n)))
		}
	}
	serial, _ := ask(c, "nvmlDeviceGetSerial", device.GetSerial)
	vbios, _ := ask(c, "nvmlDeviceGetVbiosVersion", device.GetVbiosVersion)
	architecture, _ := ask(c, "nvmlDeviceGetArchitecture", device.GetArchitecture)
	word("serial", serial)
	word("vbios", vbios)
	word("architecture", architectureName(architecture))
	word("cuda_version", g.driver.cudaVersion)
	count("minor_number", number(c, "nvmlDeviceGetMinorNumber", device.GetMinorNumber))
	count("memory_bus_bits", number(c, "nvmlDeviceGetMemoryBusWidth", device.GetMemoryBusWidth))
	count("pcie_max_generation", number(c, "nvmlDeviceGetMaxPcieLinkGeneration", device.GetMaxPcieLinkGeneration))
	count("pcie_max_width", number(c, "nvmlDeviceGetMaxPcieLinkWidth", device.GetMaxPcieLinkWidth))

	fill.Extra(&described, "max_clock_mhz", number(c, "nvmlDeviceGetMaxClockInfo", with(device.GetMaxClockInfo, nvml.CLOCK_SM)))
	fill.Extra(&described, "slowdown_temperature_celsius", number(c, "nvmlDeviceGetTemperatureThreshold/slowdown",
		with(device.GetTemperatureThreshold, nvml.TEMPERATURE_THRESHOLD_SLOWDOWN)))
	fill.Extra(&described, "shutdown_temperature_celsius", number(c, "nvmlDeviceGetTemperatureThreshold/shutdown",
		with(device.GetTemperatureThreshold, nvml.TEMPERATURE_THRESHOLD_SHUTDOWN)))
	if c.fatal == nvml.SUCCESS {
		g.info.Properties, g.limits = described.Properties, described.Extra
	}
}

// pciAddress turns NVML's 00000000:3B:00.0 into the kernel's 0000:3b:00.0.
func pciAddress(pci nvml.PciInfo) string {
	id, _ := binary.Append(nil, binary.NativeEndian, pci.BusId) // an array of bytes cannot fail
	address, ok := naming.PCIAddress(strings.ToLower(unix.ByteSliceToString(id)))
	return devices.KnownIf(address, ok).Or("")
}

// members lists the bits that are set.
func members(set []uint) []int {
	var found []int
	for i, word := range set {
		for ; word != 0; word &= word - 1 {
			found = append(found, i*bits.UintSize+bits.TrailingZeros(word))
		}
	}
	return found
}

func architectureName(architecture nvml.DeviceArchitecture) string {
	return map[nvml.DeviceArchitecture]string{
		nvml.DEVICE_ARCH_KEPLER: "Kepler", nvml.DEVICE_ARCH_MAXWELL: "Maxwell", nvml.DEVICE_ARCH_PASCAL: "Pascal",
		nvml.DEVICE_ARCH_VOLTA: "Volta", nvml.DEVICE_ARCH_TURING: "Turing", nvml.DEVICE_ARCH_AMPERE: "Ampere",
		nvml.DEVICE_ARCH_ADA: "Ada Lovelace", nvml.DEVICE_ARCH_HOPPER: "Hopper",
		nvml.DEVICE_ARCH_BLACKWELL: "Blackwell", nvml.DEVICE_ARCH_RUBIN: "Rubin",
	}[architecture]
}

// cudaCores counts the cores of some multiprocessors, for the compute capabilities that are known.
func cudaCores(capability string, multiprocessors int) devices.Reading[int] {
	major, _, _ := strings.Cut(capability, ".")
	switch {
	case major == "3":
		return devices.Known(192 * multiprocessors)
	case major == "7", capability == "6.0", capability == "8.0":
		return devices.Known(64 * multiprocessors)
	case major == "5", major == "6", major == "8", major == "9", major == "10", major == "11", major == "12":
		return devices.Known(128 * multiprocessors)
	}
	return devices.Reading[int]{}
}
