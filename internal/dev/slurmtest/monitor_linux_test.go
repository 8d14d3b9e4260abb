package slurmtest

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
)

var idle = flag.Duration("idle", 0, "count the calls to the controller of a monitor that is idle for this long")

// busy makes GPU i's load 95 - 5i percent, so that a load tells which GPUs are meant.
func (s site) busy() site { return s.with("NVML_STANDIN_IDLE") }

func (s site) monitor(t *testing.T, args ...string) *testrig.Terminal {
	return testrig.StartTerminal(t, s.Command(t, args...), 140, 30)
}

func (s site) see(t *testing.T, screen *testrig.Terminal, patterns ...string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Log(screen.Screen())
		}
	}()
	for _, pattern := range patterns {
		s.until(t, pattern, func() bool { return regexp.MustCompile(pattern).MatchString(screen.Screen()) })
	}
}

func (s site) steps(t testing.TB) int {
	return strings.Count(s.slurm(t, "squeue", "--steps", "-h", "-o", "%j"), "devtop")
}

func TestTheMonitorOnATwoNodeJobAndOnJobsThatShareANode(t *testing.T) {
	inBothPartitions(t, func(t *testing.T, s site, prefix string) {
		s = s.busy().nobody(t)
		small := s.start(t, "--gres=gpu:1", "-w", prefix+"2", "-J", "small|\x1b[2J\nname")
		wide := s.start(t, "--gpus=7", "-N2", "-J", "wide", "--time=3:00:00")
		waiting := s.queue(t, "--gres=gpu:1", "-w", prefix+"2", "-J", "waiting")

		screen := s.monitor(t, "--slurm")
		s.see(t, screen, "2 running, 1 pending",
			small+` +small\|.*name +`+prefix+`2 +1 .* 95% .* working`,
			wide+` +wide +[23]h\S* +`+prefix+`1 +4 .* 88% .*\n.* `+prefix+`2 +3 .* 85% `,
			waiting+` +waiting .* pending`)
		if steps := s.steps(t); steps != 3 {
			t.Errorf("%d steps for three nodes of jobs", steps)
		}
		screen.Type("jj\r")
		s.see(t, screen, `devtop +`+prefix+`2 job `+wide)
		if prefix == "n" {
			s.see(t, screen, `> cuda:1 `, "not given to Slurm job")
		}
		screen.Type("\x1b")

		s.slurm(t, "scancel", small)
		s.see(t, screen, small+` .* ended`, waiting+` +waiting +`+prefix+`2 +1 .* 95% `, wide+` .* 88% `)
		screen.Type("q")
		if code := screen.Wait(t); code != 0 {
			t.Errorf("exit code %d", code)
		}
		if steps := s.steps(t); steps != 0 {
			t.Errorf("%d steps are left after quitting", steps)
		}
	})
}

func TestTheDemoNeedsNoSlurmAndFitsAnyScreen(t *testing.T) {
	t.Parallel()
	s := site{testrig.NewMachine(t, "PATH=/nowhere")}
	screen := s.monitor(t, "--slurm", "--demo")
	s.see(t, screen, "SIMULATED", `48211 +pretrain .* gpu07 +2 `, "pending: Resources", "cuda:4 load")
	screen.Type("jjjj\r")
	s.see(t, screen, "has no node to open")
	for _, keys := range []string{"u\x1b", "J\x1b", "?\x1b", "l", "kk", "\r\r\x1b\x1b"} {
		for _, size := range [][2]int{{1, 1}, {20, 5}, {45, 14}, {250, 70}} {
			screen.Resize(size[0], size[1])
			screen.Type(keys)
		}
	}
	screen.Type("q")
	if code := screen.Wait(t); code != 0 {
		t.Errorf("exit code %d\n%s", code, screen.Screen())
	}
}

func TestAKilledMonitorLeavesNoStep(t *testing.T) {
	if !inside(t) {
		return
	}
	s := login(t)
	id := s.start(t, "--gres=gpu:1", "-N2")
	cmd := s.Command(t, "--slurm-job", id)
	s.see(t, testrig.StartTerminal(t, cmd, 120, 30), `n1 +1 .*%.*\n.* n2 +1 .*%`)
	if steps := s.steps(t); steps != 2 {
		t.Fatalf("%d steps for two nodes", steps)
	}
	must(t, cmd.Process.Kill())
	s.until(t, "the steps to end", func() bool { return s.steps(t) == 0 })
}

