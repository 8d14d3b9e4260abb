package usage_test

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/usage"
)

const (
	mib = 1 << 20
	gib = 1 << 30
)

var epoch = time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)

// gpu is one device at one moment, with the rank on it. Its power cap is 100 W.
type gpu struct {
	load, sm, tensor, dram, watts float64
	memory                        float64 // beyond 10 GiB
	extra                         map[string]float64
	throttle                      string
	health                        devices.Health

	launcher   int // ranks with the same one are a job
	started    time.Duration
	cpu, quota float64
	rank       devices.Rank
}

var (
	healthy  = gpu{load: 100, sm: 90, tensor: 55, dram: 35, watts: 97, cpu: 100}
	asleep   = gpu{watts: 17}
	gappy    = gpu{load: 35, sm: 30, tensor: 18, dram: 12, watts: 42, cpu: 20}
	tiny     = gpu{load: 96, sm: 12, tensor: 1, dram: 4, watts: 26, cpu: 100}
	spinning = gpu{load: 100, sm: 9, watts: 21, cpu: 100}
)

func (g gpu) with(change func(*gpu)) gpu {
	change(&g)
	return g
}

// scene gives the devices so many seconds into a window.
type scene func(second float64) []gpu

func steady(gpus ...gpu) scene { return func(float64) []gpu { return gpus } }

func single(at func(second float64) gpu) scene {
	return func(second float64) []gpu { return []gpu{at(second)} }
}

// during is inside from one second to another, and outside for the rest.
func during(from, to float64, inside, outside gpu) scene {
	return single(func(second float64) gpu {
		if second > from && second <= to {
			return inside
		}
		return outside
	})
}

func alternating(period float64, first, second gpu) scene {
	return single(func(at float64) gpu {
		if math.Mod(at, period) < period/2 {
			return first
		}
		return second
	})
}

func growing(bytes func(second float64) float64) scene {
	return single(func(second float64) gpu { return healthy.with(func(g *gpu) { g.memory = bytes(second) }) })
}

func job(gpus ...gpu) []gpu {
	for i := range gpus {
		gpus[i].launcher = 7
	}
	return gpus
}

func (s scene) at(second float64) devices.Snapshot {
	snapshot := devices.Snapshot{Version: 1, Time: epoch.Add(time.Duration(second * float64(time.Second))), Jobs: []devices.Job{}}
	snapshot.Devices = []devices.Status{{Sample: devices.Sample{
		Info: devices.Info{ID: "cpu", Key: "cpu", Cores: devices.Known(64)}, UtilizationPercent: devices.Known(10.0), MemoryFreeBytes: devices.Known[uint64](100 * gib),
	}}}
	jobs := map[int]int{}
	for i, g := range s(second) {
		id, pid, used := fmt.Sprint("cuda:", i), 100+i, devices.Known(uint64(10*gib+g.memory))
		d := devices.Sample{
			Info:   devices.Info{ID: id, Key: fmt.Sprint("GPU-", i), Name: "H100", CPUAffinity: "0-31", Properties: map[string]string{"pcie_max_generation": "4", "pcie_max_width": "16"}},
			Health: g.health, UtilizationPercent: devices.Known(g.load), PowerWatts: devices.Known(g.watts), PowerLimitWatts: devices.Known(100.0),
			MemoryUsedBytes: used, MemoryTotalBytes: devices.Known[uint64](80 * gib), Labels: map[string]string{"throttle_reasons": g.throttle},
			Extra: map[string]float64{
				"sm_active_percent": g.sm, "tensor_active_percent": g.tensor, "dram_active_percent": g.dram,
				"memory_activity_percent": g.dram / 0.77, "pcie_generation": 4, "pcie_width": 16,
			},
			Processes: []devices.Process{{PID: pid, User: devices.Known("alice"), MemoryBytes: used, CPUPercent: devices.Known(g.cpu), Started: epoch.Add(-time.Hour + g.started)}},
		}
		for name, value := range g.extra {
			d.Extra[name] = value
		}
		snapshot.Devices = append(snapshot.Devices, devices.Status{Sample: d})

		g.rank.PID, g.rank.Devices, g.rank.Tree.CPUPercent = pid, []string{id}, devices.Known(g.cpu+g.rank.Tree.CPUPercent.Or(0))
		if _, known := jobs[g.launcher]; !known || g.launcher == 0 {
			jobs[g.launcher] = len(snapshot.Jobs)
			snapshot.Jobs = append(snapshot.Jobs, devices.Job{ID: fmt.Sprint("pid:", pid), Tree: g.rank.Tree, CPUQuota: devices.KnownIf(g.quota, g.quota > 0)})
		}
		j := &snapshot.Jobs[jobs[g.launcher]]
		j.Ranks, j.Devices = append(j.Ranks, g.rank), append(j.Devices, id)
	}
	return snapshot
}

func (s scene) record(seconds, interval float64, changes ...func(*devices.Snapshot)) (snapshots []devices.Snapshot) {
	for i := 0.0; i*interval <= seconds+1e-9; i++ {
		snapshot := s.at(i * interval)
		for _, change := range changes {
			change(&snapshot)
		}
		snapshots = append(snapshots, snapshot)
	}
	return snapshots
}

func eachDevice(change func(*devices.Sample)) func(*devices.Snapshot) {
	return func(s *devices.Snapshot) {
		for i := range s.Devices {
			change(&s.Devices[i].Sample)
		}
	}
}

func without(names ...string) func(*devices.Snapshot) {
	return eachDevice(func(d *devices.Sample) {
		for _, name := range names {
			delete(d.Extra, name)
		}
	})
}

var withoutCounters = without("sm_active_percent", "tensor_active_percent", "dram_active_percent")

// words gives a diagnosis as "starved+cpu".
func words(d usage.Diagnosis) string {
	all := string(d.Verdict)
	for _, f := range d.Findings {
		all += "+" + string(f.Kind)
	}
	return all
}

func outcome(snapshots []devices.Snapshot) string {
	var all []string
	for _, d := range windowOf(snapshots).Devices() {
		all = append(all, words(d.Diagnosis))
	}
	return strings.Join(all, " ")
}
