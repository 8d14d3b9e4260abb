//go:build linux && cgo

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/host/procinfo"
)

// runningJob is a `devtop run` whose job prints its devices and lasts until its input is closed.
type runningJob struct {
	*exec.Cmd
	input  io.WriteCloser
	output *bufio.Reader
}

const reportAndWait = `echo "$DEVTOP_DEVICES"; read -r _`

func startJob(t *testing.T, m *testrig.Machine, flags, script string) runningJob {
	t.Helper()
	job := runningJob{Cmd: m.Command(t, append(strings.Fields("run "+flags+" -- bash -c"), script)...)}
	job.input, _ = job.StdinPipe()
	output, _ := job.StdoutPipe()
	job.output = bufio.NewReader(output)
	expectNoError(t, job.Start())
	return job
}

func (j runningJob) line() string {
	line, _ := j.output.ReadString('\n')
	return strings.TrimSpace(line)
}

func (j runningJob) finish() {
	_ = j.input.Close()
	_ = j.Wait()
}

func lockRecords(m *testrig.Machine, kind string) []string {
	files, _ := filepath.Glob(m.Getenv("DEVTOP_LOCK_DIR") + "/*" + kind)
	return slices.DeleteFunc(files, func(path string) bool { // the ledger and other directories are no records
		info, err := os.Lstat(path)
		return err == nil && info.IsDir()
	})
}

func awaitRecords(t *testing.T, m *testrig.Machine, kind string, count int) {
	t.Helper()
	testrig.Eventually(t, fmt.Sprint(count, " records ", kind), func() bool { return len(lockRecords(m, kind)) == count })
}

// keeperOf finds the keeper that watches a job, by its arguments.
func keeperOf(t *testing.T, job int) (keeper int) {
	t.Helper()
	prefix := fmt.Sprint("devtop-job ", job)
	testrig.Eventually(t, "the keeper", func() bool {
		pids, _ := procinfo.PIDs()
		for _, pid := range pids {
			if p, _ := procinfo.Find(pid); strings.TrimSpace(p.Command) == prefix {
				keeper = pid
			}
		}
		return keeper > 0
	})
	return keeper
}

func killAndAwait(t *testing.T, pid int) {
	t.Helper()
	expectNoError(t, syscall.Kill(pid, syscall.SIGKILL))
	testrig.Eventually(t, "the process to end", func() bool {
		descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
		return len(descriptors) == 0
	})
}

func oneIdleGPU(t *testing.T) *testrig.Machine {
	testrig.Race(t)
	return testrig.NewMachine(t, "NVML_STANDIN_GPUS=1", "NVML_STANDIN_IDLE=all")
}

func TestRunTakesAllOrNothing(t *testing.T) {
	t.Parallel()
	testrig.Race(t)
	m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=2,5")
	expect(t, m, 75, "run -n 3 -- true", "need 3 devices, but only 2 free", "cuda:7: in use (62.5G), with no lock")
	expectEqual(t, len(lockRecords(m, "")), 0)
	expect(t, m, 0, "run -n 2 --threads 3 --lazy-alloc -- env",
		"\nCUDA_VISIBLE_DEVICES=2,5\n", "CUDA_DEVICE_ORDER=PCI_BUS_ID\n", "\nDEVTOP_DEVICE=cuda:0\n", "\nDEVTOP_DEVICES=cuda:2,cuda:5\n",
		"\nOMP_NUM_THREADS=3\n", "\nTF_FORCE_GPU_ALLOW_GROWTH=true\n", "\nXLA_PYTHON_CLIENT_PREALLOCATE=false\n", "\nCUDA_MODULE_LOADING=LAZY\n")
	awaitRecords(t, m, "", 0)
}

func TestRunKeepsItsGPUsClose(t *testing.T) {
	t.Parallel()
	for idle, want := range map[string]string{"0,3,4,5": "4,5\n", "3,4,6": "4,6\n"} {
		expectEqual(t, expect(t, testrig.NewMachine(t, "NVML_STANDIN_IDLE="+idle), 0, "run -n 2 -- printenv CUDA_VISIBLE_DEVICES"), want)
	}
}

