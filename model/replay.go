package model

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/ui/screen"
)

var speeds = []int{1, 2, 5, 10, 30, 60, 300, 1200, 3600}

// play handles the keys of a replay.
func (m *Model) play(command screen.Command) tea.Cmd {
	p := m.player
	if p == nil {
		return nil
	}
	p.measure()
	switch command {
	case screen.Pause:
		p.Paused = !p.Paused
	case screen.StepBack:
		p.Paused = true
		return p.seek(p.Frame - 1)
	case screen.StepForward:
		p.Paused = true
		return p.seek(p.Frame + 1)
	case screen.MinuteBack:
		return p.skip(-time.Minute)
	case screen.MinuteForward:
		return p.skip(time.Minute)
	case screen.HourBack:
		return p.skip(-time.Hour)
	case screen.HourForward:
		return p.skip(time.Hour)
	case screen.Slower:
		p.shiftSpeed(-1)
	case screen.Faster:
		p.shiftSpeed(1)
	case screen.GoTo:
		m.ask(screen.Prompt{Label: "go to:", Hint: placeExamples}, question{accept: p.goTo})
		return nil
	}
	return p.seek(p.Frame)
}

// skip moves by one snapshot at least, so that it gets across a gap.
func (p *player) skip(by time.Duration) tea.Cmd {
	frame := p.recording.Search(p.recording.Time(p.Frame).Add(by))
	if by > 0 {
		frame = max(frame, p.Frame+1)
	}
	return p.seek(frame)
}

func (p *player) shiftSpeed(step int) {
	p.Speed = speeds[min(max(slices.Index(speeds, p.Speed)+step, 0), len(speeds)-1)]
}

const placeExamples = "such as 03:15, 2026-01-02 03:15 or 50%"

func (p *player) goTo(typed string) (tea.Cmd, error) {
	p.measure()
	if number, isShare := strings.CutSuffix(typed, "%"); isShare {
		percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if inRange := percent >= 0 && percent <= 100; err != nil || !inRange {
			return nil, errors.New("give 0% to 100%")
		}
		return p.seek(int(percent / 100 * float64(p.Count-1))), nil
	}
	at, ok := parseMoment(typed, p.Start.Local())
	switch {
	case !ok:
		return nil, errors.New("give a time or a percentage, " + placeExamples)
	case at.After(p.End) || at.Before(p.Start.Truncate(time.Minute)):
		return nil, errors.New("it runs from " + p.Start.Local().Format(time.DateTime) + " to " + p.End.Local().Format(time.DateTime))
	}
	return p.seek(p.recording.Search(at.Add(time.Second - 1))), nil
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
