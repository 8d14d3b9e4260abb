package model

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/screen/screentest"
	"github.com/devtop/devtop/internal/usage"
)

var update = flag.Bool("update", false, "rewrite the golden screens")

// sweep is a user's jobs on one host. It notes what it is asked to do.
type sweep struct {
	machine.Service
	jobs []job.Job
	logs map[int]string
	err  error
	did  []string
	read int
}

func newSweep() *sweep {
	s := &sweep{logs: map[int]string{
		3: "loading\nepoch 1 loss 2.31\n",
		2: "Traceback (most recent call last):\n\tFile \"train.py\", line 88\ntorch.OutOfMemoryError: CUDA out of memory\n",
	}}
	for i, state := range []job.State{job.Done, job.Failed, job.Running, job.Queued, job.Queued, job.Cancelled} {
		j := job.Job{ID: i + 1, Name: "lr", State: state, Command: fmt.Sprint("python train.py --lr 0.", i+1), Submitted: screentest.Start.Add(-time.Hour)}
		if i < 3 {
			j.Devices, j.Attempts, j.Started = []string{"cuda:2", "cuda:3"}, 1, devices.Known(screentest.Start.Add(-50*time.Minute))
		}
		if i < 2 {
			j.Ended, j.Verdict = devices.Known(screentest.Start.Add(-10*time.Minute)), usage.Starved
			j.PeakMemoryBytes, j.MeanUtilizationPercent = devices.Known[uint64](70<<30), devices.Known(41.0)
		}
		s.jobs = append(s.jobs, j)
	}
	s.jobs[1].Reason = "CUDA out of memory"
	return s
}

func (s *sweep) Jobs(context.Context, job.Query) ([]job.Listing, error) {
	counts := map[job.State]int{}
	for _, j := range s.jobs {
		counts[j.State]++
	}
	return []job.Listing{{Time: screentest.Start, Jobs: slices.Clone(s.jobs), Counts: counts}}, s.err
}

func (s *sweep) Log(_ context.Context, q job.LogQuery) (job.Chunk, error) {
	id, _ := strconv.Atoi(q.Jobs[0])
	offset := q.Offset
	size := int64(len(s.logs[id]))
	if offset < 0 {
		offset = max(size+offset, 0)
	}
	offset = min(offset, size)
	data := s.logs[id][offset:min(offset+q.Bytes, size)]
	s.read += len(data)
	return job.Chunk{Attempt: s.jobs[id-1].Attempts, Offset: offset, Size: size, Data: []byte(data)}, s.err
}

func (s *sweep) note(what string, ids []string) error {
	s.did = append(s.did, fmt.Sprint(what, ids))
	return s.err
}

func (s *sweep) Cancel(_ context.Context, r machine.CancelRequest) (machine.Cancelled, error) {
	return machine.Cancelled{}, s.note("cancel", r.Jobs)
}

func (s *sweep) Bump(_ context.Context, r job.Selection) ([]int, error) {
	return nil, s.note("bump", r.Jobs)
}

func (s *sweep) Retry(_ context.Context, r machine.RetryRequest) ([]int, error) {
	return []int{7}, s.note("retry", r.Jobs)
}

// onJobsPage runs test with the page open. Each call of tick is a snapshot, which brings a fetch.
func onJobsPage(t *testing.T, test func(r *rig, s *sweep, tick func())) {
	s := newSweep()
	monitor(t, Options{Hosts: []Host{{Service: s}}}, func(r *rig) {
		tick := func() { r.show(screentest.Idle(4, 0)) }
		tick()
		r.press("J")
		test(r, s, tick)
	})
}

func TestJobsAreCancelledRetriedAndBumped(t *testing.T) {
	onJobsPage(t, func(r *rig, s *sweep, tick func()) {
		r.see(">", "3", "running", "cuda:2,3", "50m")
		r.press("R", "B", "X", "n", "X")
		r.see("cancel job 3? python train.py --lr 0.3")
		s.jobs[2].State = job.Done // it sinks in the list, and the answer is still about it
		tick()
		r.press("y")
		r.see(">", "3", "done")
		r.press("home", "j", "B", "end", "k")
		r.see("torch.OutOfMemoryError")
		r.press("X", "R")
		r.see("job 2 is queued again, as job 7")
		if want := []string{"cancel[3]", "bump[5]", "retry[2]"}; !slices.Equal(s.did, want) {
			t.Errorf("did %q, want %q", s.did, want)
		}
		s.err = errors.New("connection reset")
		tick()
		r.see("stale: connection reset")
		r.press("esc", "X")
		r.see("open the jobs first")
	})
}

