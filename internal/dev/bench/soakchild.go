//go:build linux && cgo

package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/muesli/termenv"

	"github.com/devtop/devtop/devices"
	_ "github.com/devtop/devtop/devices/nvidia"
	"github.com/devtop/devtop/internal/config"
	"github.com/devtop/devtop/internal/ui/terminal"
	"github.com/devtop/devtop/model"
	"github.com/devtop/devtop/themes"
)

// vitalsFile, in the child's home, gets the vitals at soakSettled and at the end.
const vitalsFile = "vitals.json"

type vitals struct {
	HeapKiB, Goroutines, Threads, Descriptors, NewProcesses float64
	Hung                                                    int
}

// fastSource is a source that never waits. Its clock gains a second at each refresh, so that the graphs fill.
type fastSource struct {
	system       *devices.System
	done         context.CancelCauseFunc
	start        time.Time
	refreshes    int
	known        map[int]bool // the PIDs of the last refresh
	newProcesses int
	checkpoints  []vitals
}

var errSoaked = errors.New("soaked")

// soak is the monitor as devtop runs it, but for its source.
func soak() error {
	screen, ok := terminal.Open()
	if !ok {
		return errors.New("the soak needs a terminal")
	}
	settings := config.Defaults()
	theme, err := themes.Load(settings.Theme, config.Dir())
	if err != nil {
		return err
	}
	ctx, done := context.WithCancelCause(context.Background())
	defer done(nil)
	source := &fastSource{system: devices.Open(), done: done, start: time.Now()}
	defer source.Close()
	err = screen.Run(ctx, model.New(ctx, model.Options{
		Hosts: []model.Host{{Source: source}}, Interval: time.Second, Theme: theme, Colours: termenv.ANSI256,
		Columns: settings.Columns, Keys: settings.Keys,
	}))
	if !errors.Is(err, errSoaked) {
		return errors.Join(errors.New("the monitor ended early"), err)
	}
	report, err := json.Marshal(source.checkpoints)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(os.Getenv("HOME"), vitalsFile), report, 0o644)
}

func (s *fastSource) Next(ctx context.Context) (devices.Snapshot, error) {
	snapshot, err := s.system.Look(ctx, devices.View{Live: true})
	if err != nil {
		return snapshot, err
	}
	s.refreshes++
	snapshot.Time = s.start.Add(time.Duration(s.refreshes) * time.Second)
	known, hung := make(map[int]bool, usualProcesses), 0
	for _, d := range snapshot.Devices {
		if d.Health == devices.HealthStale {
			hung++
		}
		for _, p := range d.Processes {
			if known[p.PID] = true; !s.known[p.PID] {
				s.newProcesses++
			}
		}
	}
	s.known = known
	if s.refreshes == soakSettled || s.refreshes == soakRefreshes {
		if err := s.check(hung); err != nil {
			s.done(err)
		}
	}
	if s.refreshes == soakRefreshes {
		s.done(errSoaked)
	}
	return snapshot, nil
}

func (s *fastSource) check(hung int) error {
	time.Sleep(100 * time.Millisecond) // for the frame being drawn
	runtime.GC()
	runtime.GC() // the first only ages what is pooled
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	threads, threadsErr := status(os.Getpid(), "Threads")
	descriptors, descriptorsErr := os.ReadDir("/proc/self/fd")
	s.checkpoints = append(s.checkpoints, vitals{
		HeapKiB: float64(memory.HeapAlloc >> 10), Goroutines: float64(runtime.NumGoroutine()), Threads: threads,
		Descriptors: float64(len(descriptors)), NewProcesses: float64(s.newProcesses), Hung: hung,
	})
	return errors.Join(threadsErr, descriptorsErr)
}

func (s *fastSource) Close() error { return s.system.Close() }
