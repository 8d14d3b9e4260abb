package replay

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"
)

var speeds = []int{1, 2, 5, 10, 30, 60, 300, 1200, 3600}

// Skip moves by one snapshot at least, so that it gets across a gap.
func (p *Player) Skip(by time.Duration) tea.Cmd {
	frame := p.recording.Search(p.recording.Time(p.Frame).Add(by))
	if by > 0 {
		frame = max(frame, p.Frame+1)
	}
	return p.Seek(frame)
}

// TogglePause pauses, or plays on.
func (p *Player) TogglePause() tea.Cmd {
	p.Paused = !p.Paused
	return p.Seek(p.Frame)
}

// Step pauses and moves by some snapshots.
func (p *Player) Step(by int) tea.Cmd {
	p.Paused = true
	return p.Seek(p.Frame + by)
}

// ShiftSpeed goes to a faster or slower speed.
func (p *Player) ShiftSpeed(step int) tea.Cmd {
	p.Speed = speeds[min(max(slices.Index(speeds, p.Speed)+step, 0), len(speeds)-1)]
	return p.Seek(p.Frame)
}

// PlaceExamples shows what GoTo reads.
const PlaceExamples = "such as 03:15, 2026-01-02 03:15 or 50%"

// GoTo moves to a typed time or percentage.
func (p *Player) GoTo(typed string) (tea.Cmd, error) {
	p.measure()
	if number, isShare := strings.CutSuffix(typed, "%"); isShare {
		percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if inRange := percent >= 0 && percent <= 100; err != nil || !inRange {
			return nil, errors.New("give 0% to 100%")
		}
		return p.Seek(int(percent / 100 * float64(p.Count-1))), nil
	}
	at, ok := parseMoment(typed, p.Start.Local())
	switch {
	case !ok:
		return nil, errors.New("give a time or a percentage, " + PlaceExamples)
	case at.After(p.End) || at.Before(p.Start.Truncate(time.Minute)):
		return nil, errors.New("it runs from " + p.Start.Local().Format(time.DateTime) + " to " + p.End.Local().Format(time.DateTime))
	}
	return p.Seek(p.recording.Search(at.Add(time.Second - 1))), nil
}

// parseMoment reads a date and time, or a time of day, which means the first such from start on.
func parseMoment(typed string, start time.Time) (time.Time, bool) {
	typed = strings.Join(strings.Fields(typed), " ")
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if at, err := time.ParseInLocation(time.DateOnly+" "+layout, typed, start.Location()); err == nil {
			return at, true
		}
		if at, err := time.ParseInLocation(time.DateOnly+" "+layout, start.Format(time.DateOnly)+" "+typed, start.Location()); err == nil {
			if at.Before(start.Truncate(time.Minute)) {
				at = at.AddDate(0, 0, 1)
			}
			return at, true
		}
	}
	return time.Time{}, false
}
