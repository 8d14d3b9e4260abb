//go:build linux && cgo

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestSSHMonitorLeasesGoesStaleRecoversAndLeavesNothing(t *testing.T) {
	t.Parallel()
	testrig.Race(t)
	viewer, far := sshLab(t, "alpha", "beta")
	terminal := testrig.StartTerminal(t, viewer.Command(t, "--host", "alpha, beta", "--interval", "200ms"), 140, 40)
	awaitRow(t, terminal, "alpha", "H100")
	awaitRow(t, terminal, "beta", "H100")

	terminal.Type("\r")
	terminal.WaitFor(t, "cuda:7")
	for _, step := range []struct {
		key  string
		done func(devices.Status) bool
	}{
		{"l", func(d devices.Status) bool { return len(d.Locks) == 1 && d.Locks[0].Kind == devices.ClaimLease }},
		{"d", func(d devices.Status) bool { return d.Default }},
		{"x", func(d devices.Status) bool { return d.Excluded }},
	} {
		terminal.Type(step.key)
		testrig.Eventually(t, step.key+" to act on alpha", func() bool { return step.done(testrig.Device(t, far[0].Snapshot(t), "cuda:0")) })
	}
	if d := testrig.Device(t, far[1].Snapshot(t), "cuda:0"); d.State != devices.StateFree {
		t.Errorf("beta's cuda:0 is %s", d.State)
	}
	terminal.Type("\x1b")
	awaitRow(t, terminal, "beta", "H100")

	far[1].setCut(true)
	awaitRow(t, terminal, "beta", "stale", "onnection")
	awaitNoProcesses(t, far[1].Machine)
	far[1].setCut(false)
	terminal.WaitUntil(t, "beta to recover", func(screen string) bool {
		return hasRow(screen, "beta", "H100") && !strings.Contains(screen, "onnection") && len(processesOf(far[1].Machine)) > 0
	})

	terminal.Type("q")
	if code := terminal.Wait(t); code != 0 {
		t.Errorf("exit code %d", code)
	}
	terminal.Restored(t)
	far[0].Run(t, "unlock") // the lease's keeper stays until then
	awaitNoProcesses(t, viewer, far[0].Machine, far[1].Machine)
}

func TestSSHKilledViewerLeavesNothing(t *testing.T) {
	t.Parallel()
	viewer, far := sshLab(t, "alpha")
	cmd := viewer.Command(t, "--host", "alpha", "--interval", "1m")
	testrig.StartTerminal(t, cmd, 120, 30).WaitFor(t, "H100")
	abortOn(t, cmd.Process.Kill())
	awaitNoProcesses(t, viewer, far[0].Machine)
}