func TestALogIsFollowedAndKeepsStillWhenScrolled(t *testing.T) {
	onJobsPage(t, func(r *rig, s *sweep, tick func()) {
		r.press("enter")
		s.logs[3] += strings.Repeat("step 1\n", 300_000) + "step 150000\n"
		tick()
		tick()
		if r.see("step 150000"); s.read > 2*job.MaxChunkBytes {
			t.Errorf("%d bytes were read", s.read)
		}
		r.press("home")
		r.see("for the earlier lines: devtop logs 3")
		s.logs[3] += "later\n"
		tick()
		r.see("paused")
		r.press("end")
		tick()
		r.see("later")
		s.jobs[2].Attempts, s.logs[3] = 2, "second attempt\n"
		tick()
		r.see("second attempt")
		r.seeNo("later")
	})
}

func TestALogStaysText(t *testing.T) {
	onJobsPage(t, func(r *rig, s *sweep, tick func()) {
		s.logs[3] += "\x1b[31mred\x1b[0m\x1b[2J\x1b]0;title\x07\r\n 10%\r 55%\r\nbell\x07\x08\xff\u202e\u009b\n\x1b]unended\n" + strings.Repeat("宽", 50) + "end"
		s.jobs[2].Name, s.jobs[2].Command = "\x1b[2J", "\x1b]0;x\x07"
		r.press("enter")
		tick()
		r.see("│ red  ")
		r.see("│  55%  ")
		r.see("宽end")
		r.seeNo("10%")
		for _, key := range []string{"left", "esc"} {
			r.press(key)
			frame := regexp.MustCompile(`\x1b\[[0-9;]*m|\n`).ReplaceAllString(r.model.View(), "")
			if !utf8.ValidString(frame) || strings.ContainsFunc(frame, func(c rune) bool { return !unicode.IsGraphic(c) }) {
				t.Errorf("the screen is %q", frame)
			}
		}
	})
}

func TestTheJobsPageAtEverySize(t *testing.T) {
	onJobsPage(t, func(r *rig, _ *sweep, _ func()) {
		r.press("end", "k")
		for _, size := range []tea.WindowSizeMsg{{Width: 80, Height: 24}, {Width: 160, Height: 50}} {
			r.send(size)
			_, page, _ := strings.Cut(r.screen(), "\n") // the header has the time
			r.golden(fmt.Sprintf("jobs-%dx%d", size.Width, size.Height), page)
		}
		for width := 1; width < 140; width += 3 {
			for height := 1; height < 20; height++ {
				r.send(tea.WindowSizeMsg{Width: width, Height: height})
				r.press("enter")
				lines := strings.Split(r.screen(), "\n")
				if len(lines) != height || slices.ContainsFunc(lines, func(line string) bool { return ansi.StringWidth(line) != width }) {
					t.Fatalf("at %dx%d:\n%s", width, height, r.screen())
				}
			}
		}
	})
}

func (r *rig) golden(name, frame string) {
	path := filepath.Join("testdata", name+".txt")
	if *update {
		if err := os.WriteFile(path, []byte(frame+"\n"), 0o644); err != nil {
			r.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); string(want) != frame+"\n" {
		r.Errorf("%s differs (%v); if that is meant, run with -update. Got:\n%s\nwant:\n%s", path, err, frame, want)
	}
}

func TestHelpSaysWhenTheUsersKeyLeftANewActionUnbound(t *testing.T) {
	monitor(t, Options{Hosts: []Host{{Service: newSweep()}}, Keys: map[string][]string{"down": {"J"}}}, func(r *rig) {
		r.send(tea.WindowSizeMsg{Width: 200, Height: 50})
		r.show(screentest.Idle(2, 0))
		r.press("J")
		r.see("> cuda:1")
		r.press("?")
		r.see("unbound", "your jobs and their logs")
	})
}
