package model

import (
	"context"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/screen"
)

const (
	// shortestBeat makes fast play skip snapshots instead of drawing faster.
	shortestBeat = 100 * time.Millisecond
	// recalledSteps is how much history is read back after a jump.
	recalledSteps = 300
	// growthPoll is how often the length of a recording that is still being read is looked at.
	growthPoll = 500 * time.Millisecond
)

// Recording is a series of snapshots that can be read in any order, from any goroutine.
type Recording interface {
	// Len returns how many snapshots are known, at least 1, and whether that is all of them.
	Len() (n int, complete bool)
	Frame(i int) (devices.Snapshot, error)
	// Time never decreases with i.
	Time(i int) time.Time
	// Search returns the last snapshot that is not after t, or 0.
	Search(t time.Time) int
	Warnings() []string
}

// player moves through a recording. It has one command in flight, which a key replaces.
type player struct {
	*screen.Replay
	ctx       context.Context
	recording Recording
	host      *screen.Host

	cancel context.CancelFunc
	job    int
	// whole says that the history leads up to the snapshot on screen.
	whole bool
	// shownFor is the part of this beat that has been spent polling.
	shownFor time.Duration
	// unreadable is why the present snapshot is not the one on screen.
	unreadable error
}

// playback is the result of a player's command: a snapshot, a history, or neither.
type playback struct {
	job      int
	frame    int
	snapshot *devices.Snapshot
	history  *screen.History
	err      error
}

func (p *player) start(work func(ctx context.Context) playback) tea.Cmd {
	if p.cancel != nil {
		p.cancel()
	}
	p.job++
	ctx, cancel := context.WithCancel(p.ctx)
	p.cancel = cancel
	job := p.job
	return func() tea.Msg {
		result := work(ctx)
		result.job = job
		return result
	}
}

// seek shows a snapshot at once, and the history before it as soon as that has been read.
func (p *player) seek(frame int) tea.Cmd {
	p.measure()
	frame = min(max(frame, 0), p.Count-1)
	p.whole = p.whole && (frame == p.Frame || frame == p.Frame+1 && p.stride() == 1)
	p.Frame = frame
	return p.read(frame, 0)
}

func (p *player) read(frame int, after time.Duration) tea.Cmd {
	recording := p.recording
	return p.start(func(ctx context.Context) playback {
		if wait(ctx, after); ctx.Err() != nil {
			return playback{}
		}
		snapshot, err := recording.Frame(frame)
		return playback{frame: frame, snapshot: &snapshot, err: err}
	})
}

func (p *player) recall() tea.Cmd {
	recording, last, stride := p.recording, p.Frame, p.stride()
	history := screen.NewHistory(p.step(), historySteps)
	return p.start(func(ctx context.Context) playback {
		for i := last - min(last/stride, recalledSteps)*stride; i <= last && ctx.Err() == nil; i += stride {
			if snapshot, err := recording.Frame(i); err == nil {
				history.Add(&snapshot)
			}
		}
		return playback{history: history}
	})
}

func (p *player) update(result playback) tea.Cmd {
	if result.job != p.job || p.ctx.Err() != nil {
		return nil
	}
	switch {
	case result.history != nil:
		p.host.History, p.whole = result.history, true
	case result.err != nil:
		p.Frame, p.shownFor, p.unreadable = result.frame, 0, result.err
	case result.snapshot != nil:
		p.Frame, p.shownFor, p.unreadable = result.frame, 0, nil
		p.host.Show(*result.snapshot, time.Time{})
		p.host.History.Add(result.snapshot)
	}
	p.measure()
	playing, due := !p.Paused && p.Frame < p.Count-1, p.step()/time.Duration(p.Speed)-p.shownFor
	switch {
	case !p.whole || p.host.History.Step != p.step():
		return p.recall()
	case playing && (!p.Growing || due <= growthPoll):
		return p.read(min(p.Frame+p.stride(), p.Count-1), due)
	case p.Growing:
		p.shownFor += growthPoll
		return p.start(func(ctx context.Context) playback {
			wait(ctx, growthPoll)
			return playback{}
		})
	}
	return nil
}

func wait(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func (p *player) measure() {
	count, complete := p.recording.Len()
	p.Count, p.Growing, p.Warnings = count, !complete, p.recording.Warnings()
	if p.unreadable != nil && !slices.Contains(p.Warnings, p.unreadable.Error()) {
		p.Warnings = slices.Insert(p.Warnings, 0, p.unreadable.Error())
	}
	p.Start, p.End = p.recording.Time(0), p.recording.Time(count-1)
}

// spacing is the usual time between the recording's snapshots.
func (p *player) spacing() time.Duration {
	const sampled = 15
	var gaps []time.Duration
	for i := 1; i < min(p.Count, sampled+1); i++ {
		gaps = append(gaps, p.recording.Time(i).Sub(p.recording.Time(i-1)))
	}
	if len(gaps) == 0 {
		return time.Second
	}
	slices.Sort(gaps)
	const grain = 10 * time.Millisecond
	return max(gaps[(len(gaps)-1)/2].Round(grain), grain)
}

// stride is how many snapshots one beat advances.
func (p *player) stride() int {
	return max(int(time.Duration(p.Speed)*shortestBeat/p.spacing()), 1)
}

// step is the recorded time that one beat advances.
func (p *player) step() time.Duration { return time.Duration(p.stride()) * p.spacing() }
