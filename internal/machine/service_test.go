package machine_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/config"
	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/machine/local"
	"github.com/devtop/devtop/internal/machine/remote"
	"github.com/devtop/devtop/internal/usage/report"
)

func options() local.Options {
	return local.Options{
		Demo: true, Version: "test", Settings: config.Defaults(), Warn: func(string) {}, Logger: slog.New(slog.DiscardHandler),
		Reload: func() (config.Settings, []string, error) { return config.Defaults(), nil, nil },
	}
}

// TestMain makes the test binary stand in for devtop, as a helper and as the far side of ssh.
func TestMain(m *testing.M) {
	if isHelper, code, _ := local.Help(options(), os.Args); isHelper {
		syscall.Exit(code)
	}
	if len(os.Args) > 1 && os.Args[1] == "record" {
		server, o := remote.NewServer(os.Stdout, "test"), options()
		o.Warn = server.Warn
		_ = server.Serve(context.Background(), local.New(o), os.Stdin)
		syscall.Exit(0)
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// services returns each kind of service, on a demo machine of its own. The ssh runs its command here, after a greeting.
var services = map[string]func() machine.Service{
	"local":  func() machine.Service { return local.New(options()) },
	"remote": overSSH,
	"fleet": func() machine.Service {
		return &machine.Fleet{Members: []machine.Member{{Name: "alpha", Service: overSSH()}}}
	},
}

func overSSH() machine.Service {
	return remote.New(remote.Host{Name: "alpha", Program: must(os.Executable())}, func(string) {})
}

func TestEveryServiceGivesTheSameAnswers(t *testing.T) {
	for name, open := range services {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for _, name := range []string{"HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "DEVTOP_LOCK_DIR", "DEVTOP_SYSTEM_DIR"} {
				t.Setenv(name, filepath.Join(dir, name))
			}
			t.Setenv("PATH", dir+":/usr/bin:/bin")
			t.Chdir(dir)
			const ssh = "#!/bin/sh\nwhile [ \"$1\" != -- ]; do shift; done; printf 'Welcome\\n{\"version\":\"x\"}'; echo; exec sh -c \"exec $3\"\n"
			if err := os.WriteFile(dir+"/ssh", []byte(ssh), 0o700); err != nil {
				t.Fatal(err)
			}
			s := open()
			defer s.Close()
			for _, check := range []func(*testing.T, machine.Service){checkReading, checkLocks, checkExclusions, checkJobs, checkWatching} {
				check(t, s)
			}
			testrig.Eventually(t, "the helpers to end", func() bool {
				pids, _ := procinfo.PIDs()
				return !slices.ContainsFunc(pids, func(pid int) bool {
					return strings.HasPrefix(procinfo.Title(pid), "devtop-") && procinfo.StartedWith(pid, "HOME="+dir+"/HOME")
				})
			})
		})
	}
}

func expect[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func expectFailure(t *testing.T, err error, code int, words string) {
	t.Helper()
	if err == nil || machine.ExitCode(err) != code || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want exit code %d and %q", err, code, words)
	}
}

func checkReading(t *testing.T, s machine.Service) {
	ctx := t.Context()
	expect(t, len(must(machine.First(s.Snapshots(ctx, devices.View{}))).Devices), 9)
	expect(t, must(machine.First(s.Why(ctx, machine.WhyRequest{Devices: []string{"1"}}))).Report.Devices[0].ID, "cuda:1")
	_, err := s.Why(ctx, machine.WhyRequest{Devices: []string{"cuda:12"}})
	expectFailure(t, err, machine.ExitUsage, "cuda:12")
	expect(t, len(must(s.Cluster(ctx, machine.ClusterRequest{Job: "48211"})).Nodes), 2)
	week := report.Query{Since: time.Now().AddDate(0, 0, -7), Until: time.Now(), By: "user"}
	expect(t, must(s.Report(ctx, week)).Total.HeldHours > 0, true)
	expect(t, strings.HasPrefix(must(machine.First(s.Doctor(ctx))).Heading, "devtop test"), true)
	expect(t, must(machine.First(s.Idle(ctx))).Simulated, "SIMULATED")
	_, err = s.Nudge(ctx, machine.NudgeRequest{Device: "0", Note: strings.Repeat("x", 257)})
	expectFailure(t, err, machine.ExitUsage, "the limit is 256")
}

