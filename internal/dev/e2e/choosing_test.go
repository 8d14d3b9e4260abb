//go:build linux && cgo

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
)

const reportMaskAndWait = `echo "$DEVTOP_DEVICES $CUDA_VISIBLE_DEVICES $HIP_VISIBLE_DEVICES$ZE_AFFINITY_MASK"; read -r _`

func freeIDs(s devices.Snapshot) string {
	var ids []string
	for _, d := range s.Devices {
		if d.Free {
			ids = append(ids, d.ID)
		}
	}
	return strings.Join(ids, " ")
}

// On each machine, jobs fill every device that may be chosen. One more is refused, and with --wait
// gets the first job's device when that ends.
func TestListRunAndWaitOnEachNamedMachine(t *testing.T) {
	t.Parallel()
	var eightIDs, eightJobs []string
	for i := range 8 {
		eightIDs, eightJobs = append(eightIDs, fmt.Sprint("cuda:", i)), append(eightJobs, fmt.Sprint("cuda:", i, " ", i))
	}
	machines := map[testrig.Name]struct {
		free string
		jobs []string // each one's device and masks
	}{
		testrig.WorkstationIntel: {"cuda:0 xpu:0", []string{"cuda:0 0"}},
		testrig.WorkstationAMD:   {"cuda:0 hip:0", []string{"cuda:0 0"}},
		testrig.Laptop:           {"cuda:0 xpu:0", []string{"cuda:0 0"}},
		testrig.ColdServer:       {strings.Join(eightIDs, " "), eightJobs},
		testrig.NVSwitchServer:   {strings.Join(eightIDs, " "), eightJobs},
		testrig.MPSServer:        {"cuda:0 cuda:1", []string{"cuda:0 " + testrig.GPUUUID(0), "cuda:1 " + testrig.GPUUUID(1)}},
		testrig.WSL2:             {"cuda:0", []string{"cuda:0 0"}},
		testrig.GH200:            {"cuda:0", []string{"cuda:0 0"}},
		testrig.MIGSlurm:         {"cuda:0/1 cuda:1/0", []string{"cuda:1/0 " + testrig.MIGUUID(1, 0), "cuda:0/1 " + testrig.MIGUUID(0, 1)}},
	}
	for _, name := range testrig.Names {
		t.Run(string(name), func(t *testing.T) {
			t.Parallel()
			m, want := testrig.Named(t, name, testrig.Warm...), machines[name]
			expectEqual(t, freeIDs(m.Snapshot(t)), want.free)
			var jobs []runningJob
			for _, got := range want.jobs {
				job := startJob(t, m, "", reportMaskAndWait)
				defer job.finish()
				expectEqual(t, job.line(), got)
				jobs = append(jobs, job)
			}
			expect(t, m, 75, "run -- true", "held by you")
			waiter := startJob(t, m, "--timeout 90s", reportMaskAndWait)
			defer waiter.finish()
			awaitRecords(t, m, ".wait", 1)
			jobs[0].finish()
			expectEqual(t, waiter.line(), want.jobs[0])
		})
	}
}

func TestAJobGetsTheIntegratedGPUOnlyByName(t *testing.T) {
	t.Parallel()
	for name, integrated := range map[testrig.Name]string{testrig.WorkstationIntel: "xpu:0", testrig.WorkstationAMD: "hip:0"} {
		t.Run(string(name), func(t *testing.T) {
			t.Parallel()
			m := testrig.Named(t, name)
			byName := "run -d " + integrated + " -- printenv DEVTOP_DEVICES"
			m.Control(t, "SET=0:load=90,0:mem=9000")
			expect(t, m, 0, "list", "free, but an integrated GPU")
			expect(t, m, 75, "run -- true", "cuda:0: in use", integrated+": an integrated GPU")
			expect(t, m, 75, "run --timeout 100ms -- true", "timed out")
			expect(t, m, 0, byName, integrated)

			m.Control(t, "FAULT=mismatch")
			for _, flags := range []string{"", "--wait", "-d 0"} {
				expect(t, m, 1, "run "+flags+" -- true", "version mismatch")
			}
			expect(t, m, 0, byName, integrated)
		})
	}
}

func TestALaptopsGPUAnswersToItsUUID(t *testing.T) {
	t.Parallel()
	m, uuid := testrig.Named(t, testrig.Laptop), testrig.GPUUUID(0)
	expect(t, m.With("CUDA_VISIBLE_DEVICES="+uuid), 0, "run -- printenv DEVTOP_DEVICE_KEYS", uuid)
	m.SetAsleep(t, false)
	expectEqual(t, expect(t, m, 0, "run -d "+uuid+" -- printenv CUDA_VISIBLE_DEVICES DEVTOP_DEVICE_KEYS"), "0\n"+uuid+"\n")
}

func TestNumbersGiveWayToUUIDsWhereTheyMayShift(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, "NVML_STANDIN_GPUS=3", "NVML_STANDIN_IDLE=all")
	const job = "run -d 2 -- printenv CUDA_VISIBLE_DEVICES"
	for fault, want := range map[string]string{"": "2", "hang:0": "2", "lost:0": testrig.GPUUUID(2), "mig:0": testrig.GPUUUID(2)} {
		expectEqual(t, expect(t, m.With("NVML_STANDIN_FAULT="+fault), 0, job), want+"\n")
	}
	expect(t, m.With("NVML_STANDIN_FAULT=mig:2"), 0, job, "cannot compute")
	expect(t, m.With("NVML_STANDIN_MODEL=h100,l40s", "CUDA_VISIBLE_DEVICES=1,2"), 0, job, "different models")
}

func TestDebugLogsTheChoiceAndSlowCallsAndStaysWithDevtop(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, "NVML_STANDIN_GPUS=2", "NVML_STANDIN_IDLE=1", "NVML_STANDIN_INIT_MS=150")
	if open := expect(t, m, 0, "run --debug why.log -- ls -l /proc/self/fd"); strings.Contains(open, "why.log") {
		t.Errorf("the job inherited the log:\n%s", open)
	}
	log, err := os.ReadFile(filepath.Join(m.Dir, "why.log"))
	expectNoError(t, err)
	for _, words := range [][]string{{"slow driver call", "driver=nvidia", "call=start"}, {"passed over", "cuda:0", "in use"}, {"chosen", "cuda:1"}} {
		if !hasRow(string(log), words...) {
			t.Errorf("no line with %q in:\n%s", words, log)
		}
	}
	expect(t, m, 1, "list --debug nowhere/why.log", "--debug", "no such file")
	expect(t, m, 2, "run --debug -- true", "--debug needs")
}

func TestRunOnAHostChoosesAsItDoesHere(t *testing.T) {
	t.Parallel()
	m := sshStandIn(t)
	expect(t, m, 0, "lock 2")
	first := startJob(t, m, "--share 20G", reportAndWait)
	defer first.finish()
	expectEqual(t, first.line(), "cuda:2")
	run := "run --debug why.log --host alpha"
	expect(t, m, 0, run+" -d 2 --share 20G -- printenv DEVTOP_DEVICES", "cuda:2")
	expect(t, m, 0, run+" -- printenv DEVTOP_DEVICES", "cuda:5")
	expect(t, m, 75, run+" -n 2 -- true", "alpha cuda:2: 20.0G held by you")
}
