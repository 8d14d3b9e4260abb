package supervisor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/job/tree"
)

const (
	// leftoverIdleTime is how long what a job has left on its devices may do nothing while someone waits.
	leftoverIdleTime = 10 * time.Minute
	// startUpTime is how long a busy leftover may take to reach the devices, as after `nohup python train.py &`.
	startUpTime = 2 * time.Minute
	// An idle Python still wakes now and then, so less than this in a second is no work.
	idleCPU, idleBytes = 20 * time.Millisecond, 4 << 10
)

// activity is what a job's leftover processes were seen to do since the last reading.
type activity struct {
	onDevice bool
	// working is true for any use of the GPU, the CPU or I/O, and when the GPU's load is unknown.
	working, usedCPU bool
	// wanted says that someone waits for one of the devices.
	wanted bool
}

// fate is what becomes of a job whose first process has exited with 0.
type fate int

const (
	stillRunning fate = iota
	over              // what is left, such as an ssh-agent, is none of devtop's business
	stuck
)

// leftovers follows the processes that a job has left behind.
type leftovers struct {
	since, lastWork time.Time
	wasOnDevice     bool
}

func (l *leftovers) judge(now time.Time, a activity) fate {
	if l.wasOnDevice = l.wasOnDevice || a.onDevice; a.working {
		l.lastWork = now
	}
	switch {
	case !a.onDevice && (l.wasOnDevice || !a.usedCPU || now.Sub(l.since) > startUpTime):
		return over
	case a.wanted && now.Sub(l.lastWork) >= leftoverIdleTime:
		return stuck
	}
	return stillRunning
}

// awaitLeftovers returns when nothing of the job uses its devices any more.
func (s *supervision) awaitLeftovers(keys []string) {
	l := leftovers{since: time.Now(), lastWork: time.Now()}
	before := workOf(s.job)
	for said := false; len(before.pids) > 0; said = true {
		time.Sleep(max(shortestPause, min(time.Since(l.since), longestPause)))
		now := workOf(s.job)
		if len(now.pids) == 0 {
			return
		}
		seconds := now.time.Sub(before.time).Seconds()
		_, a := onDevices(s.readings.read(context.Background()), keys, now.pids)
		a.usedCPU = now.cpu < before.cpu || (now.cpu-before.cpu).Seconds() > idleCPU.Seconds()*seconds
		a.working = a.working || a.usedCPU || now.bytes < before.bytes || float64(now.bytes-before.bytes) > idleBytes*seconds
		before = now
		switch l.judge(time.Now(), a) {
		case over:
			return
		case stuck:
			s.say("the processes that this job left behind have done nothing for " + units.Typed(leftoverIdleTime) + " while someone waited, and are being ended")
			_ = s.job.Sweep() // what outlasts KILL still shows as use of the device
			return
		}
		if !said {
			s.say("the command has ended, but processes that it started go on, so the job keeps its devices")
		}
	}
}

// onDevices returns those of the processes that are on the devices with these keys, and what those devices do.
func onDevices(s *devices.Snapshot, keys []string, pids []int) (found []int, a activity) {
	for _, d := range cmp.Or(s, &devices.Snapshot{}).Devices {
		for _, p := range d.Processes {
			if slices.Contains(keys, d.Key) && slices.Contains(pids, p.PID) {
				found, a.onDevice = append(found, p.PID), true
				a.working = a.working || d.UtilizationPercent.Or(100) > 0
				a.wanted = a.wanted || d.Waiting > 0
			}
		}
	}
	return found, a
}

// work is what some processes have done in all, up to a time.
type work struct {
	time  time.Time
	pids  []int
	cpu   time.Duration
	bytes uint64
}

func workOf(job tree.Tree) work {
	w := work{time: time.Now(), pids: job.PIDs()}
	for _, pid := range w.pids {
		cpu, bytes := procinfo.Work(pid)
		w.cpu, w.bytes = w.cpu+cpu, w.bytes+bytes
	}
	return w
}
