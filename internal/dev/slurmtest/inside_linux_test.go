package slurmtest

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
)

var printKeys = []string{"run", "--", "printenv", "DEVTOP_DEVICE_KEYS"}

func decode[T any](t testing.TB, result testrig.Result) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(result.Stdout), &value); err != nil {
		t.Fatalf("%v: %+v", err, result)
	}
	return value
}

// free returns the free devices of a node, as seen from outside any job.
func (s site) free(t testing.TB, node string) string {
	t.Helper()
	var ids []string
	for _, d := range decode[devices.Snapshot](t, s.runOn(t, node, "list", "--free", "--json")).Devices {
		ids = append(ids, d.ID)
	}
	return strings.Join(ids, " ")
}

func TestRunOnANodeThatHasAJob(t *testing.T) {
	if !inside(t) {
		return
	}
	s := login(t)
	// The variables of a job that has ended mean nothing.
	expect(t, s.with("SLURM_JOB_ID=99999", "SLURMD_NODENAME=n2").runOn(t, "n2", printKeys...), 0, testrig.GPUUUID(0))
	s.start(t, "--gres=gpu:2", "-w", "n1")
	expect(t, s.Run(t, "run", "--", "srun", "--gres=gpu:1", "true"), 2, "srun devtop run")
	expect(t, s.srun(t, "--gres=gpu:1 -w n1", printKeys...), 0, testrig.GPUUUID(2))
	// A job keeps to its GPUs whatever its mask says.
	unmasked := append([]string{"--gres=gpu:1", "-w", "n1", "env", "-u", "CUDA_VISIBLE_DEVICES", testrig.Binary(t)}, printKeys...)
	expect(t, testrig.Finish(t, s.Program(t, "srun", unmasked...)), 0, testrig.GPUUUID(2))
	s.until(t, "the allocation to show under the node's host name", func() bool { return s.free(t, "rack1") == "cuda:2 cuda:3" })
}

func TestAnAllocatedGPUIsNotFreeToOthers(t *testing.T) {
	if !inside(t) {
		return
	}
	s := login(t)
	for _, node := range []string{"n1", "n2"} { // without a type, and with one
		first := s.start(t, "--gres=gpu:1", "-w", node)
		s.start(t, "--gres=gpu:2", "-w", node)
		s.slurm(t, "scancel", first)
		s.until(t, "the allocation to show", func() bool { return s.nobody(t).free(t, node) == "cuda:0 cuda:3" })
		expect(t, s.runOn(t, node, "run", "-d", "1", "--", "true"), 75, "allocated by Slurm")
	}

	waiter := s.on(t, "n1", "run", "-n", "3", "-d", "0,1,2,3", "--wait", "--", "true")
	must(t, waiter.Start())
	single := s.on(t, "n1", "run", "--min-free", "1M", "-d", "0", "--", "sleep", "1000")
	must(t, single.Start())
	s.until(t, "the hold", func() bool { return s.free(t, "n1") == "cuda:3" })
	second := s.on(t, "n1", "run", "-n", "1", "-d", "0,1", "--wait", "--", "true")
	must(t, second.Start())
	var waiters []devices.Waiter
	s.until(t, "a waiter", func() bool {
		waiters = decode[devices.Snapshot](t, s.runOn(t, "n1", "list", "--json")).Waiters
		waiters = slices.DeleteFunc(waiters, func(w devices.Waiter) bool { return w.HeldBack != "" })
		return len(waiters) > 0
	})
	for _, w := range waiters {
		if listed := strings.Join(w.Devices, " "); listed != "cuda:0" {
			t.Errorf("a waiter lists %s", listed)
		}
	}
	s.slurm(t, "scancel", "--nodelist=n1")
	s.until(t, "the GPUs to be freed", func() bool { return !strings.Contains(s.runOn(t, "n1", "list").Stdout, "by Slurm") })
	if err := waiter.Wait(); err != nil {
		t.Errorf("the waiter for three GPUs, once Slurm had freed them: %v", err)
	}
}

