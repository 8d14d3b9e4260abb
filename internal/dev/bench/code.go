//go:build linux && cgo

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const sourceFiles, dataFiles = 5_000, 100_000

// codeCosts is what one size of project costs, in milliseconds and MiB.
type codeCosts struct{ first, again, edited, sweep, copied, stashed, space, sweepSpace figure }

func measureCode(l *lab) (*table, error) {
	var costs [2]codeCosts
	for i, times := range []int{1, growth} {
		project := filepath.Join(l.dir, "project")
		err := writeProject(l, project, times)
		for range l.runs {
			if err == nil {
				err = costs[i].measure(l, project)
			}
		}
		if err := errors.Join(err, os.RemoveAll(project)); err != nil {
			return nil, err
		}
	}
	small, large := costs[0], costs[1]
	t := newTable("Saving a job's code", "5,000 sources, 100,000 data files", "Ten times that")
	t.check("First submit, ms", under(small.first.median(), firstSubmitMS), small.first, large.first)
	t.check("Again, unchanged, ms", under(small.again.median(), secondSubmitMS), small.again, large.again)
	t.add("After one edit, ms", small.edited, large.edited)
	t.add("A sweep of 1,000, ms", small.sweep, large.sweep)
	t.add("`cp -r` of the sources alone, ms", small.copied, large.copied)
	t.add("`git stash create` after one edit, ms", small.stashed, large.stashed)
	t.add("Space, MiB", small.space, large.space)
	ratio := small.sweepSpace.median() / small.space.median()
	t.check("Space after the sweep, in copies", under(ratio, mostCopies), one(ratio), one(large.sweepSpace.median()/large.space.median()))
	ratio = large.first.median() / small.first.median()
	t.check("Growth of the time", under(ratio, mostGrowth), figure{}, one(ratio))
	ratio = large.space.median() / small.space.median()
	t.check("Growth of the space", under(ratio, mostGrowth), figure{}, one(ratio))
	return t, nil
}

// writeProject commits different sources of 4 KB each. Git neither tracks nor ignores the data beside them.
func writeProject(l *lab, dir string, times int) error {
	body := strings.Repeat("weight = weight - rate * gradient(loss)\n", 100)
	for i := range times * sourceFiles {
		folder := filepath.Join(dir, "src", fmt.Sprint("package", i/50))
		if err := errors.Join(os.MkdirAll(folder, 0o755), os.WriteFile(fmt.Sprint(folder, "/module", i, ".py"), fmt.Append(nil, "n = ", i, "\n", body), 0o644)); err != nil {
			return err
		}
	}
	for i := range times * dataFiles {
		// Each folder has one file under a thousand names, so that a million need no more room.
		folder := filepath.Join(dir, "data", fmt.Sprint("class", i/1000))
		err := os.Link(folder+"/0.jpg", fmt.Sprint(folder, "/", i%1000, ".jpg"))
		if i%1000 == 0 {
			err = errors.Join(os.MkdirAll(folder, 0o755), os.WriteFile(folder+"/0.jpg", nil, 0o644))
		}
		if err != nil {
			return err
		}
	}
	time.Sleep(time.Second) // or git would read the newest files again at every status
	return l.timeIn(dir, &figure{}, "sh", "-c", "git init -q . && git config user.name a && git config user.email a@example.com && "+
		"git config gc.auto 0 && git add src && git commit -qm sources && sync")
}

func (l *lab) timeIn(dir string, f *figure, program string, args ...string) error {
	cmd := l.command(nil, program, args...)
	cmd.Dir = dir
	return timeCommand(cmd, "", f)
}

// measure submits as a new user, behind a job that keeps the others from starting.
func (c *codeCosts) measure(l *lab, project string) error {
	home, err := os.MkdirTemp(l.dir, "home")
	if err != nil {
		return err
	}
	a := account{l, home}
	submit := func(f *figure, flags ...string) error {
		args := append([]string{"HOME=" + home, l.devtop().path, "submit", "-d", "cpu", "--after", "1"}, flags...)
		return l.timeIn(project, f, "env", args...)
	}
	edit := func() error {
		return os.WriteFile(project+"/src/package0/module0.py", []byte("# "+home+"\n"), 0o644)
	}
	train := []string{"--", "python3", "src/package0/module0.py"}
	return errors.Join(
		a.time(&figure{}, "1", "submit", "-d", "cpu", "--live", "--", "sleep", "3600"),
		submit(&c.first, train...), addCodeSize(&c.space, home), submit(&c.again, train...),
		submit(&c.sweep, append([]string{"--each", "seed=1..1000"}, append(train, "{seed}")...)...), addCodeSize(&c.sweepSpace, home),
		edit(), submit(&c.edited, train...), l.timeIn(project, &c.stashed, "git", "stash", "create"),
		l.timeIn(project, &c.copied, "cp", "-r", "src", home+"/copy"),
		a.time(&figure{}, "", "cancel", "--all"), os.RemoveAll(home), l.timeIn(project, &figure{}, "sync"),
	)
}

// addCodeSize adds the MiB of saved code under a home.
func addCodeSize(f *figure, home string) error {
	var total int64
	stores, _ := filepath.Glob(home + "/.local/state/devtop/jobs/*/code")
	if len(stores) != 1 {
		return errors.New("no code was saved")
	}
	err := filepath.Walk(stores[0], func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			total += info.Size()
		}
		return err
	})
	f.add(float64(total) / (1 << 20))
	return err
}