func TestSSHRunKeepsArgumentsAndExitCode(t *testing.T) {
	t.Parallel()
	testrig.Race(t)
	viewer, far := sshLab(t, "alpha", "beta")
	far[0].Run(t, "exclude", "0-7")
	words := []string{"two words", "", "it's", `"$HOME" \`, "*", "a\nb", "--host"}
	const note = `it's "$(mine)" \`
	script := `devtop queue --json >"$TMPDIR/queue"; printf '[%s]' "$DEVTOP_DEVICES" "$@"; cat; echo oops >&2; exit 7`
	cmd := viewer.Command(t, append([]string{
		"run", "--host", "alpha,beta", "-d", "2,3", "--min-free", "1.5 gb", "--note", note, "--", "sh", "-c", script, "sh",
	}, words...)...)
	cmd.Stdin = strings.NewReader("input\n")
	result := testrig.Finish(t, cmd)
	if want := "[cuda:2,cuda:3][" + strings.Join(words, "][") + "]input\n"; result.Code != 7 || result.Stdout != want ||
		!strings.Contains(result.Stderr, "running on beta") || !strings.Contains(result.Stderr, "oops") {
		t.Errorf("got %+v\nwant %q", result, want)
	}
	quoted, _ := json.Marshal(note)
	if queue, _ := os.ReadFile(far[1].Dir + "/tmp/queue"); !strings.Contains(string(queue), string(quoted)) {
		t.Errorf("beta's locks during the job: %s", queue)
	}
}

func TestSSHRunOnATerminalGetsCtrlC(t *testing.T) {
	t.Parallel()
	needRemoteTerminal(t)
	viewer, far := sshLab(t, "beta")
	terminal := testrig.StartTerminal(t, viewer.Command(t, "run", "--host", "beta", "--", "sh", "-c", "test -t 0 && echo on a terminal; exec sleep 600"), 80, 24)
	terminal.WaitFor(t, "on a terminal")
	terminal.Type("\x03")
	terminal.Wait(t)
	awaitNoProcesses(t, viewer, far[0].Machine)
}

func TestSSHPromptsBecomeReasons(t *testing.T) {
	t.Parallel()
	viewer, _ := sshLab(t, "alpha", "beta")
	terminal := testrig.StartTerminal(t, viewer.Command(t, "--host", "stranger,keyless,behind,alpha"), 160, 30)
	awaitRow(t, terminal, "stranger", "unknown host key")
	awaitRow(t, terminal, "behind", "unknown host key")
	awaitRow(t, terminal, "keyless", "no key was accepted")
	awaitRow(t, terminal, "alpha", "H100")
	for _, leak := range []string{"fingerprint", "password:", "Authorised"} {
		if strings.Contains(string(terminal.Raw()), leak) {
			t.Errorf("%q reached the screen", leak)
		}
	}
}

func TestSSHRemotePath(t *testing.T) {
	t.Parallel()
	viewer, far := sshLab(t, "alpha")
	moved := far[0].Dir + "/dev top"
	abortOn(t, os.Rename(far[0].Dir+"/bin/devtop", moved))
	if r := viewer.Run(t, "list", "--host", "alpha", "--remote-path", "devtop-absent"); r.Code != 1 || !strings.Contains(r.Stderr, "--remote-path") {
		t.Errorf("%+v", r)
	}
	putFile(t, viewer, "home/.config/devtop/config.toml", "hosts = ['alpha']\nremote_path = '"+moved+"'\n")
	if r := viewer.Run(t, "list", "--host", "all"); r.Code != 0 || !hasRow(r.Stdout, "alpha", "cuda:0") {
		t.Errorf("%+v", r)
	}
}

func TestSSHPlainSessionEndsWithItsLink(t *testing.T) {
	t.Parallel()
	needRemoteTerminal(t)
	viewer, far := sshLab(t, "alpha")
	terminal := testrig.StartTerminal(t, viewer.Program(t, viewer.Dir+"/bin/ssh", "-t", "alpha", "devtop"), 100, 30)
	terminal.WaitFor(t, "cuda:7")
	far[0].setCut(true)
	terminal.Wait(t)
	awaitNoProcesses(t, far[0].Machine)
}

func TestDeadHostHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	m := sshStandIn(t)
	terminal := testrig.StartTerminal(t, m.Command(t, "--host", "dead,alpha,beta"), 120, 30)
	awaitRow(t, terminal, "alpha", "H100")
	awaitRow(t, terminal, "beta", "H100")
	awaitRow(t, terminal, "dead", "not answering")
	terminal.Type("q")
	terminal.Wait(t)
	awaitNoProcesses(t, m)

	list := m.Command(t, "list", "--host", "dead,alpha,beta")
	terminal = testrig.StartTerminal(t, list, 160, 60)
	awaitRow(t, terminal, "alpha", "cuda:7")
	awaitRow(t, terminal, "beta", "cuda:7")
	abortOn(t, list.Process.Signal(syscall.SIGINT)) // fails if it had already given up on dead
	if code := terminal.Wait(t); code == 0 {
		t.Error("an incomplete list exited with 0")
	}
	awaitNoProcesses(t, m)

	if r := m.Run(t, "run", "--host", "dead,busy,beta", "--", "printenv", "FAR_HOST"); r.Stdout != "beta\n" || strings.Contains(r.Stderr, "dead") {
		t.Errorf("%+v", r)
	}
	awaitNoProcesses(t, m)
}

