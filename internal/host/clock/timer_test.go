package clock

import (
	"testing"
	"time"
)

func TestATimerRingsEachTimeItIsSetAndNeverEarly(t *testing.T) {
	timer := NewTimer()
	defer timer.Stop()
	for _, wait := range []time.Duration{20 * time.Millisecond, 0, -time.Second, 5 * time.Millisecond} {
		timer.Reset(time.Hour)
		set := time.Now()
		timer.Reset(wait)
		select {
		case <-timer.C:
		case <-time.After(time.Minute):
			t.Fatalf("set to %v, it never rang", wait)
		}
		if took := time.Since(set); took < wait {
			t.Errorf("set to %v, it rang after %v", wait, took)
		}
	}
}
