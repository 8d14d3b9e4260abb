package screen

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/screen/screentest"
)

func TestLayoutTilesTheBodyAtEverySize(t *testing.T) {
	for gpus := range 65 {
		s := New([]*Host{{Snapshot: screentest.Idle(gpus, 0)}}, nil, nil)
		for s.Width = 1; s.Width < 400; s.Width += 7 {
			for s.Height = 1; s.Height < 130; s.Height++ {
				if fault := faultOf(s.Layout(), gpus+1); fault != "" {
					t.Fatalf("%d GPUs at %dx%d: %s", gpus, s.Width, s.Height, fault)
				}
			}
		}
	}
}

func faultOf(l Layout, count int) string {
	if len(l.Panes) != count && (len(l.Panes) > 0 || l.DeviceRows.Empty()) {
		return "the devices have no place"
	}
	boxes := slices.DeleteFunc(append(l.Panes, l.Table, l.Focus, l.Processes), canvas.Rect.Empty)
	area := 0
	for i, a := range boxes {
		if len(l.Panes) == 0 && i < len(boxes)-1 {
			a.H-- // the border that it shares with the next
		}
		area += a.W * a.H
		if !l.Body.Contains(a.X, a.Y) || !l.Body.Contains(a.X+a.W-1, a.Y+a.H-1) || len(l.Panes) > 0 && a.H < minPaneHeight {
			return fmt.Sprint(a, " is outside the body or too low")
		}
		for _, b := range boxes[i+1:] {
			if a.X < b.X+b.W && b.X < a.X+a.W && a.Y < b.Y+b.H && b.Y < a.Y+a.H {
				return fmt.Sprint(a, " overlaps ", b)
			}
		}
	}
	if area != l.Body.W*l.Body.H {
		return "part of the body is unused"
	}
	return ""
}

func TestHistoryKeepsTimeTrue(t *testing.T) {
	for name, tc := range map[string]struct {
		millis []int
		want   string
	}{
		"steady":           {[]int{0, 1000, 2000}, "0 1 2"},
		"early and late":   {[]int{0, 1300, 1700, 3100}, "0 1 2 3"},
		"twice in a step":  {[]int{0, 1000, 1200}, "0 2"},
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
		for series, ago := h.Of("GPU-0"), len(h.Of("GPU-0"))-1; ago >= 0; ago-- {
			if value, known := series.Ago(ago, MetricLoad); known {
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
	if n := len(h.Of("cpu")); n < 100 || n > 126 || len(h.series) != 2 {
		t.Errorf("%d steps of %d devices are kept", n, len(h.series))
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

func TestCheckKeys(t *testing.T) {
	for want, rebound := range map[string]map[string][]string{
		"":                  {"default": {"x"}, "exclude": {"d", "f5", "alt+x"}, "theme": {}},
		"harms a process":   {"kill": {"z"}},
		"bound to both":     {"lock": {"d"}},
		"cannot be rebound": {"lock": {"ctrl+c"}},
		`mean "enter"`:      {"details": {"entre"}},
		`mean "quit"`:       {"quitt": {"Q"}},
	} {
		if err := CheckKeys(rebound); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%v gives %v, want %q", rebound, err, want)
		}
	}
}

func BenchmarkListing5000Processes(b *testing.B) {
	snapshot := screentest.Idle(0, 0)
	for pid := range 5000 {
		snapshot.Devices[0].Processes = append(snapshot.Devices[0].Processes, devices.Process{
			PID: pid, CPUPercent: devices.Known(float64(pid % 50 / 49)), HostMemoryBytes: devices.Known(uint64(pid * 7919 % 1000)),
		})
	}
	s := New([]*Host{{Snapshot: snapshot}}, nil, nil)
	for b.Loop() {
		s.ListProcesses()
	}
}