func TestListAndWhyKeepToEachJobsGPUs(t *testing.T) {
	inBothPartitions(t, func(t *testing.T, s site, prefix string) {
		s = s.busy()
		first := s.start(t, "--gres=gpu:1", "-w", prefix+"2")
		second := s.start(t, "--gpus-per-task=1", "-n2", "-N1", "-w", prefix+"2")
		third := s.start(t, "--gpus=h100:1")
		none := s.start(t)
		got := map[string]string{}
		for line := range strings.Lines(expect(t, s.Run(t, "list", "--slurm", "--json"), 0).Stdout) {
			var snapshot devices.Snapshot
			must(t, json.Unmarshal([]byte(line), &snapshot))
			got[snapshot.SlurmJob] = ""
			for _, d := range snapshot.Devices[1:] {
				got[snapshot.SlurmJob] += d.Key
			}
		}
		want := map[string]string{first: testrig.GPUUUID(0), second: testrig.GPUUUID(1) + testrig.GPUUUID(2), third: testrig.GPUUUID(3), none: ""}
		if !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		t.Log(expect(t, s.Run(t, "list", "--slurm"), 0, prefix+"2 job "+second, "running").Stdout)
		why := expect(t, s.Run(t, "why", "--slurm-job", second, "--for", "1s"), 0, prefix+"2 job "+second).Stdout
		if t.Log(why); strings.Count(why, " is ") < 2 || strings.Contains(why, "cuda:3") {
			t.Errorf("why is not about the job's two GPUs")
		}
		if steps := s.steps(t); steps != 0 {
			t.Errorf("%d steps are left", steps)
		}
	})
}

func TestEachFaultGetsAPlainLine(t *testing.T) {
	if !inside(t) {
		return
	}
	s := login(t)
	expect(t, s.with("PATH=/nowhere").Run(t, "list", "--slurm"), 1, "there is no Slurm here")
	expect(t, s.Run(t, "list", "--slurm"), 0, "none of your Slurm jobs is running")
	expect(t, s.Run(t, "list", "--slurm-job", "99999"), 1, "may have ended")
	expect(t, s.Run(t, "list", "--slurm-job", "1;2"), 2, "takes an id")
	good, refusing := s.start(t, "--gres=gpu:1"), s.start(t, "--gres=gpu:1")
	expect(t, s.nobody(t).Run(t, "list", "--slurm-job", good), 1, "belongs to root")
	expect(t, s.Run(t, "list", "--slurm", "--remote-path", "/nowhere/devtop"), 1, "cannot be run there")

	// This srun asks one job for more than it has, so that the controller refuses the step.
	write(t, "refusing/srun", fmt.Sprintf("#!/bin/sh\n[ \"$1\" = --jobid=%s ] && set -- --gres=gpu:3 \"$@\"\nexec %s \"$@\"\n", refusing, testrig.Need(t, "srun")), 0o755)
	expect(t, s.with("PATH="+cluster.dir+"/refusing:"+s.Getenv("PATH")).Run(t, "list", "--slurm"), 1,
		"Unable to create step for job "+refusing, "job "+good+"  cuda:0")

	write(t, "down/slurm.conf", strings.NewReplacer("16817", "16999", "MessageTimeout=20", "MessageTimeout=1").Replace(slurmConf), 0o644)
	down := s.with("SLURM_CONF=" + cluster.dir + "/down/slurm.conf")
	expect(t, down.Run(t, "list", "--slurm"), 1, "controller does not answer")
	expect(t, down.Run(t, "submit", "--slurm", "--", "true"), 1, "nothing was queued", "controller does not answer")
	s.see(t, down.monitor(t, "--slurm"), "! the Slurm controller does not answer")
}

func TestAnIdleMonitorAsksEvery30Seconds(t *testing.T) {
	if *idle == 0 {
		t.Skip("it takes -idle 10m")
	}
	if !inside(t) {
		return
	}
	s := login(t)
	s.start(t, "--gres=gpu:2", "-N2")
	s.start(t, "--gres=gpu:1")
	counting, calls := s.countCalls(t)
	s.see(t, counting.monitor(t, "--slurm"), `(?s)(n[12] +[12] [^\n]*%.*){3}`)
	before := len(calls())
	s.slurm(t, "sdiag", "--reset")
	time.Sleep(*idle)
	_, received, _ := strings.Cut(s.slurm(t, "sdiag"), "statistics by message type")
	during := calls()[before:]
	t.Logf("to start: %q\nin %v: %d calls, %q\nthe controller received:%s", calls()[:before], *idle, len(during), during, received)
	if len(during) > int(*idle/(30*time.Second))+1 {
		t.Error("that is too many")
	}
}
