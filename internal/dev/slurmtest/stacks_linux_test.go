package slurmtest

import (
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestWhyNamesTheLineOnANode(t *testing.T) {
	testrig.Need(t, "py-spy")
	if !inside(t) {
		return
	}
	testrig.Sleeper(t) // which makes the device file
	s := site{login(t).Controlled(t)}
	s = s.with("PATH=" + s.Getenv("PATH") + ":" + os.Getenv("PATH"))
	s.WriteFile(t, "train.py", `import os, time
device = open(os.environ["HOST_DEV"] + "/nvidiactl")
print(os.getpid(), end="", file=open("pid", "w"), flush=True)
time.sleep(600)
`)
	expect(t, s.Run(t, "submit", "--slurm", "--", testrig.Need(t, "/usr/bin/python3"), "train.py"), 0)
	var pid int
	s.until(t, "the job to start", func() bool {
		written, _ := os.ReadFile(s.Dir + "/pid")
		pid, _ = strconv.Atoi(string(written))
		return pid != 0
	})
	s.Control(t, fmt.Sprintf("PROCS=0:%d:9000:0", pid), "SET=0:load=30")
	expect(t, s.Run(t, "why", "--slurm", "--for", "4s"), 0, "cuda:0 is starved", "100% of the time at train.py:4, in sleep")
	expect(t, s.Run(t, "cancel", "1"), 0)
}
