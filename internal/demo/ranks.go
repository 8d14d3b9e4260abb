package demo

import (
	"math"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
)

// firstPID is above the largest that Linux gives out, so that no job names a real process.
const firstPID = 1<<22 + 1000

// rank is a made-up process. No GPU has more than one.
type rank struct {
	gpu, pid, parent int
	user, command    string
	// age is how long it had been running at the start of the current hour.
	age time.Duration
	// since, if set, is its start instead.
	since     time.Time
	memoryMiB float64
	// leakMiB is how much more it takes before it runs out of memory and is started again.
	leakMiB float64
	load    func(seconds float64) float64
	// filled is the share of the chip that its kernels use.
	filled float64
	// workers is how many data loaders it has, and workerCPU how hard each of them works.
	workers   int
	workerCPU float64
}

const (
	finetune = "python finetune.py --model 8b --lr 2e-5"
	pretrain = "torchrun --nproc-per-node 2 pretrain.py"
	launcher = firstPID + 300
	// leakPeriod is how long the leaking job lasts.
	leakPeriod = 10 * time.Minute
)

var ranks = []rank{
	{gpu: 0, pid: firstPID + 1000, user: "usera", command: finetune, memoryMiB: 16000, leakMiB: 62000, load: training, filled: 0.92, workers: 4, workerCPU: 35},
	// The second rank's loaders cannot keep up, so the first spends its time waiting for it.
	{gpu: 4, pid: launcher + 10, parent: launcher, user: "userb", command: "python pretrain.py", age: 31 * time.Hour, memoryMiB: 52400, load: spinning, filled: 0.36, workers: 2, workerCPU: 44},
	{gpu: 5, pid: launcher + 20, parent: launcher, user: "userb", command: "python pretrain.py", age: 31 * time.Hour, memoryMiB: 52400, load: starving, filled: 0.85, workers: 2, workerCPU: 98},
	{gpu: 7, pid: firstPID + 517, user: "userc", command: "python -m ipykernel_launcher -f kernel-7.json", age: 9 * time.Hour, memoryMiB: 38200, load: asleep},
}

// ranksOn returns what runs on a GPU now.
func (b backend) ranksOn(gpu int) []rank {
	all := slices.Clone(ranks)
	if slices.Contains(sweepGPUs[:], gpu) && b.sweeps != nil && b.sweeps() {
		all = sweepRanks(b.now())
	}
	return slices.DeleteFunc(all, func(r rank) bool { return r.gpu != gpu })
}

// training runs flat out, and pauses for a checkpoint.
func training(t float64) float64 {
	if math.Mod(t, 31) < 2 {
		return 14 + 9*wave(t, 1.7)
	}
	return 93 + 4*wave(t, 3.1) + 3*wave(t, 1.3)
}

// spinning reads as busy while it waits in a collective.
func spinning(t float64) float64 { return 99 + wave(t, 4.3) }

// starving alternates between waiting for a batch and working on it.
func starving(t float64) float64 {
	if math.Mod(t, 7) < 4 {
		return 12 + 10*wave(t, 2.3)
	}
	return 68 + 15*wave(t, 2.9)
}

func asleep(float64) float64 { return 0 }

func wave(t, period float64) float64 { return math.Sin(2 * math.Pi * t / period) }

func seconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

// started gives a leaking job a head start, or it would seem to be warming up.
func (r rank) started(now time.Time) time.Time {
	if !r.since.IsZero() {
		return r.since
	} else if r.leakMiB > 0 {
		return now.Truncate(leakPeriod).Add(-3 * time.Minute)
	}
	return now.Truncate(time.Hour).Add(-r.age)
}

// process leaves Birth zero, so that it can never be signalled.
func (r rank) process(now time.Time) devices.Process {
	load, pid, memoryMiB := math.Floor(r.load(seconds(now))), r.pid, r.memoryMiB
	if r.leakMiB > 0 {
		pid += 10 * int(now.Unix()/int64(leakPeriod.Seconds())%100)
		memoryMiB += r.leakMiB * now.Sub(now.Truncate(leakPeriod)).Seconds() / leakPeriod.Seconds()
	}
	return devices.Process{
		PID: pid, ParentPID: r.parent, User: devices.Known(r.user), Command: devices.Known(r.command),
		MemoryBytes: devices.Known(uint64(memoryMiB) * units.MiB), UtilizationPercent: devices.Known(load),
		CPUPercent: devices.Known(load), HostMemoryBytes: devices.Known(uint64(r.memoryMiB/6) * units.MiB),
		Started: r.started(now),
	}
}

// recentLoad is the mean over the last seconds, which is what a heat sink follows.
func (r rank) recentLoad(now time.Time) float64 {
	const window = 8
	sum := 0.0
	for ago := range window {
		sum += r.load(seconds(now) - float64(ago))
	}
	return sum / window
}
