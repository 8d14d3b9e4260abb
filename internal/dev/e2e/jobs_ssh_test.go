//go:build linux && cgo

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/job"
)

func TestASweepOutlivesItsLoginAndOnlyFailuresAreRetried(t *testing.T) {
	t.Parallel()
	needRemoteTerminal(t)
	viewer, servers := sshLab(t, "alpha")
	server := servers[0]
	t.Cleanup(func() { killEverything(t, server.Machine) })
	putFile(t, server.Machine, "train", `#!/bin/sh
echo $1 >> ran; echo "seed $1"; `+untilTold+`; [ $(($1 % 10)) != 0 ] || [ -e mended ]`)
	login := testrig.StartTerminal(t, viewer.Program(t, viewer.Dir+"/bin/ssh", "-t", "alpha",
		"cd "+server.Dir+" && devtop submit --each seed=1..30 -- ./train {seed} && exec bash -c 'exec -a login sleep 600'"), 100, 40)
	login.WaitFor(t, "queued 30 jobs")
	testrig.Eventually(t, "the login to idle", func() bool { return len(titled(server.Machine, "login")) == 1 })
	server.setCut(true)
	login.Wait(t)
	testrig.Eventually(t, "the login to end", func() bool { return len(titled(server.Machine, "login")) == 0 })
	letEnd(t, server.Machine, "all")
	awaitWords(t, server.Machine, "ran", 30) // with no command's help
	server.setCut(false)

	expect(t, viewer, 1, "wait --host alpha", "27 done, 3 failed")
	for i, j := range listedJobs(t, viewer, "--host alpha") {
		expectEqual(t, j.State == job.Failed, (i+1)%10 == 0)
		expectEqual(t, expect(t, server.Machine, 0, fmt.Sprint("logs ", j.ID)), fmt.Sprintf("seed %d\n", i+1))
	}
	expectEqual(t, expect(t, viewer, 0, "logs --host alpha 20"), "seed 20\n")
	putFile(t, server.Machine, "mended", "")
	expectEqual(t, expect(t, viewer, 0, "retry --failed --host alpha"), "31\n32\n33\n")
	waiting := testrig.StartTerminal(t, viewer.Command(t, "wait", "--host", "alpha"), 100, 10)
	waiting.WaitFor(t, "30 done")
	expectEqual(t, waiting.Wait(t), 0)
	again := strings.Fields(wordsIn(server.Machine, "ran"))[30:]
	slices.Sort(again)
	expectEqual(t, strings.Join(again, " "), "10 20 30")

	putFile(t, viewer, "sweep", "echo \"[$TOKEN] $PWD\"\r\n")
	expectEqual(t, expect(t, viewer.With("TOKEN=local"), 0, "submit --host alpha --cwd "+server.Dir+" -f sweep"), "34\n")
	expectEqual(t, expect(t, viewer, 0, "logs -f --host alpha 34"), "[] "+server.Dir+"\n")
	expect(t, viewer, 2, "cancel --host alpha 99", "alpha: there is no job 99")
	expect(t, viewer, 2, "jobs --host alpha 99", "alpha: there is no job 99")
}

func TestAHostWithoutDevtopGetsAPlainMessage(t *testing.T) {
	t.Parallel()
	m := sshStandIn(t)
	for _, command := range []string{"jobs", "wait", "submit"} {
		args := map[string]string{"submit": " -- true"}[command]
		expect(t, m, 1, command+" --host bare --remote-path /missing"+args, "bare: /missing not found there")
	}
}
