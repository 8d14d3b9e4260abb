//go:build linux && cgo

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/host/procinfo"
)

// trainer saves on TERM, which takes a moment and needs its worker, as a data loader's.
const trainer = `import os, signal, time
worker = os.fork()
if worker == 0:
    time.sleep(600)
def save(*_):
    time.sleep(0.3)
    if os.waitpid(worker, os.WNOHANG) == (0, 0):
        open("checkpoint", "w").write("saved")
    os._exit(0)
signal.signal(signal.SIGTERM, save)
open("started", "w").write("up")
time.sleep(600)
`

func TestACancelledTrainerSavesAndItsScriptGoesNoFurther(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 1)
	putFile(t, m, "train.py", trainer)
	submitScript(t, m, "", testrig.Need(t, "/usr/bin/python3")+" train.py | cat && echo finished > next")
	awaitWords(t, m, "started", 1)
	expect(t, m, 0, "cancel 1 --json", `"state":"cancelled"`)
	expectEqual(t, wordsIn(m, "checkpoint")+wordsIn(m, "next"), "saved")
	awaitNoProcesses(t, m)
}

func TestAJobRunsWhileWhatItLeftBehindUsesItsDevice(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 1)
	m = m.With("NVML_STANDIN_CONTROL=" + putFile(t, m, "control", ""))
	submitScript(t, m, "", `sleep 600 & echo "PROCS=0:$!:20000:0" > control; echo $! > worker`)
	submitScript(t, m, "", `sleep 600 & echo $! > agent`)
	awaitMessage(t, m, "logs 1", "the job keeps its devices")
	expectEqual(t, jobStates(t, m), "running queued")
	expect(t, m, 0, "cancel 1")
	awaitEnd(t, pidIn(t, m, "worker"))
	awaitJobStates(t, m, "cancelled done")
	_, spared := procinfo.Running(pidIn(t, m, "agent"))
	expectEqual(t, spared, true)
}

func TestEachJobHasTheLimitsOfItsOwnSubmitter(t *testing.T) {
	t.Parallel()
	const show = `echo $(nice) $(nproc) $(ulimit -Sn) $(ulimit -Hn) $(ulimit -t)`
	const tight = `ulimit -n 256; ulimit -Sn 200; ulimit -t 600; exec nice -n 1 taskset -c $(taskset -cp $$ | sed 's/.*: //; s/[,-].*//') `
	m := ordinaryJobMachine(t, 1)
	inShell := func(prefix, command string) string {
		return testrig.Finish(t, m.Program(t, "sh", "-c", prefix+command, "sh", show)).Stdout
	}
	prefixes := []string{tight, "ulimit -Sn 500; ", tight}
	for _, prefix := range prefixes {
		inShell(prefix, `devtop submit -- sh -c "$1; until [ -e endall ]; do sleep 0.05; done"`)
	}
	letEnd(t, m, "all")
	expect(t, m, 0, "wait")
	for i, prefix := range prefixes {
		expectEqual(t, expect(t, m, 0, fmt.Sprint("logs ", i+1)), inShell(prefix, `sh -c "$1"`))
	}
}

func TestEachJobHasAPortAndAHoldOfItsOwn(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 2)
	submitScript(t, m, "--each i=0,1", `echo $MASTER_PORT $PET_MASTER_PORT >> ports; echo $PPID > $DEVTOP_DEVICES; `+untilTold+" # {i}")
	if p := strings.Fields(awaitWords(t, m, "ports", 4)); p[0] != p[1] || p[2] != p[3] || p[0] == p[2] {
		t.Errorf("ports: %v", p)
	}
	for _, id := range []string{"cuda:0", "cuda:1"} {
		expectEqual(t, testrig.Device(t, m.Snapshot(t), id).Locks[0].PID, pidIn(t, m, id))
	}
	letEnd(t, m, "all")
	const show = `echo "[$MASTER_PORT $PET_MASTER_PORT]"`
	submitScript(t, m.With("MASTER_PORT=1234"), "", show)
	submitScript(t, m.With("WORLD_SIZE=2"), "", show)
	submitScript(t, m, "", show+" # --nnodes 2")
	expect(t, m, 0, "wait")
	expectEqual(t, expect(t, m, 0, "logs 3")+expect(t, m, 0, "logs 4")+expect(t, m, 0, "logs 5"), "[1234 ]\n[ ]\n[ ]\n")
}

func TestHangingNotifyCommandsDoNotPileUpAndNoneIsLost(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 4)
	putFile(t, m, "home/.config/devtop/config.toml", "notify = 'cd "+m.Dir+"; echo $DEVTOP_EVENT >> told; until [ -e endall ]; do sleep 0.2; done'")
	submitScript(t, m, "--each i=1..10", "exit {i}")
	expect(t, m, 1, "wait", "10 failed")
	awaitWords(t, m, "told", 4)
	testrig.Eventually(t, "the other supervisors to leave", func() bool { return len(titled(m, "devtop-job")) == 4 })
	letEnd(t, m, "all")
	awaitNoProcesses(t, m)
	expectEqual(t, strings.Count(wordsIn(m, "told"), "job_ended"), 10)
	expectEqual(t, strings.Count(wordsIn(m, "told"), "sweep_ended"), 1)
}
