package screen

import (
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/screen/screentest"
)

func TestATrendKeepsADayInBoundedMemory(t *testing.T) {
	const day = 24 * 3600
	trend := newTrend(time.Second, 0)
	for second := range day {
		reading := devices.KnownIf(float64(second), second < 3600 || second >= 7200)
		if second == 100 {
			reading = devices.Known(float64(day + 1))
		}
		trend.add(screentest.Start.Add(time.Duration(second)*time.Second), reading)
	}
	step := trend.Step().Seconds()
	if trend.Len() > trendPoints || float64(trend.Len())*step < day || trend.Peak() != devices.Known(float64(day+1)) {
		t.Fatalf("%d points of %v with the peak %v", trend.Len(), trend.Step(), trend.Peak())
	}
	for i := 1; i < trend.Len(); i++ {
		start := float64(i) * step
		value, known := trend.Ago(trend.Len() - 1 - i)
		if inGap := start >= 3600 && start+step <= 7200; known == inGap || known && (value < start || value > start+step) {
			t.Errorf("the point at %v s is %v, known: %v", start, value, known)
		}
	}
}

func TestARollingTrendKeepsItsStep(t *testing.T) {
	trend := newTrend(time.Second, trendPoints)
	add := func(second int) {
		trend.add(screentest.Start.Add(time.Duration(second)*time.Second), devices.Known(float64(second)))
	}
	for second := range 5000 {
		add(second)
	}
	if value, _ := trend.Ago(200); value != 4799 || trend.Len() > trendPoints || trend.Step() != time.Second {
		t.Errorf("%v in %d points of %v", value, trend.Len(), trend.Step())
	}
	for _, jump := range []int{9_000_000, 10} {
		if add(jump); trend.Len() != 1 {
			t.Errorf("%d points are left after a jump to %d", trend.Len(), jump)
		}
	}
}

func TestAnEarlyEstimateIsNoPeakOfACountedTrueLoad(t *testing.T) {
	h := NewHistory(time.Second, 100)
	for second := range 5 {
		s := screentest.Training(2, second)
		if second == 0 || second == 3 {
			s.Devices[1].Extra = nil
		}
		h.Add(&s)
	}
	if peak := h.OfGroup("launcher").TrueLoad.Peak(); peak != devices.Known(30.0) {
		t.Errorf("the peak is %v", peak)
	}
}
