//go:build linux && cgo

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/usage"
)

// computeOn is shell that puts the running shell on a stand-in GPU, with so many MiB.
func computeOn(gpu, mib int) string {
	return fmt.Sprintf(`exec 3>>"$HOST_DEV/nvidiactl"; echo PROCS=%d:$$:%d:50 >>"$NVML_STANDIN_CONTROL"; `, gpu, mib)
}

// deviceMachine is an ordinary user's, whose jobs can use computeOn.
func deviceMachine(t *testing.T, gpus int) *testrig.Machine {
	m := ordinaryJobMachine(t, gpus).Controlled(t)
	abortOn(t, os.WriteFile(m.Getenv("HOST_DEV")+"/nvidiactl", nil, 0o666))
	abortOn(t, os.Chmod(m.Getenv("HOST_DEV")+"/nvidiactl", 0o666))
	return m
}

func startScript(t *testing.T, m *testrig.Machine, script string) {
	cmd := m.Program(t, "sh", "-c", script)
	abortOn(t, cmd.Start())
	go func() { _ = cmd.Wait() }()
}

// groupSizes returns the number of ranks of each group, once there are so many in all.
func groupSizes(t *testing.T, m *testrig.Machine, ranks int) (sizes []int) {
	testrig.Eventually(t, "the ranks", func() bool { return len(testrig.Device(t, m.Snapshot(t), "cuda:0").Processes) == ranks })
	var snapshot devices.Snapshot
	abortOn(t, json.Unmarshal([]byte(expect(t, m, 0, "record --count 1")), &snapshot))
	for _, j := range snapshot.Jobs {
		sizes = append(sizes, len(j.Ranks))
	}
	slices.Sort(sizes)
	return sizes
}

func TestAProcessIsPartOfAHoldOnlyByDescentOrMark(t *testing.T) {
	t.Parallel()
	m := deviceMachine(t, 1)
	putFile(t, m, "rank", "#!/bin/sh\n"+computeOn(0, 100)+"exec sleep 600")
	expect(t, m, 0, "lock 0")
	startScript(t, m, "exec ./rank") // the notebook
	// One rank has left its parent, and one has lost the mark.
	startScript(t, m, `exec devtop run -- sh -c '(./rank &); env -u DEVTOP_CLAIM ./rank & wait'`)
	expectEqual(t, fmt.Sprint(groupSizes(t, m, 3)), "[1 2]")
}

func TestRunsOfOneLauncherAreSeparateJobs(t *testing.T) {
	t.Parallel()
	m := deviceMachine(t, 1)
	putFile(t, m, "rank", "#!/bin/sh\n"+computeOn(0, 100)+"exec sleep 600")
	putFile(t, m, "launcher", "#!/bin/sh\nfor i in 1 2 3; do devtop run --wait --share 1G -- ./rank & done; wait")
	startScript(t, m, "exec ./launcher")
	expectEqual(t, fmt.Sprint(groupSizes(t, m, 3)), "[1 1 1]")
}

func awaitReason(t *testing.T, m *testrig.Machine, id, words string) {
	t.Helper()
	testrig.Eventually(t, "job "+id+" to wait for: "+words, func() bool { return strings.Contains(listedJobs(t, m, id)[0].Reason, words) })
}

func TestASubmittedJobWaitsForAFreeDeviceAndHasItsOwnFigures(t *testing.T) {
	t.Parallel()
	m := deviceMachine(t, 1)
	notebook := computeOn(0, 39_000) + "until [ -e closed ]; do sleep 0.05; done"
	expect(t, m, 0, "lock 0")
	startScript(t, m, notebook)
	groupSizes(t, m, 1)
	submitScript(t, m, "", "true")
	submitScript(t, m, "-d 0", "true")
	awaitReason(t, m, "1", "cuda:0 is in use")
	awaitReason(t, m, "2", "cuda:0 is in use")
	expect(t, m, 0, "cancel 2")
	putFile(t, m, "closed", "")
	awaitJobStates(t, m, "done cancelled")

	// The job also strays, so that its log shows when it has been read.
	m = deviceMachine(t, 2)
	submitScript(t, m, "-d 1", computeOn(1, 2000)+"echo >started; until [ -e joined ]; do sleep 0.05; done; "+computeOn(0, 500)+untilTold)
	testrig.Eventually(t, "the job", func() bool { _, err := os.Stat(m.Dir + "/started"); return err == nil })
	startScript(t, m, computeOn(1, 39_000)+"touch joined; exec sleep 600")
	const stray = "ran on cuda:0, which is not its device"
	testrig.Eventually(t, "the job's log to tell", func() bool {
		log, _ := os.ReadFile(jobStore(m) + "/logs/1.log")
		return strings.Contains(string(log), stray)
	})
	letEnd(t, m, "1")
	testrig.Eventually(t, "the notice", func() bool { return strings.Contains(m.Run(t, "jobs").Stderr, "job 1: its process") })
	awaitJobStates(t, m, "done")
	expect(t, m, 0, "jobs", stray)
	j := listedJobs(t, m, "")[0]
	expectEqual(t, j.PeakMemoryBytes.Or(0), 2000<<20)
	expectEqual(t, j.Findings[0].Kind, usage.WrongDevice)
}

