package demo

import (
	"math"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
)

// firstPID is above the largest that Linux gives out, so that no job names a real process.
const firstPID = 1<<22 + 1000

// job is a made-up process. The loads of one GPU's jobs add up to 100 at most.
type job struct {
	gpu, pid      int
	user, command string
	memoryMiB     float64
	// age is how long it had been running at the start of the current hour.
	age  time.Duration
	load func(seconds float64) float64
}

var jobs = []job{
	{0, firstPID + 11, "usera", "python finetune.py --model 8b --lr 2e-5", 71680, 2*time.Hour + 13*time.Minute, training},
	{4, firstPID + 340, "userb", "python -m server --model 70b-int4 --port 8000", 52400, 31 * time.Hour, serving},
	{5, firstPID + 802, "usera", "python eval.py --split test", 17900, 17 * time.Minute, evaluating},
	{5, firstPID + 517, "userb", "python -m ipykernel_launcher -f kernel-7.json", 9300, 9 * time.Hour, notebook},
}

// training runs flat out, and pauses for a checkpoint.
func training(t float64) float64 {
	if math.Mod(t, 23) < 2.5 {
		return 14 + 9*wave(t, 1.7)
	}
	return 93 + 4*wave(t, 3.1) + 3*wave(t, 1.3)
}

// serving follows its requests.
func serving(t float64) float64 { return 52 + 26*wave(t, 19) + 13*wave(t, 5.3) + 6*wave(t, 1.9) }

// evaluating alternates between loading a shard and scoring it.
func evaluating(t float64) float64 {
	if math.Mod(t, 11) < 4 {
		return 9 + 5*wave(t, 2.3)
	}
	return 61 + 8*wave(t, 2.9)
}

// notebook holds its memory and seldom runs a cell.
func notebook(t float64) float64 {
	if math.Mod(t, 37) < 3 {
		return 28
	}
	return 0
}

func wave(t, period float64) float64 { return math.Sin(2 * math.Pi * t / period) }

func seconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

// process leaves Birth zero, so that it can never be signalled.
func (j job) process(now time.Time) devices.Process {
	t := seconds(now)
	load := math.Floor(j.load(t))
	memoryMiB := uint64(j.memoryMiB * (1 + 0.02*wave(t, 41)))
	return devices.Process{
		PID: j.pid, User: devices.Known(j.user), Command: devices.Known(j.command),
		MemoryBytes: devices.Known(memoryMiB * units.MiB), UtilizationPercent: devices.Known(load),
		CPUPercent: devices.Known(math.Round(1.3 * load)), HostMemoryBytes: devices.Known(uint64(j.memoryMiB/6) * units.MiB),
		Started: now.Truncate(time.Hour).Add(-j.age),
	}
}

// recentLoad is the mean over the last seconds, which is what a heat sink follows.
func (j job) recentLoad(now time.Time) float64 {
	const window = 8
	sum := 0.0
	for ago := range window {
		sum += j.load(seconds(now) - float64(ago))
	}
	return sum / window
}
