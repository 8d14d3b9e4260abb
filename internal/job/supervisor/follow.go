package supervisor

import (
	"context"
	"encoding/json"
	"math"
	"os"
	"sync/atomic"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/host/clock"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/usage"
)

const (
	// A log is read at up to readRate bytes a second, so that a flood cannot take a core from the job.
	// With more than mostBehind unread, all but its last skipTo is passed over.
	readRate   = 4 * units.MiB
	mostBehind = 32 * units.MiB
	skipTo     = 4 * units.MiB

	// The pause between two readings is a fiftieth of the job's age, within these limits.
	shortestLogPause, longestLogPause = 100 * time.Millisecond, time.Second
	// That between two saves is a twentieth, up to these. A cluster's file system has many writers.
	longestSavePause, longestSlurmSavePause = 3 * time.Second, 30 * time.Second
	// A long history takes long to write, so it waits this much more for each point.
	historyPausePerPoint = 3 * time.Millisecond
)

// Followed is an attempt whose log is read for its results.
type Followed struct {
	Results store.Results
	Command string
	Started time.Time
	OnSlurm bool
}

// follower reads a log as it grows, and saves what it says.
type follower struct {
	Followed
	log    *os.File
	reader *joblog.Reader
	offset int64
	buffer []byte

	// status is the last one saved, and historyOffset is how far the saved history goes.
	status                []byte
	historyOffset         int64
	statusDue, historyDue time.Time

	// Other goroutines set use, and read end.
	use  atomic.Pointer[usage.Summary]
	end  atomic.Pointer[time.Time]
	stop func()
}

// open keeps the log open until the process ends, so that it can still be read if it is moved or deleted.
func (w Followed) open() *follower {
	f := &follower{Followed: w, reader: joblog.NewReader(w.Started, w.Command), stop: func() {}}
	f.log, _ = os.Open(w.Results.Log) // with no log there are no results: every read fails
	f.end.Store(&time.Time{})
	return f
}

// resume is open for a log that another supervisor has read. Only that one knew when each line came.
func (w Followed) resume() *follower {
	f := w.open()
	if saved := w.Results.History(); saved.Offset > 0 {
		f.read(saved.Offset, time.Now())
		f.reader.Restore(saved.Series)
		f.historyOffset = f.offset
	}
	f.read(math.MaxInt64, time.Now())
	status := w.Results.Status()
	f.use.Store(&usage.Summary{PeakMemoryBytes: status.PeakMemoryBytes, MeanUtilizationPercent: status.MeanUtilizationPercent})
	return f
}

// Recover saves the results of an attempt whose end no supervisor saw.
func (w Followed) Recover() {
	f := w.resume()
	f.finishUnseen()
	_ = f.log.Close()
}

func (f *follower) start() *follower {
	ctx, cancel := context.WithCancel(context.Background())
	done := inBackground(func() {
		for {
			pause := min(max(time.Since(f.Started)/50, shortestLogPause), longestLogPause)
			if clock.Sleep(ctx, pause) != nil {
				return
			}
			now := time.Now()
			f.read(int64(readRate*pause.Seconds()), now)
			f.save(now)
		}
	})
	f.stop = func() { cancel(); <-done }
	return f
}

// read gives the reader up to so many new bytes.
func (f *follower) read(most int64, now time.Time) {
	info, err := f.log.Stat()
	if err != nil {
		return
	}
	size := info.Size()
	if size < f.offset || size-f.offset > mostBehind { // it was cut short, or is a flood
		f.offset = max(size-skipTo, 0)
		f.reader.Skip(f.offset > 0)
	}
	for end := f.offset + min(size-f.offset, most); f.offset < end; {
		if f.buffer == nil {
			f.buffer = make([]byte, 64*units.KiB)
		}
		n, _ := f.log.ReadAt(f.buffer[:min(end-f.offset, int64(len(f.buffer)))], f.offset)
		if n == 0 {
			return
		}
		f.reader.Feed(f.buffer[:n], now)
		f.offset += int64(n)
	}
	if f.offset == size {
		f.reader.CaughtUp()
	}
}

// save writes what is due and has changed. What fails, as on a full disk, is tried again.
func (f *follower) save(now time.Time) {
	if now.Before(f.statusDue) {
		return
	}
	pause := min(now.Sub(f.Started)/20, longestSavePause)
	if f.OnSlurm {
		pause = min(now.Sub(f.Started)/20, longestSlurmSavePause)
	}
	status := store.Status{Results: f.reader.Results(now)}
	f.end.Store(new(status.EstimatedEnd.Or(time.Time{})))
	if f.offset != f.historyOffset && len(status.Metrics) > 0 && !now.Before(f.historyDue) {
		f.historyDue = now.Add(time.Duration(f.saveHistory()) * historyPausePerPoint)
	}
	if f.saveStatus(status) {
		f.statusDue = now.Add(pause)
	}
}

func (f *follower) saveStatus(status store.Status) (changed bool) {
	if use := f.use.Load(); use != nil {
		load, known := use.MeanUtilizationPercent.Get()
		status.PeakMemoryBytes, status.MeanUtilizationPercent = use.PeakMemoryBytes, devices.KnownIf(math.Round(load), known)
	}
	encoded, _ := json.Marshal(status) // saving reports it too
	if string(encoded) == string(f.status) || f.status == nil && string(encoded) == "{}" {
		return false
	}
	if f.isInPlace() && f.Results.SaveStatus(status) == nil {
		f.status = encoded
	}
	return true
}

func (f *follower) saveHistory() (points int) {
	history := store.History{Offset: f.offset, Series: f.reader.History()}
	if len(history.Series) > 0 && f.isInPlace() && f.Results.SaveHistory(history) == nil {
		f.historyOffset = f.offset
	}
	for _, series := range history.Series {
		points += len(series.Points)
	}
	return points
}

// isInPlace is false once the log has been deleted. Its store may have gone with it, and its id be another job's.
func (f *follower) isInPlace() bool {
	opened, _ := f.log.Stat()
	named, err := os.Stat(f.Results.Log)
	return err == nil && os.SameFile(opened, named)
}

// finish reads the rest of the log. It returns the results, and the error that the log ends with.
func (f *follower) finish() (results joblog.Results, cause joblog.Cause) {
	f.stop()
	now := time.Now()
	f.read(math.MaxInt64, now)
	f.reader.End()
	results = f.reader.Results(now)
	f.saveHistory()
	return results, f.reader.Cause()
}

// finishUnseen is finish for an attempt that gets no end record from its supervisor.
func (f *follower) finishUnseen() {
	results, _ := f.finish()
	f.saveStatus(store.Status{Results: results})
}