func TestRunStaysInsideAnInheritedMask(t *testing.T) {
	t.Parallel()
	for mask, want := range map[string]string{"6,3": "3,6\n", "GPU-a5,GPU-a1": "1,5\n", "4,7,-1,0": "4,7\n"} {
		m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=all", "CUDA_VISIBLE_DEVICES="+mask)
		expect(t, m, 75, "run -n 3 --wait -- true", "hidden by CUDA_VISIBLE_DEVICES")
		expect(t, m, 75, "run -d 0 -- true", "cuda:0: hidden by CUDA_VISIBLE_DEVICES")
		expectEqual(t, expect(t, m, 0, "run -n 2 -- printenv CUDA_VISIBLE_DEVICES"), want)
	}
	expect(t, testrig.NewMachine(t, "NVML_STANDIN_IDLE=all", "CUDA_VISIBLE_DEVICES="), 75, "run -- true")
}

func TestRunUsesTheCPUOnlyWithoutGPUs(t *testing.T) {
	t.Parallel()
	const command = "run -- printenv DEVTOP_DEVICE"
	expectEqual(t, expect(t, testrig.NewMachine(t, "NVML_STANDIN_GPUS=0"), 0, command, "no GPU"), "cpu\n")
	expect(t, testrig.NewMachine(t), 0, "run -d cpu -n 2 -- true", "the job gets one and not 2")
	expect(t, testrig.NewMachine(t), 75, command)
	expect(t, testrig.NewMachine(t, "NVML_STANDIN_FAULT=mismatch"), 1, command, "mismatch")
}

func TestRunEndsAsItsCommandDoes(t *testing.T) {
	t.Parallel()
	m := oneIdleGPU(t)
	expectEqual(t, m.Run(t, "run", "--", "sh", "-c", "exit 7").Code, 7)
	terminated := m.Command(t, "run", "--", "sh", "-c", "kill -TERM $$")
	testrig.Finish(t, terminated)
	expectEqual(t, terminated.ProcessState.Sys().(syscall.WaitStatus).Signal(), syscall.SIGTERM)
	expect(t, m, 127, "run -- no-such-program", "command not found")
	expectNoError(t, os.WriteFile(m.Dir+"/plain", []byte("exit 9"), 0o644))
	expect(t, m, 126, "run -- ./plain", "permission denied")
	expectNoError(t, os.Chmod(m.Dir+"/plain", 0o755))
	expect(t, m, 9, "run --wait -- ./plain")
	awaitRecords(t, m, "", 0)
}

func TestEachCtrlCReachesTheJobOnce(t *testing.T) {
	t.Parallel()
	m := oneIdleGPU(t)
	script := `n=0; trap 'n=$((n+1)); echo "got $n."' INT; echo ready; until [ -e stop ]; do read -rt 0.05 _; done; exit $n`
	terminal := testrig.StartTerminal(t, m.Command(t, "run", "--", "bash", "-c", script), 80, 24)
	terminal.WaitFor(t, "ready")
	for n := 1; n <= 10; n++ {
		terminal.Type("\x03")
		terminal.WaitFor(t, fmt.Sprintf("got %d.", n))
	}
	expect(t, m, 75, "run -- true")
	expectNoError(t, os.WriteFile(m.Dir+"/stop", nil, 0o600))
	expectEqual(t, terminal.Wait(t), 10)
}

func TestTheKeeperIsNoChildOfTheJobAndHasASessionOfItsOwn(t *testing.T) {
	t.Parallel()
	m := oneIdleGPU(t)
	job := startJob(t, m, "", reportAndWait)
	job.line()
	keeper := keeperOf(t, job.Process.Pid)
	process, _ := procinfo.Find(keeper)
	expectEqual(t, process.Parent == job.Process.Pid, false)
	testrig.Eventually(t, "the keeper to lead a session", func() bool {
		session, _ := unix.Getsid(keeper)
		return session == keeper
	})
	job.finish()
}

func TestTheLockOutlivesAKilledKeeper(t *testing.T) {
	t.Parallel()
	m := oneIdleGPU(t)
	job := startJob(t, m, "", reportAndWait)
	job.line()
	killAndAwait(t, keeperOf(t, job.Process.Pid))
	expect(t, m, 75, "run -- true", fmt.Sprintf("until bash (pid %d) ends", job.Process.Pid))
	job.finish()
	expect(t, m, 0, "run -- true")
}

