package units

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestStartsAsPeopleTypeThem(t *testing.T) {
	berlin, _ := time.LoadLocation("Europe/Berlin")
	saturday := time.Date(2026, 12, 26, 10, 30, 0, 0, berlin)
	for want, forms := range map[string][]string{
		"2026-12-26 12:00": {"noon", "12:00", "today 12pm", "in 90m", "+1h30m", "Sat 12:00", "2026-12-26T11:00:00Z"},
		"2026-12-27 09:00": {"09:00", "9:00", "9am", " 9 AM ", "9 a.m.", "tomorrow 9:00", "Tomorrow at 9am", "9:00 tomorrow", "sunday 9:00", "Dec 27 09:00"},
		"2027-01-02 09:00": {"saturday 9:00", "2 jan 9:00"},
		"2027-01-05 21:30": {"2027-01-05 21:30", "2027-1-5t21:30", "2027/01/05  9:30 pm", "January 5, 2027 21:30:00", "5 Jan 21:30\r\n"},
	} {
		for _, typed := range forms {
			if got, err := ParseStart(typed, saturday); err != nil || got.In(berlin).Format("2006-01-02 15:04") != want {
				t.Errorf("%q: got %v, %v, want %s", typed, got, err, want)
			}
		}
	}
	for want, forms := range map[string][]string{
		"is ambiguous":          {"01/05 09:00", "5.1.2027 9:00", "1/5/27 9am", "01-05-2027 09:00", "5.1. 9:00"},
		"needs one time of day": {"", "tomorrow", "2027-01-05", "9:00 10:00"},
		"is not a time":         {"9", "25:00", "soon", "2027-02-30 9:00", "next friday 9:00"},
		"the clocks change":     {"2027-03-28 02:30", "2027-10-31 02:30"},
	} {
		for _, typed := range forms {
			if got, err := ParseStart(typed, saturday); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, %v, want %q", typed, got, err, want)
			}
		}
	}
}
