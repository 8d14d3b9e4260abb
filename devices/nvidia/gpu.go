//go:build linux && cgo

package nvidia

import (
	"slices"
	"sync/atomic"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
)

// gpu is one card. Only its one Sample in flight touches it, except for the atomic fields.
type gpu struct {
	index  int
	slot   slot
	nodes  []string
	driver *driver
	calls  *caller

	device    nvml.Device // nil until it has been identified
	info      devices.Info
	limits    map[string]float64 // nil until the first full sample
	migMode   bool
	hadLoad   bool
	instances map[string]*instance // by UUID
	buffers   processBuffers
	xids      xidWatch
	traffic   nvlinkTraffic

	// identified publishes device to Link.
	identified atomic.Pointer[nvml.Device]
	nvlinks    atomic.Pointer[[]int]
	peers      atomic.Pointer[map[string]int]
}

func (g *gpu) sample(detail devices.Detail) devices.Sample {
	c := g.calls
	c.fatal = nvml.SUCCESS
	if g.device == nil && !g.identify() {
		return g.unreadable(c.last)
	}
	s := devices.Sample{Health: devices.HealthOK, Labels: map[string]string{}, Nodes: g.nodes}
	if detail >= devices.Full {
		s.Extra = make(map[string]float64, 24)
		if g.limits == nil {
			g.describe()
		}
	}
	s.Info = g.info
	// A GPU in MIG mode has no load, so one that had a load last time need not be asked its mode.
	askMIG := detail >= devices.Full || !g.hadLoad
	if askMIG {
		g.readMIGMode(&s)
	}
	readMemory(c, g.device, &s)
	memoryCode := c.last
	g.readLoad(&s)
	if _, g.hadLoad = s.UtilizationPercent.Get(); !g.hadLoad && !askMIG {
		return g.sample(detail)
	}
	g.hadLoad = g.hadLoad && !g.migMode
	if memoryCode == c.last && (c.last == nvml.ERROR_UNKNOWN || c.last == nvml.ERROR_NO_PERMISSION) && !g.migMode {
		return g.unreadable(c.last)
	}
	g.readSensors(&s)
	g.readProcesses(&s)
	if detail >= devices.Full || !slices.ContainsFunc(s.Processes, isComputing) {
		g.readComputeMode(&s) // it can only keep an idle GPU from being free
	}
	g.readHealth(&s)
	if detail >= devices.Full {
		g.readDetails(&s)
	}
	if detail >= devices.Slow {
		g.readRates(&s)
	}
	if g.migMode {
		g.readInstances(&s)
	}
	if c.fatal != nvml.SUCCESS {
		return g.unreadable(c.fatal)
	}
	return s
}

func isComputing(p devices.Process) bool { return !p.Graphics && p.UtilizationPercent.Or(0) > 0 }

// unreadable keeps the row of a GPU that gives no readings.
func (g *gpu) unreadable(code nvml.Return) devices.Sample {
	s := devices.Sample{Info: g.info, Health: devices.HealthLost}
	switch code {
	case nvml.ERROR_NO_PERMISSION:
		s.Health, s.HealthNote = devices.HealthOK, "no permission to read it; check /dev/nvidia* and the device cgroup"
	case nvml.ERROR_GPU_IS_LOST, nvml.ERROR_GPU_NOT_FOUND:
		s.HealthNote = "fell off the bus; see dmesg and reboot"
	case nvml.ERROR_RESET_REQUIRED:
		s.HealthNote = "needs `nvidia-smi --gpu-reset` or a reboot"
	default:
		s.HealthNote = driverError("reading it", code).Error() + "; see dmesg"
	}
	return s
}
