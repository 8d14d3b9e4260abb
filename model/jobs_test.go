package model

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/ui/screen/screentest"
)

var update = flag.Bool("update", false, "rewrite the golden screens")

func TestJobsAreCancelledRetriedAndBumped(t *testing.T) {
	onJobsPage(t, func(r *rig, s *sweep, tick func()) {
		r.see(">", "3", "running", "60%")
		r.press("R", "B", "X", "n", "X")
		r.see("cancel job 3? python train.py --lr 0.3")
		s.jobs[2].State = job.Done // it sinks in the list, and the answer is still about it
		tick()
		r.press("y")
		r.see(">", "3", "done")
		r.press("j", "j", "B", "k", "k", "k")
		r.see("torch.OutOfMemoryError")
		r.press("X", "R")
		r.see("queued job 2 again, as job 7")
		s.want(r, "cancel[3]", "bump[5]", "retry[2]")
		s.err = errors.New("connection reset")
		tick()
		r.see("stale: connection reset")
		r.press("esc", "X")
		r.see("open the jobs first")
	})
}

func TestAKeyActsOnTheTaggedJobsThatTheFilterShows(t *testing.T) {
	onJobsPage(t, func(r *rig, s *sweep, _ func()) {
		r.press("home", "R") // the heading stands for its sweep
		r.see("retry 3 jobs? 1-2,6")
		r.press("n", "m", "X")
		r.see("cancel 3 jobs? 3-5")
		r.press("y", "/", "QUEUED lr=0.5", "enter")
		r.see("1 tagged")
		r.press("X", "y", "esc", "esc")
		r.seeNo("tagged")
		r.see("running", "60%")
		s.want(r, "cancel[3-5]", "cancel[5]")
		r.press("j", "/", "failed", "enter")
		r.see("log of job 2")
	})
}

func TestOnlyTheLatestSweepStartsUnfoldedAndASortKeepsSweepsApart(t *testing.T) {
	onJobsPage(t, func(r *rig, s *sweep, tick func()) {
		for i, loss := range []joblog.Value{0.9, joblog.Value(math.NaN()), 0.01} {
			s.jobs = append(s.jobs, job.Job{
				ID: 7 + i, Name: "wd", State: job.Done, Attempts: 1, Submitted: screentest.Start, Metrics: joblog.Metrics{"val_loss": loss},
			})
		}
		r.press("esc", "J")
		r.see("▾ wd", "best: job 9")
		r.see("▸ lr", "1 running", "1 failed")
		r.seeNo("60%")
		r.press(">", "<")
		r.seeNo("val_loss▲")
		r.press(">")
		r.see("val_loss▲")
		if order := []int{r.see(" 9 ", "done"), r.see(">", " 7 ", "done"), r.see(" 8 ", "done"), r.see("▸ lr")}; !slices.IsSorted(order) {
			t.Errorf("the rows are at %v:\n%s", order, r.screen())
		}
		r.press("r")
		if r.see(" 7 ", "done") > r.see(" 9 ", "done") || r.see(" 9 ", "done") > r.see(" 8 ", "done") {
			t.Errorf("not reversed with NaN last:\n%s", r.screen())
		}
		r.press("left", "j", "enter")
		tick()
		r.see("▸ wd")
		r.see("running", "60%")
	})
}

func TestThePlotComparesTheTaggedJobs(t *testing.T) {
	onJobsPage(t, func(r *rig, s *sweep, tick func()) {
		if len(s.plotted) > 0 {
			t.Errorf("with no plot on screen, the histories of %v were read", s.plotted)
		}
		r.press("p")
		r.see("─ val_loss loss")
		r.see("● 1 0.25")
		r.see("● 3 0.5")
		r.see("0%", "100%", "progress")
		r.press("m", "tab")
		r.see("● 3 0.4")
		r.seeNo("● 1 ")
		s.jobs[2].Metrics = joblog.Metrics{"loss": 0.125}
		tick()
		tick()
		if r.see("● 3 0.125"); !slices.Equal(s.plotted, []int{3, 1, 3}) {
			t.Errorf("histories were read for %v", s.plotted)
		}
	})
}

