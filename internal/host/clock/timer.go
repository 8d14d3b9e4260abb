package clock

import "time"

// Timer suits a process that does nothing but sleep, and of which there may be thousands.
// Go's runtime polls every 20 µs while one of its own timers is overdue, and Linux lets that be
// a thousandth of the whole sleep. A timer of the kernel's is on time, and the runtime does not watch it.
type Timer struct {
	// C is sent to when the time is up. A ring from before the latest Reset may still arrive.
	C <-chan struct{}
	// Reset sets the time from now. Stop frees the timer for good.
	Reset func(time.Duration)
	Stop  func()
}

// NewTimer returns a timer that is not yet set.
func NewTimer() Timer {
	rings := make(chan struct{}, 1)
	ring := func() {
		select {
		case rings <- struct{}{}:
		default:
		}
	}
	timer, err := kernelTimer(ring)
	if err != nil {
		ordinary := time.AfterFunc(time.Hour, ring)
		ordinary.Stop()
		timer = Timer{Reset: func(d time.Duration) { ordinary.Reset(d) }, Stop: func() { ordinary.Stop() }}
	}
	timer.C = rings
	return timer
}