func TestTheLockOutlivesClosedDescriptorsAndDeletion(t *testing.T) {
	t.Parallel()
	m := oneIdleGPU(t)
	job := startJob(t, m, "", `for fd in $(seq 3 254); do eval "exec $fd>&-"; done; `+reportAndWait)
	job.line()
	expect(t, m, 75, "run -- true")
	expectNoError(t, os.RemoveAll(m.Getenv("DEVTOP_LOCK_DIR")))
	awaitRecords(t, m, ".hold", 1)
	expect(t, m, 75, "run -- true")
	expectNoError(t, job.Process.Kill())
	awaitRecords(t, m, "", 0)
}

func TestADaemonisedGrandchildDoesNotKeepTheLock(t *testing.T) {
	t.Parallel()
	m := oneIdleGPU(t)
	daemon, err := strconv.Atoi(strings.TrimSpace(m.Run(t, "run", "--", "sh", "-c", "setsid sleep 600 >/dev/null 2>&1 & echo $!").Stdout))
	expectNoError(t, err)
	defer killAndAwait(t, daemon)
	awaitRecords(t, m, "", 0)
	expect(t, m, 0, "run -- true")
}

func TestAClosedTerminalFreesOnlyItsForegroundJob(t *testing.T) {
	t.Parallel()
	testrig.Race(t)
	m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=all", "DEVTOP="+testrig.Binary(t))
	terminal := testrig.StartTerminal(t, m.Program(t, "bash", "--norc", "-i"), 120, 24)
	terminal.Type("$DEVTOP lock 0; nohup $DEVTOP run -d 1 -- sh -c ': >one; exec sleep 600' &\n")
	terminal.Type("$DEVTOP run -d 2 -- sh -c ': >two; exec sleep 600'\n")
	testrig.Eventually(t, "both jobs", func() bool {
		_, one := os.Stat(m.Dir + "/one")
		_, two := os.Stat(m.Dir + "/two")
		return one == nil && two == nil
	})
	defer killAndAwait(t, testrig.Device(t, m.Snapshot(t), "cuda:1").Locks[0].PID)

	terminal.Type("\x1a")
	terminal.WaitFor(t, "Stopped")
	expect(t, m, 75, "run -d 2 -- true")
	terminal.Type("fg\n")
	terminal.WaitUntil(t, "the job to resume", func(screen string) bool { return strings.Contains(screen, "fg\n$DEVTOP run -d 2") })
	terminal.Hangup()
	awaitRecords(t, m, ".hold", 1)
	snapshot := m.Snapshot(t)
	for id, locks := range map[string]int{"cuda:0": 1, "cuda:1": 1, "cuda:2": 0} {
		expectEqual(t, len(testrig.Device(t, snapshot, id).Locks), locks)
	}
}

func TestANestedRunReusesItsParentsClaim(t *testing.T) {
	t.Parallel()
	testrig.Race(t)
	m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=2,5")
	nested := "run -n 2 --wait -- " + testrig.Binary(t) + " run --wait "
	expectEqual(t, expect(t, m, 0, nested+"-- printenv CUDA_VISIBLE_DEVICES"), "2,5\n")
	expectEqual(t, expect(t, m, 0, nested+"-d 5 -- printenv CUDA_VISIBLE_DEVICES"), "5\n")
	expect(t, m, 75, nested+"-n 3 -- true", "enclosing devtop run")
}

func TestMIGInstancesConflictWithTheirGPU(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, "NVML_STANDIN_FAULT=mig:1")
	job := startJob(t, m, "-d cuda:1/0", `echo "$CUDA_VISIBLE_DEVICES"; read -r _`)
	expectEqual(t, job.line(), testrig.Device(t, m.Snapshot(t), "cuda:1/0").Key)
	expect(t, m, 75, "run -d 1 -- true", "held by you")
	expect(t, m, 0, "run -d 1/1 -- true")
	job.finish()
	awaitRecords(t, m, "", 0)
	expect(t, m.As(t, userA), 0, "lock 1")
	expect(t, m, 75, "run -d 1/2 -- true", "leased to")
}
