//go:build linux && cgo

package nvidia

import (
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/dev/testrig"
)

func (m machine) overview(index int) devices.Sample {
	m.t.Helper()
	s, err := m.SampleOverview(m.t.Context(), m.infos[index])
	if err != nil {
		m.t.Fatal(err)
	}
	return s
}

// settled returns a machine whose first GPU's repeated readings stay young, however slow the test.
func settled(t *testing.T) machine {
	m := probe(t)
	testrig.Eventually(t, "a sample to repeat", func() bool { m.overview(0); return m.gpus[0].canRepeat() })
	m.gpus[0].sampled = time.Now().Add(time.Hour)
	return m
}

func TestAnOverviewReadsFourThingsAndRepeatsTheRest(t *testing.T) {
	if !testrig.InChild(t, "NVML_STANDIN_PIDS=11", "NVML_STANDIN_MODEL=l40s") {
		return
	}
	control, calls := controlled(t), traced(t)
	control("SET=0:load=90")
	m := settled(t)
	before := m.gpus[0].last
	calls()
	control("SET=0:load=80")
	s := m.overview(0)
	same(t, "calls", strings.Join(calls(), " "), "nvmlDeviceGetMemoryInfo_v2 nvmlDeviceGetUtilizationRates "+
		"nvmlDeviceGetPowerUsage nvmlDeviceGetComputeRunningProcesses_v3")
	backendtest.Is(t, "load", s.UtilizationPercent, 80)
	same(t, "temperature", s.TemperatureCelsius, before.TemperatureCelsius)
	same(t, "power limit", s.PowerLimitWatts, before.PowerLimitWatts)
	same(t, "other readings", len(s.Extra), len(before.Extra))
	same(t, "a process's load", s.Processes[0].UtilizationPercent, before.Processes[0].UtilizationPercent)
}

func TestWhatEndsTheRepeating(t *testing.T) {
	if !testrig.InChild(t, "NVML_STANDIN_PIDS=11") {
		return
	}
	control := controlled(t)
	for cause, read := range map[string]func(machine) devices.Sample{
		"age": func(m machine) devices.Sample {
			m.gpus[0].sampled = time.Now().Add(-wholeSampleAge)
			return m.overview(0)
		},
		"the work's end": func(m machine) devices.Sample { control("FAULT=remap:0", "SET=0:load=0"); return m.overview(0) },
		"choosing":       func(m machine) devices.Sample { return m.read(0, devices.Brief) },
	} {
		control()
		m := settled(t)
		control("FAULT=remap:0")
		same(t, "health before "+cause, m.overview(0).Health, devices.HealthOK)
		same(t, "health after "+cause, read(m).Health, devices.HealthDegraded)
	}
}