func TestListOfHosts(t *testing.T) {
	t.Parallel()
	m := sshStandIn(t)
	free := m.Run(t, "list", "--host", "alpha,busy", "--host", "beta,alpha", "--free")
	if strings.Count(free.Stdout, "cuda:") != 4 || !hasRow(free.Stdout, "beta", "cuda:5") || strings.Contains(free.Stdout, "busy") {
		t.Errorf("%+v", free)
	}
	hosts := map[string]string{}
	for _, s := range recordLines(t, m.Run(t, "list", "--host", "alpha,beta", "--json", "--demo").Stdout) {
		hosts[s.Host] = s.Simulated
	}
	if len(hosts) != 2 || hosts["alpha"] != "SIMULATED" || hosts["beta"] != "SIMULATED" {
		t.Errorf("hosts %v", hosts)
	}
	for _, flag := range []string{"--host=-v", "--host=a;b", "--host=", "--host=all", "--remote-path=x"} {
		if r := m.Run(t, "list", flag); r.Code != 2 {
			t.Errorf("%s: %+v", flag, r)
		}
	}
}

func TestRunOnHostsRefusesWaitsAndNeverRunsTwice(t *testing.T) {
	t.Parallel()
	m := sshStandIn(t)
	if r := m.Run(t, "run", "--host", "alpha,beta", "--", "sh", "-c", "echo ran; exit 75"); r.Code != 75 || r.Stdout != "ran\n" {
		t.Errorf("a command's own 75: %+v", r)
	}
	if r := m.Run(t, "run", "--host", "busy,alpha", "-n", "3", "--", "echo", "ran"); r.Code != 75 || r.Stdout != "" || !hasRow(r.Stderr, "busy cuda:2", "in use") {
		t.Errorf("a refusal: %+v", r)
	}
	if r := m.Run(t, "run", "--host", "busy", "--wait", "--timeout", "200ms", "--", "echo", "ran"); r.Code != 75 || r.Stdout != "" || !strings.Contains(r.Stderr, "200ms") {
		t.Errorf("a wait that times out: %+v", r)
	}
	if r := m.Run(t, "run", "--host", "alpha", "--", "no-such-program"); r.Code != 127 {
		t.Errorf("a missing command: %+v", r)
	}
}

func TestStoppingARunOnAHostEndsItThereWithoutATerminal(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 1)
	// Like the real one, this ssh passes no signal on.
	putFile(t, m, "bin/ssh", "#!/bin/sh\nwhile [ \"$1\" != -- ]; do shift; done\nexec setsid -fw sh -c \"exec $3\"\n")
	start := func(script string) *exec.Cmd {
		cmd := m.Command(t, "run", "--host", "alpha", "--wait", "--", "sh", "-c", script)
		cmd.SysProcAttr.Setpgid = true
		abortOn(t, cmd.Start())
		return cmd
	}
	awaitQueue := func(holders, waiters int) {
		testrig.Eventually(t, "the queue", func() bool { h, w := readQueue(t, m); return len(h) == holders && len(w) == waiters })
	}
	running := start("trap 'echo saved >>state; exit' TERM; echo started >state; " + untilTold)
	awaitWords(t, m, "state", 1)
	waiting := start("echo late >>state")
	awaitQueue(1, 1)
	for holders, cmd := range []*exec.Cmd{waiting, running} {
		abortOn(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGINT))
		_ = cmd.Wait()
		awaitQueue(1-holders, 0)
	}
	expectEqual(t, wordsIn(m, "state"), "started saved")
}
