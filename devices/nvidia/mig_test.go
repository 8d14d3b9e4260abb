//go:build linux && cgo

package nvidia

import (
	"fmt"
	"slices"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/format/units"
)

func TestMIGInstances(t *testing.T) {
	instances := []struct {
		profile, ids      string
		usedMiB, totalMiB uint64
		multiprocessors   int
	}{{"3g.40gb", "2/0", 20000, 40448, 60}, {"2g.20gb", "3/0", 10000, 20096, 32}, {"1g.10gb", "9/0", 5000, 9984, 16}}
	for name, setup := range map[string]struct{ dir, fault string }{
		"current": {".", "mig:0"}, "old": {"old", "mig:0"}, "unprivileged": {".", "mig:0,confined"},
	} {
		t.Run(name, func(t *testing.T) {
			if !testrig.InChild(t, release(t, setup.dir), "NVML_STANDIN_GPUS=1", "NVML_STANDIN_FAULT="+setup.fault, "NVML_STANDIN_PIDS=11,12,13") {
				return
			}
			s := probe(t).read(0, devices.Full)
			same(t, "health", s.Health, devices.HealthOK)
			same(t, "mode", s.Labels["mig_mode"], "enabled")
			same(t, "memory", s.MemoryUsedBytes, devices.KnownIf[uint64](35000*units.MiB, name != "unprivileged"))
			same(t, "processes left on the whole GPU", len(s.Processes), 0)
			backendtest.Unknown(t, "load", s.UtilizationPercent)
			backendtest.Is(t, "power", s.PowerWatts, 640)
			if len(s.Parts) != len(instances) {
				t.Fatalf("instances: %+v", s.Parts)
			}
			for i, want := range instances {
				part := s.Parts[i]
				same(t, "ID", part.ID, fmt.Sprint("cuda:0/", i))
				same(t, "key", part.Key, fmt.Sprintf("MIG-a00%dc0de-5a1d-4e57-8000-000000000000", i+1))
				same(t, "parent", part.Parent, s.Key)
				same(t, "name", part.Name, s.Name+" MIG "+want.profile)
				same(t, "instance", part.Properties["mig_instance"], want.ids)
				backendtest.Is(t, "used", part.MemoryUsedBytes, want.usedMiB*units.MiB)
				backendtest.Is(t, "total", part.MemoryTotalBytes, want.totalMiB*units.MiB)
				backendtest.Is(t, "cores", part.Cores, 128*want.multiprocessors)
				backendtest.Unknown(t, "load", part.UtilizationPercent)
				// Its load is unknown, not 0%.
				if !slices.Equal(part.Processes, []devices.Process{{PID: 11 + i, MemoryBytes: part.MemoryUsedBytes}}) {
					t.Errorf("%s has the processes %+v", part.ID, part.Processes)
				}
			}
		})
	}
}

func TestABriefSampleNoticesThatMIGWasSwitchedOn(t *testing.T) {
	if !testrig.InChild(t, "NVML_STANDIN_GPUS=1", "NVML_STANDIN_FAULT=mig:0") {
		return
	}
	m := probe(t)
	m.read(0, devices.Brief)
	m.gpus[0].migMode = false // as before the switch
	same(t, "instances", len(m.read(0, devices.Brief).Parts), 3)
}
