//go:build linux && cgo

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

// By default sshd hangs up on some of the logins beyond 10 at once.
func TestSSHFortyRunsAtOnceAllRunOnce(t *testing.T) {
	t.Parallel()
	viewer, far := sshLab(t, "node1")
	var want []string
	var runs sync.WaitGroup
	for i := range 40 {
		want = append(want, fmt.Sprintf("%02d", i))
		cmd := viewer.Command(t, "run", "--host", "node1", "--wait", "--", "sh", "-c", `echo $0 >>"$TMPDIR/ran"`, want[i])
		runs.Go(func() {
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("run %d: %v: %s", i, err, out)
			}
		})
	}
	runs.Wait()
	ran, _ := os.ReadFile(far[0].Dir + "/tmp/ran")
	if got := slices.Sorted(strings.FieldsSeq(string(ran))); !slices.Equal(got, want) {
		t.Errorf("ran %v", got)
	}
}

func TestSSHAStartedCommandIsNeverTriedAgain(t *testing.T) {
	t.Parallel()
	viewer, far := sshLab(t, "node1")
	ran := func() string { content, _ := os.ReadFile(far[0].Dir + "/tmp/ran"); return string(content) }
	const refusal = "kex_exchange_identification: read: Connection reset by peer"
	r := viewer.Run(t, "run", "--host", "node1", "--", "sh", "-c", `printf a >>"$TMPDIR/ran"; echo "$0" >&2; exit 255`, refusal)
	if r.Code != 255 || ran() != "a" || strings.Contains(r.Stderr, "devtop:") {
		t.Errorf("a command that sounds like ssh ran %q: %+v", ran(), r)
	}

	terminal := testrig.StartTerminal(t, viewer.Program(t, "sh", "-c",
		`devtop run --host node1 -- sh -c 'printf b >>"$TMPDIR/ran"; exec cat' >/dev/null`), 120, 20)
	testrig.Eventually(t, "the command to start", func() bool { return ran() == "ab" })
	far[0].setCut(true)
	far[0].setCut(false)
	expectEqual(t, terminal.Wait(t), 255)
	expectEqual(t, ran(), "ab")
	if left, _ := os.ReadDir(viewer.Dir + "/tmp"); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestSSHRunInADirectory(t *testing.T) {
	t.Parallel()
	viewer, far := sshLab(t, "node1")
	odd := far[0].Dir + "/it's a $dir"
	abortOn(t, os.Mkdir(odd, 0o755))
	home := far[0].Getenv("HOME")
	for dir, want := range map[string]string{odd: odd, ".": viewer.Dir, "./bin": viewer.Dir + "/bin", "~": home, "~/..": far[0].Dir} {
		if r := viewer.Run(t, "run", "--host", "node1", "--cwd", dir, "--", "pwd"); r.Code != 0 || r.Stdout != want+"\n" {
			t.Errorf("--cwd %s: %+v", dir, r)
		}
	}
	expect(t, viewer, 1, "run --host node1 --cwd /no/such -- true", "node1", "cannot enter /no/such")
	expect(t, viewer, 2, "run --cwd /tmp -- true", "--cwd needs --host")
}
