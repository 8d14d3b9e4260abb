//go:build linux && cgo

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/machine"
)

func idleProcesses(t *testing.T, m *testrig.Machine, flags string) (all []machine.IdleProcess) {
	t.Helper()
	for line := range strings.Lines(expect(t, m, 0, "list --idle --json "+flags)) {
		var host machine.Idleness
		abortOn(t, json.Unmarshal([]byte(line), &host))
		all = append(all, host.Idle...)
	}
	return all
}

func TestAProcessWithNoLockIsListedIdleAndItsOwnerNudged(t *testing.T) {
	t.Parallel()
	owner := idleGPUs(t, 2)
	colleague, notebook := owner.As(t, userB), testrig.Sleeper(t, "python")
	owner.Control(t, fmt.Sprintf("PROCS=0:%d:68000:0,1:%d:9000:80", notebook, testrig.Sleeper(t)))
	idle := idleProcesses(t, colleague, "")
	_, watched := idle[0].Since.Get()
	expectEqual(t, fmt.Sprint(len(idle), idle[0].PID, watched), fmt.Sprint(1, notebook, false))

	screen := testrig.StartTerminal(t, owner.Command(t), 160, 40)
	testrig.Eventually(t, "the monitor to have seen it", func() bool { _, watched := idleProcesses(t, colleague, "")[0].Since.Get(); return watched })
	expect(t, owner, 1, "nudge 0", "nobody to nudge")
	theirs := testrig.StartTerminal(t, colleague.Command(t), 160, 40)
	theirs.WaitFor(t, "cuda:1")
	theirs.Type("!")
	theirs.WaitFor(t, "nudge the user of cuda:0")
	theirs.Type("tonight\r")
	theirs.WaitFor(t, "told root that you are waiting")
	awaitRow(t, screen, fmt.Sprint("nudged by ", userB), "tonight")
	expect(t, colleague, 75, "nudge 1", "can again at")
	expect(t, owner, 0, "list", fmt.Sprint(userB, ` is waiting for cuda:0: "tonight"`))
	expectEqual(t, owner.Run(t, "list").Stderr, "")
}

// notebookClient runs each line of its input as a cell of the devtop kernel, and prints what that shows as a line.
const notebookClient = `
import sys
from jupyter_client.manager import start_new_kernel
manager, client = start_new_kernel(kernel_name="devtop", startup_timeout=120)
for cell in sys.stdin:
    shown = []
    client.execute_interactive(cell, output_hook=lambda message: shown.append(message["content"].get("text", "")))
    print(*"".join(shown).split(), flush=True)
manager.shutdown_kernel(now=True)
`

func TestAnIdleNotebookIsFoundAndNudgedOverSSH(t *testing.T) {
	t.Parallel()
	viewer, servers := sshLab(t, "alpha", "beta", "gamma")
	owner := servers[1].Controlled(t)
	colleague := owner.As(t, userB)
	tools, err := exec.Command("../../../scripts/python-tools").Output()
	if err != nil {
		testrig.Missing(t, "there is no Python with ipykernel and jupyter_client")
	}
	python := strings.TrimSpace(string(tools)) + "/python3"
	// The login is root's, so a wrapper makes it the colleague's.
	abortOn(t, os.Remove(owner.Dir+"/bin/devtop"))
	putFile(t, owner, "bin/devtop", fmt.Sprintf("#!/bin/sh\nexec %s --reuid %d --regid %[2]d --clear-groups env '%s' %s \"$@\"\n",
		testrig.Need(t, "setpriv"), userB, strings.Join(colleague.Env, "' '"), testrig.Binary(t)))
	putFile(t, viewer, "home/.config/devtop/config.toml", `hosts = ["alpha", "beta", "gamma"]`)
	putFile(t, owner, "home/.config/devtop/config.toml", `notify = 'echo "$DEVTOP_EVENT $DEVTOP_MESSAGE" >> `+owner.Dir+`/events'`)
	expect(t, owner, 0, "kernel install -d 3 --python "+python)

	client := owner.Program(t, python, "-c", notebookClient)
	cells, _ := client.StdinPipe()
	output, _ := client.StdoutPipe()
	abortOn(t, client.Start())
	defer func() { _, _ = cells.Close(), client.Wait() }()
	shown := bufio.NewReader(output)
	cell := func(code string) string {
		fmt.Fprintln(cells, code)
		line, err := shown.ReadString('\n')
		abortOn(t, err)
		return strings.TrimSpace(line)
	}
	pid := cell("import os; print(os.getpid())")
	owner.Control(t, "PROCS=3:"+pid+":68000:0")
	testrig.Eventually(t, "its supervisor to have seen it idle", func() bool {
		idle := idleProcesses(t, viewer, "--host all")
		return len(idle) == 1 && !idle[0].Since.Or(time.Time{}).IsZero()
	})
	table := expect(t, viewer, 0, "list --idle --host all")
	expectEqual(t, hasRow(table, "beta", "cuda:3", "root", pid, "66.4G"), true)
	expect(t, viewer, 0, "nudge --host beta 3 --note tonight", "told root")
	message := fmt.Sprint(userB, ` is waiting for cuda:3: "tonight"`)
	next := cell("pass")
	expectEqual(t, strings.Contains(next, message) && cell("pass") == "", true)
	testrig.Eventually(t, "notify", func() bool { return strings.Contains(wordsIn(owner, "events"), message) })
	t.Logf("\n%sthe next cell: %s\nnotify: %s", table, next, wordsIn(owner, "events"))
}
