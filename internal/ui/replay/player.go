// Package replay plays a recording in the monitor.
package replay

import (
	"context"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/clock"
	"github.com/devtop/devtop/internal/ui/screen"
)

const (
	// shortestBeat makes fast play skip snapshots instead of drawing faster.
	shortestBeat = 100 * time.Millisecond
	// recalledSteps is how much history is read back after a jump.
	recalledSteps = 300
	// GrowthPoll is how often the length of a recording that is still being read is looked at.
	GrowthPoll = 500 * time.Millisecond
)

// Recording is a series of snapshots that can be read in any order, from any goroutine.
// Package recording has the one that is used, and explains the methods.
type Recording interface {
	Len() (n int, complete bool)
	Frame(i int) (devices.Snapshot, error)
	Time(i int) time.Time
	Search(t time.Time) int
	Warnings() []string
}

// Player moves through a recording. It has one command in flight, which a key replaces.
type Player struct {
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

// Result is what a player's command brings: a snapshot, a history, or neither.
type Result struct {
	job      int
	frame    int
	snapshot *devices.Snapshot
	history  *screen.History
	err      error
}

// NewPlayer returns a player that shows a recording as host. Its commands end with ctx.
func NewPlayer(ctx context.Context, recording Recording, host *screen.Host) *Player {
	return &Player{ctx: ctx, recording: recording, host: host, Replay: &screen.Replay{Speed: 1, Count: 1}}
}

func (p *Player) start(work func(ctx context.Context) Result) tea.Cmd {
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

// Seek shows a snapshot at once, and the history before it as soon as that has been read.
func (p *Player) Seek(frame int) tea.Cmd {
	p.measure()
	frame = min(max(frame, 0), p.Count-1)
	p.whole = p.whole && (frame == p.Frame || frame == p.Frame+1 && p.stride() == 1)
	p.Frame = frame
	return p.read(frame, 0)
}

func (p *Player) read(frame int, after time.Duration) tea.Cmd {
	recording := p.recording
	return p.start(func(ctx context.Context) Result {
		if clock.Sleep(ctx, after) != nil {
			return Result{}
		}
		snapshot, err := recording.Frame(frame)
		return Result{frame: frame, snapshot: &snapshot, err: err}
	})
}

func (p *Player) recall() tea.Cmd {
	recording := p.recording
	last := p.Frame
	stride := p.stride()
	history := screen.NewHistory(p.step(), screen.HistorySteps)
	return p.start(func(ctx context.Context) Result {
		for i := last - min(last/stride, recalledSteps)*stride; i <= last && ctx.Err() == nil; i += stride {
			if snapshot, err := recording.Frame(i); err == nil {
				history.Add(&snapshot)
			}
		}
		return Result{history: history}
	})
}

// Update takes the result of a command, and returns the next.
func (p *Player) Update(result Result) tea.Cmd {
	if result.job != p.job || p.ctx.Err() != nil {
		return nil
	}
	switch {
	case result.history != nil:
		p.host.History, p.whole = result.history, true
	case result.err != nil:
		p.Frame = result.frame
		p.shownFor = 0
		p.unreadable = result.err
	case result.snapshot != nil:
		p.Frame = result.frame
		p.shownFor = 0
		p.unreadable = nil
		p.host.Show(*result.snapshot, time.Time{})
		p.host.History.Add(result.snapshot)
	}
	p.measure()
	playing, due := !p.Paused && p.Frame < p.Count-1, p.step()/time.Duration(p.Speed)-p.shownFor
	switch {
	case !p.whole || p.host.History.Step != p.step():
		return p.recall()
	case playing && (!p.Growing || due <= GrowthPoll):
		return p.read(min(p.Frame+p.stride(), p.Count-1), due)
	case p.Growing:
		p.shownFor += GrowthPoll
		return p.start(func(ctx context.Context) Result {
			_ = clock.Sleep(ctx, GrowthPoll) // Update drops the result of a cancelled command
			return Result{}
		})
	}
	return nil
}

func (p *Player) measure() {
	count, complete := p.recording.Len()
	p.Count = count
	p.Growing = !complete
	p.Warnings = p.recording.Warnings()
	if p.unreadable != nil && !slices.Contains(p.Warnings, p.unreadable.Error()) {
		p.Warnings = slices.Insert(p.Warnings, 0, p.unreadable.Error())
	}
	p.Start, p.End = p.recording.Time(0), p.recording.Time(count-1)
}

// spacing is the usual time between the recording's snapshots.
func (p *Player) spacing() time.Duration {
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
func (p *Player) stride() int {
	return max(int(time.Duration(p.Speed)*shortestBeat/p.spacing()), 1)
}

// step is the recorded time that one beat advances.
func (p *Player) step() time.Duration { return time.Duration(p.stride()) * p.spacing() }
