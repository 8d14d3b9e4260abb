package fill

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestCounter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c Counter
		for _, step := range []struct {
			what            string
			pause           time.Duration
			value           uint64
			read, wantKnown bool
			want            float64
		}{
			{"the first value", 0, 100, true, false, 0},
			{"the second", 2 * time.Second, 300, true, true, 100},
			{"one too soon after", time.Millisecond, 900, true, true, 100},
			{"a reset", time.Second, 5, true, false, 0},
			{"the next", time.Second, 25, true, true, 20},
			{"a failed read", time.Second, 0, false, false, 0},
			{"the next", time.Second, 45, true, false, 0},
		} {
			time.Sleep(step.pause)
			if got, known := c.Update(step.value, step.read); got != step.want || known != step.wantKnown {
				t.Errorf("%s gives %v, %v; want %v, %v", step.what, got, known, step.want, step.wantKnown)
			}
		}
	})
}
