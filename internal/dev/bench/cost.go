//go:build linux && cgo

package main

import (
	"errors"
	"fmt"
	"time"
)

// cost is what a monitor takes while it is left alone. Memory is the peak of all that is resident,
// and private the most that no other process could share.
type cost struct{ cpu, bytes, memory, private figure }

func (l *lab) newCosts() []cost {
	costs := make([]cost, len(l.programs))
	for i, p := range l.programs {
		if p.path == "" {
			costs[i].mark(missing)
		}
	}
	return costs
}

// mark drops the runs so far, and gives the reason.
func (c *cost) mark(absence string) {
	none := figure{absence: absence}
	*c = cost{none, none, none, none}
}

// column returns one figure of each cost.
func column(costs []cost, of func(cost) figure) []figure {
	figures := make([]figure, len(costs))
	for i, c := range costs {
		figures[i] = of(c)
	}
	return figures
}

// meter follows one session through a window.
type meter struct {
	cpu        time.Duration
	written    int64
	privateKiB float64
	err        error
}

// observe adds one window of each session, all at the same time, to its cost. Sessions may be nil.
func observe(window time.Duration, sessions []*session, costs []cost) error {
	meters := make([]meter, len(sessions))
	each := func(do func(*meter, *session)) {
		for i, s := range sessions {
			if s != nil {
				do(&meters[i], s)
			}
		}
	}
	each((*meter).start)
	for began, passed := time.Now(), time.Second; passed <= window; passed += time.Second {
		time.Sleep(passed - time.Since(began))
		each((*meter).readPrivate)
	}
	for i, s := range sessions {
		if s == nil {
			if costs[i].cpu.absence == "" {
				costs[i].mark(failed)
			}
		} else if err := meters[i].finish(s, window, &costs[i]); err != nil {
			if costs[i].mark(failed); s.excuse(err) != nil {
				return err
			}
		}
	}
	return nil
}

func (m *meter) start(s *session) {
	m.cpu, m.err = cpuTime(s.cmd.Process.Pid)
	m.written = s.written.Load()
}

func (m *meter) readPrivate(s *session) {
	kib, _ := status(s.cmd.Process.Pid, "RssAnon") // finish tells if it has ended
	m.privateKiB = max(m.privateKiB, kib)
}

func (m *meter) finish(s *session, window time.Duration, c *cost) error {
	cpu, cpuErr := cpuTime(s.cmd.Process.Pid)
	peakKiB, peakErr := status(s.cmd.Process.Pid, "VmHWM")
	if err := errors.Join(m.err, cpuErr, peakErr); err != nil {
		return fmt.Errorf("%s: %w", s.name, err)
	}
	written := s.written.Load() - m.written
	if written == 0 {
		return fmt.Errorf("%s has stopped drawing", s.name)
	}
	c.cpu.add(milliseconds(cpu-m.cpu) / window.Seconds())
	c.bytes.add(float64(written) / window.Seconds())
	c.memory.add(peakKiB / 1024)
	c.private.add(m.privateKiB / 1024)
	return nil
}