func TestARunOnAnotherDeviceIsReported(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	m := deviceMachine(t, 2)
	putFile(t, m, "job", "#!/bin/sh\n"+computeOn(0, 500)+`until [ -e "$DEVTOP_LOCK_DIR"/notices/*.notice ]; do sleep 0.1; done`)
	result := testrig.Finish(t, m.Program(t, "sh", "-c", "devtop run -d 1 -- ./job 2>&1 | cat"))
	expectEqual(t, strings.Contains(result.Stdout, "ran on cuda:0, which is not its device"), true)
	expect(t, m, 0, "list", "your job (pid", "ran on cuda:0")
}

func TestTheMaskReachesACleanContainerAndNoLaterJob(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 2, "APPTAINERENV_CUDA_VISIBLE_DEVICES=0")
	const show = "printenv APPTAINERENV_CUDA_VISIBLE_DEVICES SINGULARITYENV_CUDA_VISIBLE_DEVICES APPTAINERENV_CUDA_DEVICE_ORDER"
	expectEqual(t, expect(t, m, 0, "run -d 1 -- "+show), "1\n1\nPCI_BUS_ID\n")
	expect(t, m, 0, "run -d 0 -- devtop submit -d 1 -- "+show)
	expect(t, m, 0, "wait")
	expectEqual(t, expect(t, m, 0, "logs 1"), "1\n1\nPCI_BUS_ID\n")
	expect(t, m, 0, "lock 1")
	expect(t, m, 0, "env --dotenv", "APPTAINERENV_CUDA_VISIBLE_DEVICES=1\n")
}

func TestOnlyTheGPUsAfterALostOneAreNamedByUUID(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 3, "NVML_STANDIN_FAULT=lost:1")
	expectEqual(t, expect(t, m, 0, "run -d 0 -- printenv CUDA_VISIBLE_DEVICES"), "0\n")
	expectEqual(t, expect(t, m, 0, "run -d 2 -- printenv CUDA_VISIBLE_DEVICES"), testrig.GPUUUID(2)+"\n")
}

func TestASweepWithNoTimeLimitMindsBookings(t *testing.T) {
	t.Parallel()
	base := jobMachine(t, 2)
	colleague, m := base.As(t, 5301), base.Ordinary(t)
	book := func(gpu string, in time.Duration) {
		t.Helper()
		expectEqual(t, colleague.Run(t, "lock", gpu, "--from", "in "+in.String(), "--for", "1h").Code, 0)
	}
	book("0", 30*time.Minute)
	book("1", 2*time.Hour)
	submitScript(t, m, "--each i=1,2", untilTold+" # {i}")
	testrig.Eventually(t, "the notice", func() bool { return strings.Contains(m.Run(t, "jobs").Stderr, "job 1: cuda:1 is booked by") })
	awaitReason(t, m, "2", "cuda:0 is booked by")
	expect(t, m, 0, "logs 1", "will keep them waiting")

	// Once a job of the sweep is known to be short, the next fits before the nearer booking too.
	expect(t, m, 0, "exclude 1")
	letEnd(t, m, "all")
	awaitJobStates(t, m, "done done")
	expectEqual(t, fmt.Sprint(listedJobs(t, m, "2")[0].Devices), "[cuda:0]")
}

func TestAnEstimateLeavesRoomForABooking(t *testing.T) {
	t.Parallel()
	base := jobMachine(t, 1)
	colleague, m := base.As(t, 5301), base.Ordinary(t)
	expect(t, colleague, 0, "lock 0 --for 2h")
	expectEqual(t, colleague.Run(t, "lock", "0", "--from", "in 2h", "--for", "6h").Code, 0)
	submitScript(t, m, "--time 1h", "true")
	awaitReason(t, m, "1", "#1")
	bookings, err := lockfile.At(m.Getenv("DEVTOP_LOCK_DIR")).Scan(lockfile.Booking)
	abortOn(t, err)
	_, waiters := readQueue(t, m)
	expectEqual(t, waiters[0].EstimatedStart.UnixNano(), bookings[0].Expires)
	expect(t, m, 0, "queue", "starts by")
}

func TestTheKeyThatLeasesSaysHowToUndoIt(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 1)
	terminal := testrig.StartTerminal(t, m.Command(t), 80, 24)
	terminal.WaitFor(t, "cuda:0")
	terminal.Type("l")
	awaitRow(t, terminal, "leased cuda:0 for 4h", "press l again to undo it")
	terminal.Type("l")
	terminal.WaitFor(t, "ended your lease")
}

func TestTheManualsDockerRecipeCanBeEndedAndGetsItsGPU(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../../docs/sharing.md")
	abortOn(t, err)
	recipe := regexp.MustCompile(`(?m)^devtop run .*docker run.*$`).Find(manual)
	m := ordinaryJobMachine(t, 1)
	putFile(t, m, "bin/docker", "#!/bin/sh\necho \"$@\"")
	result := testrig.Finish(t, m.Program(t, "sh", "-c", string(recipe)))
	expectEqual(t, hasRow(result.Stdout, " --init ", `"device=`+testrig.GPUUUID(0)+`"`), true)
}
