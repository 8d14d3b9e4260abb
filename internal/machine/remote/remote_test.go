package remote

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/machine"
)

// prelude gives a script `greet`, and `answer`, which reads a call and sends one snapshot for it.
const prelude = `cd "${0%/*}"
greet() { echo '{"version":2,"devtop":"test"}'; }
s='{"version":1,"host":"node1","time":"2026-01-02T03:00:01Z","devices":[{"id":"cuda:0","key":"GPU-0"}]}'
answer() {
	while read -r request; do echo "$request" >>requests; case $request in
		*'"watch"'*) echo '{"version":2,"id":1,"event":'"$s}"; return;;
		*'"snapshots"'*) echo '{"version":2,"id":1,"result":['"$s]}"; return;;
	esac; done
}
snapshot() { greet; answer; }
`

func script(t *testing.T, name, body string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// standIn puts a script on PATH as ssh. It runs in the returned directory, and `snapshot` prints one.
func standIn(t *testing.T, body string) string {
	t.Helper()
	dir := filepath.Dir(script(t, "ssh", prelude+body))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return dir
}

var unhurried = timeouts{
	greeting: time.Hour, reading: time.Hour, action: time.Hour, late: time.Hour, dead: time.Hour, firstRetry: time.Millisecond, lastRetry: time.Hour,
}

func dialled(t *testing.T, p timeouts) *watcher {
	r := (&Client{host: Host{Name: "alpha"}, timeouts: p}).Watch(machine.WatchRequest{Interval: time.Millisecond})
	t.Cleanup(func() { r.Close() })
	return r.(*watcher)
}

func fetch(t *testing.T) (devices.Snapshot, error) {
	client := New(Host{Name: "alpha"}, nil)
	defer client.Close()
	return machine.First(client.Snapshots(t.Context(), devices.View{}))
}

// await reads r until it gives a snapshot, for a want of "", or else a reason that contains want.
func await(t *testing.T, r *watcher, want string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	for ctx.Err() == nil {
		if _, err := r.Next(ctx); want == "" && err == nil || want != "" && err != nil && strings.Contains(err.Error(), want) {
			return
		}
	}
	t.Fatalf("never got %q", want)
}

func contents(dir, name string) string {
	data, _ := os.ReadFile(filepath.Join(dir, name))
	return string(data)
}

func TestChatterBeforeTheStreamIsIgnored(t *testing.T) {
	standIn(t, `echo Welcome; echo '{"version":"1.2"}'; echo '{"version":1}'; echo noise >&2; printf '\033]0;title\007'; snapshot`)
	if got, err := fetch(t); err != nil || len(got.Devices) != 1 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestReasonsSayWhatToDo(t *testing.T) {
	for body, want := range map[string]string{
		`echo 'sh: devtop: not found' >&2; exit 127`:                                             "devtop not found there: install it, or use --remote-path",
		`echo 'Exec format error' >&2; exit 126`:                                                 "devtop cannot be run there: Exec format error",
		`echo "$s"; exec cat`:                                                                    "too old: upgrade devtop there",
		`echo '{"version":3,"devtop":"v9"}'; exec cat`:                                           "upgrade devtop here",
		`echo 'Host key verification failed.' >&2; exit 255`:                                     "run `ssh alpha` once",
		`echo 'REMOTE HOST IDENTIFICATION HAS CHANGED!' >&2; exit 255`:                           "host key has changed",
		`echo 'u@alpha: Permission denied (password).' >&2; exit 255`:                            "ssh-copy-id",
		`echo 'ssh: connect to host jump: No route' >&2; echo 'Connection closed' >&2; exit 255`: "connect to host jump",
		`printf 'bad\033[2Jnews' >&2; exit 1`:                                                    "bad?[2Jnews",
		`echo hello`:                                                                             "did not answer",
		`exec yes`:                                                                               "over 1 MiB",
		`exec cat /dev/zero`:                                                                     "that is not from devtop",
	} {
		t.Run(want, func(t *testing.T) {
			standIn(t, body)
			if _, err := fetch(t); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAMissingSSHIsNamed(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	await(t, dialled(t, unhurried), "cannot start OpenSSH")
}

func TestReconnectsAndRestoresTheFocus(t *testing.T) {
	dir := standIn(t, `snapshot; until grep -q GPU-0 requests; do read -r request; echo "$request" >>requests; done; cat requests >>all; rm requests; exit 255`)
	r := dialled(t, unhurried)
	await(t, r, "")
	r.Focus("GPU-0")
	await(t, r, "connection lost")
	testrig.Eventually(t, "the focus to be sent again", func() bool {
		return strings.Count(contents(dir, "all"), `{"version":2,"call":"focus","request":["GPU-0"]}`) >= 2
	})
}

func TestASilentHostIsReportedThenRestarted(t *testing.T) {
	testrig.Slow(t)
	dir := standIn(t, `echo >>starts; exec cat >/dev/null`)
	p := unhurried
	p.late = time.Millisecond
	r := dialled(t, p)
	await(t, r, "not answering")
	if _, err := r.Perform(t.Context(), machine.Action{}); err == nil || err.Error() != "it is not connected" {
		t.Errorf("got %v", err)
	}
	p.late, p.greeting = time.Hour, 50*time.Millisecond
	await(t, dialled(t, p), "no answer in 50ms")
	testrig.Eventually(t, "a new ssh", func() bool { return len(contents(dir, "starts")) >= 3 })
}

func TestActionsGetTheirOwnReplies(t *testing.T) {
	dir := standIn(t, `snapshot
read -r request; printf '%s\n' "$request" >request
printf '%s\n' '{"version":2,"id":9,"result":"stray"}' '{"version":2,"id":2,"result":"done\u001b[2J"}'
read -r request; echo '{"version":2,"id":3,"errors":[{"code":1,"message":"refused"}]}'
read -r request; exit 255`)
	r := dialled(t, unhurried)
	await(t, r, "")
	lease := machine.Action{Kind: machine.Lease, Device: "GPU-0", Duration: time.Second, Note: "a'b\n"}
	if got, err := r.Perform(t.Context(), lease); err != nil || got != "done?[2J" {
		t.Errorf("got %q, %v", got, err)
	}
	const onTheWire = `{"version":2,"id":2,"call":"perform","request":{"kind":"lease","device":"GPU-0","duration":1000000000,"note":"a'b\n"}}` + "\n"
	if got := contents(dir, "request"); got != onTheWire {
		t.Errorf("sent %s", got)
	}
	for _, want := range []string{"refused", "may or may not have been done"} {
		if _, err := r.Perform(t.Context(), lease); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCloseEndsAnSSHThatIgnoresEverything(t *testing.T) {
	dir := standIn(t, `trap '' TERM HUP; echo $$ >pid; snapshot; exec sleep 600`)
	r := dialled(t, unhurried)
	await(t, r, "")
	r.Close()
	pid, err := strconv.Atoi(strings.TrimSpace(contents(dir, "pid")))
	if err != nil || syscall.Kill(pid, 0) == nil {
		t.Errorf("ssh %d is still there (%v)", pid, err)
	}
	if _, err := r.Next(t.Context()); !errors.Is(err, io.EOF) {
		t.Errorf("Next after Close: %v", err)
	}
}

func TestOnlyADroppedLoginIsTriedAgain(t *testing.T) {
	for said, again := range map[string]bool{
		"kex_exchange_identification: read: Connection reset by peer":                     true,
		"ssh_exchange_identification: Connection closed by remote host":                   true,
		"Connection closed by 127.0.0.1 port 22":                                          true,
		"channel 0: open failed: connect failed\nConnection closed by UNKNOWN port 65535": false,
		"u@jump: Permission denied (publickey).\nConnection closed by UNKNOWN port 65535": false,
		"ssh: connect to host alpha port 22: Connection refused":                          false,
	} {
		standIn(t, `[ -e tried ] && { snapshot; exit; }; : >tried; echo "`+said+`" >&2; exit 255`)
		if _, err := fetch(t); (err == nil) != again {
			t.Errorf("%q: got %v", said, err)
		}
	}
	if err := explainRun(Host{}, "Authenticated to alpha\nConnection reset by 127.0.0.1 port 22\n"); err == nil || errors.Is(err, errDropped) {
		t.Errorf("a link lost after the login: %v", err)
	}
}

func TestARefusedLoginIsTriedTwiceAndThenOnlyAfterAKey(t *testing.T) {
	dir := standIn(t, `echo >>starts; echo 'u@alpha: Permission denied (publickey).' >&2; exit 255`)
	p := unhurried
	p.lastRetry = 4 * time.Millisecond
	r := dialled(t, p)
	for _, want := range []int{2, 3} {
		await(t, r, "a key tries again")
		time.Sleep(20 * p.lastRetry) // time for the logins that must not come
		if got := len(contents(dir, "starts")); got != want {
			t.Fatalf("%d logins, want %d", got, want)
		}
		r.Retry()
	}
}

func TestTheServerRefusesWhatItDoesNotKnow(t *testing.T) {
	for _, request := range []string{
		`{"version":3,"id":1,"call":"bump","request":{}}`,
		`{"version":2,"id":1,"call":"defragment"}`,
		`{"version":2,"id":1,"call":"bump","request":{"OnlyOnSundays":true}}`,
	} {
		var out strings.Builder
		if err := NewServer(&out, "test").Serve(t.Context(), nil, strings.NewReader(request+"\n")); err != nil || !strings.Contains(out.String(), "upgrade devtop") {
			t.Errorf("%s: %v, %s", request, err, &out)
		}
	}
}