func TestManyJobsAreFetchedOnceAndOneLogIsOpened(t *testing.T) {
	onJobsPage(t, func(r *rig, s *sweep, tick func()) {
		for id := 7; id <= 10_000; id++ {
			s.jobs = append(s.jobs, job.Job{ID: id, Name: "old", State: job.Done, Attempts: 1, Ended: devices.Known(screentest.Start.Add(-time.Hour))})
		}
		tick()
		r.see("7997 more: see devtop jobs --all")
		s.listed, s.jobs[3].State = 0, job.Running
		tick()
		if r.see(" 4 ", "running"); s.listed > 10 || len(s.opened) != 1 {
			t.Errorf("an update had %d jobs, and the logs of %v were opened", s.listed, s.opened)
		}
		s.jobs = s.jobs[:6] // as clean does
		tick()
		r.seeNo("▸ old")
	})
}

func TestASweepThatIsListedInPartIsNotChangedInPart(t *testing.T) {
	onJobsPage(t, func(r *rig, s *sweep, tick func()) {
		for id := 7; id <= 2100; id++ {
			s.jobs = append(s.jobs, job.Job{ID: id, Name: "lr", State: job.Queued})
		}
		tick()
		r.press("home", "X", "y", "P")
		r.see("not all of your queue is listed")
		s.want(r)
	})
}

func TestALogIsSearchedBeyondItsPreview(t *testing.T) {
	onJobsPage(t, func(r *rig, s *sweep, tick func()) {
		s.logs[3] = "first Warning(1)\n" + strings.Repeat("step\n", 30_000) + strings.Repeat("x", 72) + "warning( at a break\n" + strings.Repeat("step\n", 50)
		tick()
		r.press("enter", "/", "warning(", "enter")
		r.see("2 of 2")
		r.see("at a break")
		r.press("N")
		tick()
		r.see("first Warning(1)")
		r.press("/", "z")
		r.see("no match")
		r.press("esc", "esc")
		r.see("your jobs")
	})
}

func TestALogIsFollowedAndKeepsStillWhenScrolled(t *testing.T) {
	onJobsPage(t, func(r *rig, s *sweep, tick func()) {
		r.press("enter")
		s.logs[3] += strings.Repeat(strings.Repeat("step 1 ", 10)+"\n", 100_000) + "step 150000\n"
		tick()
		tick()
		if r.see("step 150000"); s.read > 3<<20 {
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
		for _, size := range []tea.WindowSizeMsg{{Width: 80, Height: 24}, {Width: 160, Height: 50}} {
			r.send(size)
			_, page, _ := strings.Cut(r.screen(), "\n") // the header has the time
			r.golden(fmt.Sprintf("jobs-%dx%d", size.Width, size.Height), page)
			r.press("p")
			_, page, _ = strings.Cut(r.screen(), "\n")
			r.golden(fmt.Sprintf("plot-%dx%d", size.Width, size.Height), page)
			r.press("p")
		}
		for width := 1; width < 150; width += 7 {
			for height := 1; height < 20; height++ {
				r.send(tea.WindowSizeMsg{Width: width, Height: height})
				r.press([]string{"enter", "p", "p", "enter", "p"}[(width+height)%5])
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
		r.see("unbound", "your jobs, logs and plots")
	})
}

func TestTheJobsPageCatchesUpWhenItComesBackIntoView(t *testing.T) {
	onJobsPage(t, func(r *rig, s *sweep, _ func()) { // the next snapshot may be an hour away
		for i, keys := range [][2]string{{"?", "?"}, {"u", "esc"}} {
			r.press(keys[0])
			s.jobs[3+i].State = job.Running
			r.press(keys[1])
			r.see(fmt.Sprint(" ", 4+i, " "), "running")
		}
	})
}

func TestAFilterOfSpacesDoesNotKeepASweepFromFolding(t *testing.T) {
	onJobsPage(t, func(r *rig, _ *sweep, _ func()) {
		r.press("/", " ", "enter", "left")
		r.see("▸ lr")
	})
}

func TestASortKeyBeforeTheJobsHaveComeLeavesTheirOrder(t *testing.T) {
	onJobsPage(t, func(r *rig, _ *sweep, _ func()) {
		r.press("esc", "J>")
		r.seeNo("ID▼")
		r.press(">")
		r.see("val_loss▲")
	})
}
