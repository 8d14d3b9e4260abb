package hostio

import (
	"sync"
	"time"
)

// A reading that has been under way for this long is taken as hung.
const hungAfter = 3 * time.Second

// Slow holds a reading that may block, and renews it in the background. One that hangs costs one
// thread, and delays nothing else. The zero value is ready.
type Slow[T any] struct {
	mu    sync.Mutex
	value T
	asked time.Time
	done  chan struct{} // nil unless a reading is under way
}

// Renew starts read, unless it is under way or was started less than lifetime ago.
func (s *Slow[T]) Renew(lifetime time.Duration, read func() T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.done != nil || time.Since(s.asked) < lifetime {
		return
	}
	s.asked, s.done = time.Now(), make(chan struct{})
	go func() {
		value := read()
		s.mu.Lock()
		defer s.mu.Unlock()
		close(s.done)
		s.value, s.done = value, nil
	}()
}

// Get returns the latest reading, or the zero value while its renewal hangs. It waits for a
// renewal until that is as old as timeout.
func (s *Slow[T]) Get(timeout time.Duration) (value T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if done, left := s.done, timeout-time.Since(s.asked); done != nil && left > 0 {
		s.mu.Unlock()
		select {
		case <-done:
		case <-time.After(left):
		}
		s.mu.Lock()
	}
	if s.done != nil && time.Since(s.asked) > hungAfter {
		return value
	}
	return s.value
}
