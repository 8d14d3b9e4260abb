package slurmtest

import (
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestASlurmJobRunsItsSavedCode(t *testing.T) {
	testrig.Need(t, "/usr/bin/python3")
	if !inside(t) {
		return
	}
	s := login(t).with("PYTHONPATH=/nowhere")
	edit := func(version string) {
		s.WriteFile(t, "work/train.py", "print('"+version+"', open('best.yaml').read())")
	}
	s.WriteFile(t, "work/best.yaml", "none")
	edit("first")
	for _, args := range [][]string{
		{"--", "sh", "-c", "until [ -e go ]; do sleep 0.1; done; printf found > best.yaml"},
		{"--after", "1", "--each", "n=1,2", "--", "/usr/bin/python3", "train.py", "{n}"},
	} {
		submit := s.Command(t, append([]string{"submit", "--slurm"}, args...)...)
		submit.Dir += "/work"
		expect(t, testrig.Finish(t, submit), 0)
	}
	edit("second")
	expect(t, s.Run(t, "set", "3", "--new-code"), 0)
	edit("third")
	s.WriteFile(t, "work/go", "")
	if jobs := s.finish(t); jobs[1].Code.ID == jobs[2].Code.ID {
		t.Error("both have the same code")
	}
	expect(t, s.Run(t, "logs", "2"), 0, "first found\n")
	expect(t, s.Run(t, "logs", "3"), 0, "second found\n")
	expect(t, s.Run(t, "jobs", "3"), 0, "restored     train.py")
}
