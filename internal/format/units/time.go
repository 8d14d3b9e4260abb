package units

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

const timeExamples = `try 09:00, "tomorrow 9:00", "monday 2pm", "2027-01-05 09:00" or "in 2h"`

// Date prints a time as [ParseStart] reads it.
func Date(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

// ParseStart reads a time to come, in now's time zone. With no date, or with a weekday or no year, it
// is the next such time. A date that reads differently in different countries is refused.
func ParseStart(s string, now time.Time) (time.Time, error) {
	if exact, err := time.Parse(time.RFC3339, strings.ToUpper(strings.TrimSpace(s))); err == nil {
		return exact, nil
	}
	typed := strings.Join(strings.Fields(strings.ToLower(strings.NewReplacer(",", " ", "\ufeff", "").Replace(s))), " ")
	for _, prefix := range []string{"in ", "+"} {
		if rest, relative := strings.CutPrefix(typed, prefix); relative {
			wait, err := ParseDuration(rest)
			return now.Add(wait), err
		}
	}
	typed = regexp.MustCompile(`(\d)t(\d)`).ReplaceAllString(strings.Replace(typed, "noon", "12:00", 1), "$1 $2")
	typed = regexp.MustCompile(` ?([ap])\.?m\.?\b\.?`).ReplaceAllString(typed, "${1}m")
	var clocks []time.Time
	var dateWords []string
	for word := range strings.FieldsSeq(typed) {
		if clock, err := parseAny(word, "15:04", "15:04:05", "3pm", "3:04pm", "3.04pm"); err == nil {
			clocks = append(clocks, clock)
		} else if word != "at" && word != "on" {
			dateWords = append(dateWords, word)
		}
	}
	days, err := daysMeant(strings.Join(dateWords, " "), now)
	switch {
	case err != nil:
		return time.Time{}, fmt.Errorf("%q %w", s, err)
	case len(clocks) != 1:
		return time.Time{}, fmt.Errorf("%q needs one time of day: %s", s, timeExamples)
	}
	var start time.Time
	for _, day := range days {
		start = time.Date(day.Year(), day.Month(), day.Day(), clocks[0].Hour(), clocks[0].Minute(), clocks[0].Second(), 0, now.Location())
		if start.After(now) {
			break
		}
	}
	if clock := clocks[0].Format("15:04"); start.Format("15:04") != clock || start.Add(time.Hour).Format("15:04") == clock || start.Add(-time.Hour).Format("15:04") == clock {
		return time.Time{}, fmt.Errorf("%q is skipped or comes twice, as the clocks change: give it as %s", s, start.Format(time.RFC3339))
	}
	return start, nil
}

// daysMeant returns the days that a typed date can mean, the earliest first.
func daysMeant(typed string, now time.Time) ([]time.Time, error) {
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, time.UTC)
	after := func(days int) time.Time { return today.AddDate(0, 0, days) }
	switch typed {
	case "":
		return []time.Time{today, after(1)}, nil
	case "today":
		return []time.Time{today}, nil
	case "tomorrow":
		return []time.Time{after(1)}, nil
	}
	for days := range 7 {
		if len(typed) >= 3 && strings.HasPrefix(strings.ToLower(after(days).Weekday().String()), typed) {
			return []time.Time{after(days), after(days + 7)}, nil
		}
	}
	if day, err := parseAny(typed, "2006-1-2", "2006/1/2", "2006.1.2", "Jan 2 2006", "January 2 2006", "2 Jan 2006", "2 January 2006"); err == nil {
		return []time.Time{day}, nil
	}
	if day, err := parseAny(typed, "Jan 2", "January 2", "2 Jan", "2 January"); err == nil {
		return []time.Time{day.AddDate(now.Year(), 0, 0), day.AddDate(now.Year()+1, 0, 0)}, nil
	}
	if regexp.MustCompile(`^\d\d?[-/.]\d\d?([-/.]\d*)?$`).MatchString(typed) {
		return nil, errors.New("is ambiguous, as the day or the month may come first: write the date as 2027-01-05, and the time as 09:00")
	}
	return nil, errors.New("is not a time: " + timeExamples)
}

func parseAny(typed string, layouts ...string) (t time.Time, err error) {
	for _, layout := range layouts {
		if t, err = time.Parse(layout, typed); err == nil {
			break
		}
	}
	return t, err
}