func checkLocks(t *testing.T, s machine.Service) {
	ctx := t.Context()
	lease := machine.LockRequest{Request: devices.Request{Devices: []string{"1"}, Note: "a'b"}}
	locked := must(s.Lock(ctx, lease, nil))
	expect(t, locked.Expires.Or(time.Time{}).Sub(locked.Since).Round(time.Minute), 4*time.Hour)
	held := machine.Holders(must(machine.First(s.Queue(ctx))).Snapshot)
	expect(t, slices.ContainsFunc(held, func(c devices.Claim) bool { return c.ID == locked.ID && c.Note == "a'b" }), true)
	expect(t, strings.HasSuffix(must(machine.First(s.Unlock(ctx, machine.UnlockRequest{}))), "ended your lease on cuda:1"), true)

	all := machine.LockRequest{Request: devices.Request{Count: 8}}
	_, err := s.Lock(ctx, all, nil)
	expectFailure(t, err, machine.ExitBusy, "need 8 devices")
	all.Wait = true
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	_, err = s.Lock(ctx, all, func(w machine.Waiting) {
		expect(t, w.Place > 0 && len(w.Obstacles) > 0, true)
		leave()
	})
	waiters := must(machine.First(s.Queue(t.Context()))).Snapshot.Waiters
	expect(t, err != nil && !slices.ContainsFunc(waiters, func(w devices.Waiter) bool { return w.Count == 8 }), true)
}

func checkExclusions(t *testing.T, s machine.Service) {
	ctx, one := t.Context(), devices.Exclusion{Devices: []string{"1"}}
	expect(t, strings.HasSuffix(must(machine.First(s.Exclude(ctx, one))), "cuda:1 is excluded"), true)
	_, err := s.Perform(ctx, machine.Action{Kind: machine.Lease, Device: "cuda:1", Duration: time.Hour})
	expectFailure(t, err, machine.ExitFailed, "cuda:1 is excluded")
	expect(t, strings.HasSuffix(must(machine.First(s.Include(ctx, one))), "included again"), true)
}

func checkJobs(t *testing.T, s machine.Service) {
	ctx := t.Context()
	sweep := machine.SubmitRequest{Name: "s", Each: []string{"code=0,3"}}
	sweep.Args = []store.Raw{"sh", "-c", `printf %s "$0"; exit {code}`, "not \xff UTF-8"}
	expect(t, fmt.Sprint(must(s.Submit(ctx, sweep))), "[1 2]")
	reports := 0
	expect(t, job.Tally(must(s.Wait(ctx, job.Selection{Jobs: []string{"s"}}, func(job.Progress) { reports++ })).Counts), "1 done, 1 failed")
	expect(t, reports > 0, true)
	expect(t, string(must(s.Log(ctx, job.LogQuery{Selection: job.WithID(2), Offset: 4})).Data), "\xff UTF-8")
	expect(t, fmt.Sprint(must(s.History(ctx, job.WithID(2)))), "[{1 2 []}]")
	expect(t, fmt.Sprint(must(s.Retry(ctx, machine.RetryRequest{Failed: true}))), "[3]")
	must(s.Wait(ctx, job.WithID(3), func(job.Progress) {}))

	slow := machine.SubmitRequest{File: machine.File{Name: "slow", Content: []byte("sleep 600\nsleep 601\nsleep 602\n")}, MaxParallel: 1}
	expect(t, fmt.Sprint(must(s.Submit(ctx, slow))), "[4 5 6]")
	expect(t, fmt.Sprint(must(s.Pause(ctx, job.WithID(6))), must(s.Resume(ctx, job.WithID(6)))), "[6] [6]")
	expect(t, fmt.Sprint(must(s.Set(ctx, machine.SetRequest{Selection: job.WithID(6), Changes: job.Changes{NewCode: true}}))), "[6]")
	expect(t, must(s.Code(ctx, machine.CodeRequest{Selection: job.WithID(6), Other: "5"})).Job, 6)
	expect(t, fmt.Sprint(must(s.Preview(ctx, slow))), "[sleep 600 sleep 601 sleep 602]")
	expect(t, fmt.Sprint(must(s.Bump(ctx, job.WithID(6)))), "[6]")
	expect(t, fmt.Sprint(must(s.Cancel(ctx, machine.CancelRequest{Await: true})).Jobs), "[4 5 6]")
	expect(t, job.Tally(must(machine.First(s.Jobs(ctx, job.Query{Selection: job.Selection{Jobs: []string{"1-6"}}}))).Counts), "1 done, 2 failed, 3 cancelled")
	expect(t, fmt.Sprint(must(s.Clean(ctx, machine.CleanRequest{Selection: job.WithID(1)}))), "[1]")
	_, err := s.Jobs(ctx, job.Query{Selection: job.WithID(1)})
	expectFailure(t, err, machine.ExitUsage, "there is no job 1")
	sweep.Args[0] = "no-such-program"
	_, err = s.Submit(ctx, sweep)
	expectFailure(t, err, 127, "command not found")
}

func checkWatching(t *testing.T, s machine.Service) {
	stream := s.Watch(machine.WatchRequest{Interval: time.Hour})
	defer stream.Close()
	next := func() devices.Snapshot {
		for {
			if snapshot, err := stream.Next(t.Context()); err == nil { // a slow machine may be reported as not answering
				return snapshot
			}
		}
	}
	key := next().Devices[2].Key
	must(s.Perform(t.Context(), machine.Action{Kind: machine.MakeDefault, Device: key}))
	stream.Focus(key) // which brings the next snapshot forward
	expect(t, next().Devices[2].Default, true)
}
