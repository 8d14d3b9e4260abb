package screen

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/screen/screentest"
)

func TestHistoryKeepsTimeTrue(t *testing.T) {
	for name, tc := range map[string]struct {
		millis []int
		want   string
	}{
		"steady":           {[]int{0, 1000, 2000}, "0 1 2"},
		"early and late":   {[]int{0, 1300, 1700, 3100}, "0 1 2 3"},
		"twice in a step":  {[]int{0, 1000, 1200}, "0 1.5"},
		"an outage":        {[]int{0, 4000}, "0 - - - 1"},
		"a clock set back": {[]int{0, 1000, 2000, 1000}, "0 3"},
		"a long sleep":     {[]int{0, 1000, 9_000_000}, "2"},
	} {
		h := NewHistory(time.Second, 100)
		for i, millis := range tc.millis {
			s := screentest.Idle(1, 0)
			s.Time, s.Devices[1].UtilizationPercent = s.Time.Add(time.Duration(millis)*time.Millisecond), devices.Known(float64(i))
			h.Add(&s)
		}
		var got []string
		for series, ago := h.Of("GPU-0", MetricLoad), h.Of("GPU-0", MetricLoad).Len()-1; ago >= 0; ago-- {
			if value, known := series.Ago(ago); known {
				got = append(got, fmt.Sprint(value))
			} else {
				got = append(got, "-")
			}
		}
		if strings.Join(got, " ") != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestHistoryIsBounded(t *testing.T) {
	h := NewHistory(time.Second, 100)
	for second := range 1000 {
		s := screentest.Idle(1, second)
		s.Devices[1].Key = fmt.Sprint("passing-", second)
		h.Add(&s)
	}
	if n := h.Of("cpu", MetricLoad).Len(); n != 100 || len(h.devices) != 2 {
		t.Errorf("%d steps of %d devices are kept", n, len(h.devices))
	}
}

func TestTreeListsEveryProcessOnce(t *testing.T) {
	var rows []Row
	for _, pair := range [][2]int{{11, 10}, {10, 1}, {12, 10}, {13, 11}, {21, 20}, {22, 20}, {30, 31}, {31, 30}, {40, 40}} {
		rows = append(rows, Row{Process: &devices.Process{PID: pair[0], ParentPID: pair[1]}})
	}
	var got []string
	for _, row := range asTree(rows) {
		got = append(got, fmt.Sprint(row.Branch, row.PID))
	}
	if want := []string{"10", "├─ 11", "│  └─ 13", "└─ 12", "20", "├─ 21", "└─ 22", "30", "└─ 31", "40"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func BenchmarkListing5000Processes(b *testing.B) {
	snapshot := screentest.Idle(0, 0)
	for pid := range 5000 {
		snapshot.Devices[0].Processes = append(snapshot.Devices[0].Processes, devices.Process{
			PID: pid, CPUPercent: devices.Known(float64(pid % 50 / 49)), HostMemoryBytes: devices.Known(uint64(pid * 7919 % 1000)),
		})
	}
	s, list := &State{Hosts: []*Host{{Snapshot: snapshot}}}, NewProcessList(nil)
	for b.Loop() {
		list.Rebuild(s)
	}
}