func TestWhatAJobMayUseAndLease(t *testing.T) {
	inBothPartitions(t, func(t *testing.T, s site, prefix string) {
		// A job with no GPU is given none.
		expect(t, s.srun(t, "", printKeys...), 75, "has no GPU here", "--gres=gpu:1")
		expect(t, s.srun(t, "", "run", "--wait", "--", "true"), 75, "has no GPU here")
		expect(t, s.srun(t, "", "run", "-d", "cpu", "--", "printenv", "DEVTOP_DEVICES"), 0, "cpu")

		// A lease from outside does not refuse a job.
		expect(t, s.nobody(t).runOn(t, prefix+"2", "lock", "0", "--for", "1h"), 0)
		expect(t, s.runOn(t, prefix+"2", "run", "-d", "0", "--", "true"), 75, "nobody")
		expect(t, s.srun(t, "--gres=gpu:1 -w "+prefix+"2", printKeys...), 0, testrig.GPUUUID(0))

		// A lease from inside ends with its job.
		node, owner := prefix+"1", s.nobody(t)
		leases := func() int {
			return len(testrig.Device(t, decode[devices.Snapshot](t, s.runOn(t, node, "list", "--json")), "cuda:0").Locks)
		}
		id := owner.start(t, "--gres=gpu:1", "-w", node)
		expect(t, owner.srun(t, "--overlap --jobid="+id, "lock", "--for", "6h"), 0, "ends with Slurm job "+id)
		if leases() != 1 {
			t.Fatal("the lease did not outlast its step")
		}
		s.slurm(t, "scancel", id)
		s.until(t, "the lease to end", func() bool { return leases() == 0 })
		if left, _ := filepath.Glob(cluster.dir + "/locks-" + node + "/*.lease"); len(left) > 0 {
			t.Errorf("the file %s was left", left)
		}
	})
}

func TestASilentControllerOnlyWarns(t *testing.T) {
	if !inside(t) {
		return
	}
	s := login(t)
	s.start(t, "--gres=gpu:1", "-w", "n2")
	s.until(t, "the allocation to show", func() bool { return s.free(t, "n2") == "cuda:1 cuda:2 cuda:3" })
	must(t, cluster.controller.Process.Signal(syscall.SIGSTOP))
	t.Cleanup(func() { must(t, cluster.controller.Process.Signal(syscall.SIGCONT)) })
	s.until(t, "the warning", func() bool {
		return strings.Contains(expect(t, s.runOn(t, "n2", printKeys...), 0, testrig.GPUUUID(1)).Stderr, "controller does not answer")
	})
}

// countCalls puts commands before Slurm's on the PATH, which note each call.
func (s site) countCalls(t testing.TB) (counting site, calls func() []string) {
	dir := filepath.Join(s.Dir, "counting")
	must(t, os.Mkdir(dir, 0o755))
	for _, program := range []string{"squeue", "sinfo", "scontrol", "srun", "sbatch", "scancel", "sacct"} {
		if path, err := exec.LookPath(program); err == nil {
			script := "#!/bin/sh\necho " + program + " >>" + dir + "/calls\nexec " + path + " \"$@\"\n"
			must(t, os.WriteFile(filepath.Join(dir, program), []byte(script), 0o755))
		}
	}
	return s.with("PATH=" + dir + ":" + s.Getenv("PATH")), func() []string {
		noted, _ := os.ReadFile(dir + "/calls")
		return strings.Fields(string(noted))
	}
}

func TestOnlyANodeOutsideAJobAsksTheController(t *testing.T) {
	if !inside(t) {
		return
	}
	s, calls := login(t).countCalls(t)
	if _, err := os.Stat("/etc/slurm/slurm.conf"); err != nil {
		expect(t, s.with("SLURM_CONF").Run(t, printKeys...), 0)
	}
	expect(t, s.srun(t, "--gres=gpu:1", printKeys...), 0)
	if got := calls(); len(got) > 0 {
		t.Errorf("without Slurm, and in a job with a GPU, it called %q", got)
	}
	if expect(t, s.runOn(t, "n2", printKeys...), 0); strings.Join(calls(), " ") != "sinfo" {
		t.Errorf("on a node it called %q", calls())
	}
}
