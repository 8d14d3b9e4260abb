//go:build linux && cgo

package nvidia

import (
	"sync"
	"time"
)

// An open NVML makes nvidia-smi --gpu-reset fail. So while a GPU needs a reset, NVML is open only for
// a moment in each period. Periods follow the wall clock, so that all devtops let go together.
const (
	resetPeriod = 10 * time.Second
	resetLinger = 300 * time.Millisecond // for the other GPUs' samples, and second ones
)

// session is a back end's use of NVML, which ends only when no call is in flight.
type session struct {
	// forget drops everything that NVML handed out. It runs just before NVML is released.
	forget func()

	mu          sync.Mutex
	driver      *driver // nil while NVML is closed
	inFlight    int
	ending      bool // as soon as inFlight is 0
	linger      *time.Timer
	pausedUntil time.Time
}

// enter opens NVML if need be, and keeps it open until leave.
func (s *session) enter(lib library) (d *driver, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.driver == nil {
		if s.driver, err = acquireDriver(lib); err != nil {
			return nil, err
		}
	}
	s.inFlight++
	return s.driver, nil
}

// join is enter for a caller that has no use for a newly opened NVML.
func (s *session) join() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.driver != nil {
		s.inFlight++
	}
	return s.driver != nil
}

func (s *session) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight--
	_ = s.endIfIdle() // nobody is left to tell
}

// paused reports whether NVML is being kept closed for a reset.
func (s *session) paused() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	left := time.Until(s.pausedUntil)
	return s.driver == nil && left > 0 && left <= resetPeriod // the clock may be set back
}

// pauseSoon closes NVML until the next period.
func (s *session) pauseSoon() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.linger == nil {
		s.linger = time.AfterFunc(resetLinger, func() { _ = s.end() })
	}
}

// end closes NVML now, or when the last call returns.
func (s *session) end() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ending = s.driver != nil
	return s.endIfIdle()
}

func (s *session) endIfIdle() error {
	if !s.ending || s.inFlight > 0 {
		return nil
	}
	if s.linger != nil {
		s.linger.Stop()
		s.pausedUntil = time.Now().Truncate(resetPeriod).Add(resetPeriod)
	}
	s.forget()
	d := s.driver
	s.driver = nil
	s.ending = false
	s.linger = nil
	return d.release()
}
