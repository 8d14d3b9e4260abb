//go:build linux && cgo

package nvidia

import (
	"maps"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
)

// gpu is one card. Only its one Sample in flight touches it, except for the atomic fields, the Xid
// inbox, and forget, which runs when nothing is in flight.
type gpu struct {
	backend *backend
	index   int
	slot    slot
	nodes   []string
	driver  *driver
	calls   *caller

	device     nvml.Device // nil until it has been identified
	info       devices.Info
	limits     map[string]float64 // nil until it has been described
	samples    int                // since NVML was opened
	last       devices.Sample
	sampled    time.Time // when it was last read in whole
	needsReset bool
	migMode    bool
	noFabric   bool
	instances  map[string]*instance // by UUID
	buffers    processBuffers
	fields     *fields // apart, because memory that C sees may hold no Go pointers
	gpm        devices.Reading[bool]
	counters   *counters
	xids       xidWatch
	traffic    nvlinkTraffic

	// identified publishes device to Link.
	identified atomic.Pointer[nvml.Device]
	nvlinks    atomic.Pointer[[]int]
	peers      atomic.Pointer[map[string]int]
}

func newGPU(b *backend, index int) *gpu {
	return &gpu{
		backend: b, index: index, nodes: deviceNodes(), calls: newCaller(b.lib), fields: &fields{}, counters: &counters{},
		info: devices.Info{ID: "cuda:" + strconv.Itoa(index), Name: "NVIDIA GPU"},
		xids: xidWatch{locks: b.locks, inbox: make(chan xid, maxXidsPerSample)},
	}
}

// forget gives back what NVML handed out, so that the next sample starts afresh.
func (g *gpu) forget() {
	g.identified.Store(nil)
	g.xids.stop()
	g.counters.meter.free()
	for _, in := range g.instances {
		in.counters.meter.free()
	}
	g.device = nil
	g.limits = nil
	g.instances = nil
	g.counters = &counters{}
	g.xids.started = false
	g.noFabric = false
	g.samples = 0
}

func (g *gpu) sample(detail devices.Detail) devices.Sample {
	c := g.calls
	c.fatal, g.needsReset = nvml.SUCCESS, false
	g.samples++
	g.sampled = time.Now()
	if g.device == nil && !g.identify() {
		return g.unreadable(c.last)
	}
	// A first, brief look may be the only one, so it leaves out what only a watcher needs.
	watched := g.samples > 1 || detail >= devices.Full
	if watched && g.limits == nil {
		g.describe()
	}
	if g.samples > 1 { // earlier events are never delivered
		g.receiveXids()
	}
	s := devices.Sample{Health: devices.HealthOK, Extra: make(map[string]float64, 32), Labels: map[string]string{}, Nodes: g.nodes}
	maps.Copy(s.Extra, g.limits)
	s.Info = g.info
	g.readMIGMode(&s)
	readMemory(c, g.device, &s)
	memoryCode := c.last
	g.readLoad(&s)
	if memoryCode == c.last && (c.last == nvml.ERROR_UNKNOWN || c.last == nvml.ERROR_NO_PERMISSION) && !g.migMode {
		return g.unreadable(c.last)
	}
	g.readPower(&s)
	g.readTemperature(&s)
	g.readThrottle(&s)
	g.readFields(&s)
	g.readProcesses(&s)
	g.readSettings(&s)
	g.judgeHealth(&s)
	withCounters := watched && c.fatal == nvml.SUCCESS && g.hasCounters()
	if withCounters && !g.migMode {
		g.counters.read(g, &s, detail, counterDeadline(detail))
	}
	if detail >= devices.Full {
		g.readDetails(&s)
	}
	if detail >= devices.Slow {
		g.readRates(&s)
	}
	if g.migMode {
		g.readInstances(&s, detail, withCounters)
	}
	if c.fatal != nvml.SUCCESS {
		return g.unreadable(c.fatal)
	}
	return s
}

func (g *gpu) readProcesses(s *devices.Sample) {
	computing := g.listComputing(g.calls, g.device)
	if g.calls.last == nvml.ERROR_NO_PERMISSION && !g.migMode {
		s.HealthNote = "no permission to list its processes"
	}
	s.Processes = g.addOthers(g.calls, g.device, computing)
	g.readProcessLoads(s)
}

// unreadable keeps the row of a GPU that gives no readings.
func (g *gpu) unreadable(code nvml.Return) devices.Sample {
	s := devices.Sample{Info: g.info, Health: devices.HealthLost}
	switch code {
	case nvml.ERROR_NO_PERMISSION:
		s.Health, s.HealthNote = devices.HealthOK, "no permission to read it; check /dev/nvidia* and the device cgroup"
	case nvml.ERROR_GPU_IS_LOST, nvml.ERROR_GPU_NOT_FOUND:
		s.HealthNote = "fell off the bus; see dmesg and reboot"
	case nvml.ERROR_RESET_REQUIRED:
		s.HealthNote, g.needsReset = "needs a reset: "+resetAdvice, true
	default:
		s.HealthNote = driverError("reading it", code).Error() + "; see dmesg"
	}
	return s
}
