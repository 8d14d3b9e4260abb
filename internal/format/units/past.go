package units

import (
	"fmt"
	"strings"
	"time"
)

// ParsePast reads a time that has passed: 30d (ago), now, today, yesterday, 2026-12, 2026-12-01 or
// 2026-12-01 09:00. With wholeOf, a day or a month stands for its end instead of its start.
func ParsePast(s string, now time.Time, wholeOf bool) (time.Time, error) {
	typed := strings.ToUpper(strings.Join(strings.Fields(s), " "))
	switch typed {
	case "NOW":
		return now, nil
	case "TODAY":
		typed = now.Format(time.DateOnly)
	case "YESTERDAY":
		typed = now.AddDate(0, 0, -1).Format(time.DateOnly)
	}
	if ago, err := ParseDuration(strings.TrimSuffix(typed, "AGO")); err == nil {
		return now.Add(-ago), nil
	}
	for _, form := range []struct {
		layout       string
		months, days int
	}{{time.RFC3339, 0, 0}, {"2006-1-2 15:04", 0, 0}, {"2006-1-2 15:04:05", 0, 0}, {"2006-1-2T15:04", 0, 0}, {"2006-1-2T15:04:05", 0, 0}, {"2006-1-2", 0, 1}, {"2006-1", 1, 0}} {
		if t, err := time.ParseInLocation(form.layout, strings.ReplaceAll(typed, "/", "-"), now.Location()); err == nil && wholeOf {
			return t.AddDate(0, form.months, form.days), nil
		} else if err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time: try 30d, yesterday, or a date with the year first, such as %s", s, now.Format(time.DateOnly))
}

// Since names a past time as people do: 14:05, Friday 14:05 within the week, and else Dec 3.
func Since(t, now time.Time) string {
	switch t = t.Local(); {
	case t.Format(time.DateOnly) == now.Local().Format(time.DateOnly):
		return t.Format("15:04")
	case now.Sub(t) < 6*day:
		return t.Format("Monday 15:04")
	}
	return t.Format("Jan 2")
}
