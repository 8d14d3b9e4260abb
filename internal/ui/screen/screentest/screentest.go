// Package screentest makes up snapshots for the monitor's tests.
package screentest

import (
	"fmt"
	"math"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
)

// Start is the time of the first snapshot.
var Start = time.Date(2026, 1, 2, 11, 0, 0, 0, time.UTC)

// Viewer is the user whose snapshots these are.
const Viewer = "userv"

// Idle returns a machine with a CPU and so many free GPUs, some seconds after Start.
func Idle(gpus, seconds int) devices.Snapshot {
	s := devices.Snapshot{Version: devices.SnapshotVersion, Host: "node1", User: Viewer, Time: Start.Add(time.Duration(seconds) * time.Second)}
	cpu := devices.Status{State: devices.StateHost, Sample: devices.Sample{
		Info: devices.Info{ID: "cpu", Key: "cpu", Name: "AMD EPYC 9354 32-Core Processor"}, Health: devices.HealthOK,
		UtilizationPercent: wave(38, seconds), MemoryUsedBytes: gib(212), MemoryTotalBytes: gib(512), ClockMHz: devices.Known(3250.0),
		Extra: map[string]float64{"load_1m": 12.5, "load_5m": 11, "load_15m": 9.25},
	}}
	for core := range 64 {
		cpu.CorePercent = append(cpu.CorePercent, devices.Known(float64(core*37%101)))
	}
	s.Devices = append(s.Devices, cpu)
	for i := range gpus {
		s.Devices = append(s.Devices, devices.Status{State: devices.StateFree, Free: true, Locks: []devices.Claim{}, Sample: devices.Sample{
			Info:   devices.Info{ID: fmt.Sprint("cuda:", i), Key: fmt.Sprint("GPU-", i), Name: "NVIDIA H100 80GB HBM3", Backend: "nvidia"},
			Health: devices.HealthOK, UtilizationPercent: devices.Known(0.0), MemoryUsedBytes: gib(0), MemoryTotalBytes: gib(80),
			TemperatureCelsius: devices.Known(31.0), PowerWatts: devices.Known(70.0), PowerLimitWatts: devices.Known(700.0),
			Processes: []devices.Process{},
		}})
	}
	return s
}

// Shared is Idle with people at work. Each eight GPUs show a held, a contested, an adoptable,
// a default, an idle, an intruded, a free and an excluded one, in that order.
func Shared(gpus, seconds int) devices.Snapshot {
	s := Idle(gpus, seconds)
	for i := range gpus {
		d, pid := &s.Devices[i+1], 4000+i
		switch i % 8 {
		case 0, 1:
			Run(d, pid, "usera", fmt.Sprint("python train.py --rank=", i), 70, wave(90, seconds+7*i))
			Lock(d, "usera", devices.ClaimHold, "")
			d.Processes[0].Hold = d.Locks[0].ID
			if i%8 == 1 {
				d.Waiting = 1
				s.Waiters = append(s.Waiters, devices.Waiter{Count: 1, Claim: devices.Claim{User: "userd", Devices: []string{d.ID}, Since: Start.Add(-12 * time.Minute)}})
			}
		case 2:
			Run(d, pid, Viewer, "python eval.py", 38, wave(60, seconds))
		case 3:
			d.Default = i == 3
		case 4:
			Run(d, pid, "userb", "ipykernel", 64, devices.Known(0.0))
			Lock(d, "userb", devices.ClaimLease, "notebook")
			d.Mismatch, d.IdleSince = devices.MismatchIdle, Start.Add(-40*time.Minute)
		case 5:
			Run(d, pid, "userc", "./render --scene=harbour", 12, wave(40, seconds))
			Lock(d, "usera", devices.ClaimLease, "")
			d.Mismatch, d.Intruders = devices.MismatchIntruder, []string{"userc"}
		case 7:
			d.State, d.Free, d.Excluded, d.ExclusionNote = devices.StateExcluded, false, true, "bad fan"
		}
	}
	return s
}

// Run adds a process to a device, which is then in use with no lock.
func Run(d *devices.Status, pid int, user, command string, memoryGiB uint64, load devices.Reading[float64]) {
	d.State, d.Free, d.Mismatch = devices.StateInUse, false, devices.MismatchUnlocked
	d.UtilizationPercent, d.MemoryUsedBytes = load, gib(memoryGiB)
	d.TemperatureCelsius, d.PowerWatts = devices.Known(31+load.Or(0)/2), devices.Known(70+6*load.Or(0))
	d.Processes = append(d.Processes, devices.Process{
		PID: pid, Birth: uint64(pid), ParentPID: 3999, User: devices.Known(user), Command: devices.Known(command),
		MemoryBytes: gib(memoryGiB), UtilizationPercent: load, CPUPercent: load, HostMemoryBytes: gib(3), Started: Start.Add(-2 * time.Hour),
	})
}

// Lock gives a device to a user.
func Lock(d *devices.Status, user string, kind devices.ClaimKind, note string) {
	d.State, d.Free, d.Mismatch = devices.StateLocked, false, ""
	d.Locks = append(d.Locks, devices.Claim{
		ID: d.Key + user, Kind: kind, User: user, Note: note, Devices: []string{d.ID}, Since: Start.Add(-2 * time.Hour),
		Expires: devices.KnownIf(Start.Add(2*time.Hour), kind == devices.ClaimLease),
	})
}

func gib(n uint64) devices.Reading[uint64] { return devices.Known(n * units.GiB) }

func wave(mean float64, seconds int) devices.Reading[float64] {
	return devices.Known(math.Round(mean + 10*math.Sin(float64(seconds)/5)))
}
