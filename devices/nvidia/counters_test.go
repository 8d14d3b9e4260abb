//go:build linux && cgo

package nvidia

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/format/units"
)

const smActive = "sm_active_percent"

func isGPM(call string) bool { return strings.HasPrefix(call, "nvmlGpm") }

func TestCountersComeWithBriefSamples(t *testing.T) {
	if !testrig.InChild(t, "NVML_STANDIN_NVLINK=switch",
		"NVML_STANDIN_SET=0:sm=45,0:occupancy=12,0:tensor=11,0:dram=32,0:fp64=1,0:fp32=2,0:fp16=400,0:tx=100,0:rx=200") {
		return
	}
	calls := traced(t)
	m := probe(t)
	if s := m.read(0, devices.Brief); s.NeedsSecond || slices.ContainsFunc(calls(), isGPM) {
		t.Error("a first brief look, such as run's, pays for the counters")
	}
	same(t, "a first full sample needs a second", m.read(1, devices.Full).NeedsSecond, true)
	s := m.until(0, "counters", has(smActive))
	for name, want := range map[string]float64{
		smActive: 45, "sm_occupancy_percent": 12, "tensor_active_percent": 11, "dram_active_percent": 32, "fp64_active_percent": 1,
		"fp32_active_percent": 2, pcieSent: 100 * units.MiB, pcieReceived: 200 * units.MiB, nvlinkSent: units.GiB, nvlinkReceived: 2 * units.GiB,
	} {
		same(t, name, s.Extra[name], want)
	}
	same(t, "an impossible percentage is shown", has("fp16_active_percent")(s), false)
	m.until(0, "energy to grow", func(later devices.Sample) bool { return later.Extra[energyJoules] > s.Extra[energyJoules] })
}

func TestMIGInstancesGetCountersAndALoad(t *testing.T) {
	if !testrig.InChild(t, "NVML_STANDIN_MACHINE=mig-slurm", "NVML_STANDIN_SET=0/1:load=70,0/1:sm=40") {
		return
	}
	s := probe(t).until(0, "counters", func(s devices.Sample) bool { return has(smActive)(s.Parts[0]) && has(smActive)(s.Parts[1]) })
	backendtest.Is(t, "idle load", s.Parts[0].UtilizationPercent, 0)
	backendtest.Is(t, "busy load", s.Parts[1].UtilizationPercent, 70)
	same(t, smActive, s.Parts[1].Extra[smActive], 40)
}

func TestACounterThatFailsOrHangsCostsOnlyItself(t *testing.T) {
	if !testrig.InChild(t, "NVML_STANDIN_MODEL=h100,h100,l40s,h100") {
		return
	}
	control, calls := controlled(t), traced(t)
	control("FAULT=gpm-hangs:0,gpm-fails:1")
	m := probe(t)
	for range 3 {
		for index := range 3 {
			s := m.read(index, devices.Full)
			backendtest.Is(t, "load", s.UtilizationPercent, float64(95-5*index))
			same(t, fmt.Sprint(s.ID, " is well, with no counters"), s.Health == devices.HealthOK && !has(smActive)(s) && !s.NeedsSecond, true)
		}
	}
	testrig.Eventually(t, "the failure", func() bool { m.read(1, devices.Brief); return m.gpus[1].counters.running == nil })
	same(t, "samples tried", len(slices.DeleteFunc(calls(), func(call string) bool { return call != "nvmlGpmSampleGet" })), 2)
	m.until(3, "a sound GPU's counters", has(smActive))

	same(t, "Close", m.Close(), nil)
	same(t, "closed under a hung call", slices.Contains(calls(), "nvmlShutdown"), false)
	control()
	testrig.Eventually(t, "NVML to close once the call returns", func() bool { return slices.Contains(calls(), "nvmlShutdown") })
}

func TestCountersCanBeTurnedOff(t *testing.T) {
	if !testrig.InChild(t, "NVML_STANDIN_GPUS=2", "NVML_STANDIN_FAULT=mig:1") {
		return
	}
	calls := traced(t)
	system := devices.Open(devices.WithoutCounters())
	defer system.Close()
	snapshot, err := system.Snapshot(t.Context())
	same(t, "error", err, nil)
	same(t, "energy", has(energyJoules)(testrig.Device(t, snapshot, "cuda:0").Sample), true)
	same(t, "counters asked", slices.ContainsFunc(calls(), isGPM), false)
}

func TestARefreshOfEightGPUsMakesFewCalls(t *testing.T) {
	if !testrig.InChild(t, "NVML_STANDIN_PIDS=11,12,13,14,15,16", "NVML_STANDIN_IDLE=6,7") {
		return
	}
	calls := traced(t)
	m := probe(t)
	const refreshes = 5
	for refresh := -3; refresh < refreshes; refresh++ {
		if refresh == 0 {
			calls()
		}
		time.Sleep(shortestCounterWindow) // the driver gives no counters sooner
		for index, g := range m.gpus {
			if g.sampled = time.Now(); refresh == 0 {
				g.sampled = time.Now().Add(-wholeSampleAge)
			}
			m.overview(index)
		}
	}
	each := len(calls()) / refreshes
	if t.Logf("%d calls a refresh", each); each > 60 {
		t.Error("want at most 60")
	}
}
