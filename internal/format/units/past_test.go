package units

import (
	"testing"
	"time"
)

func TestParsePast(t *testing.T) {
	now := time.Date(2026, 12, 26, 9, 30, 0, 0, time.UTC)
	for typed, want := range map[string]string{
		"7d": "12-19 09:30, 12-19 09:30", " 7 D ago": "12-19 09:30, 12-19 09:30", "Yesterday": "12-25 00:00, 12-26 00:00",
		"2026-11": "11-01 00:00, 12-01 00:00", "2026/12/3": "12-03 00:00, 12-04 00:00", "2026-12-03  9:05": "12-03 09:05, 12-03 09:05",
		"03/12/2026": "", "12-03": "", "30": "", "": "", "-3d": "",
	} {
		got := ""
		start, err := ParsePast(typed, now, false)
		if end, _ := ParsePast(typed, now, true); err == nil {
			got = start.Format("01-02 15:04, ") + end.Format("01-02 15:04")
		}
		if got != want {
			t.Errorf("%q: got %q (%v), want %q", typed, got, err, want)
		}
	}
}
