//go:build linux && cgo

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/job"
)

func TestAUserWithADeadlineGetsMoreAndGoesFirst(t *testing.T) {
	t.Parallel()
	root, _ := labMachine(t, "max_devices_per_user = 1\nmax_lease = '1h'\n"+
		"[limits.users.4001]\nmax_devices = 3\npriority = true\nuntil = '2099-01-15'\n"+
		"[limits.users.4002]\nmax_devices = 3\npriority = true\nuntil = '2020-01-15'")
	urgent, lapsed, other := root.As(t, 4001), root.As(t, 4002), root.As(t, 4003)
	expect(t, urgent, 0, "run -n 3 -- true")
	expect(t, urgent, 75, "run -n 4 -- true", "max_devices = 3 for 4001")
	expect(t, lapsed, 75, "run -n 2 -- true", "max_devices_per_user = 1")
	expect(t, other, 0, "doctor", "4001: max_devices = 3, priority, until 2099-01-16 00:00", "4002: max_devices = 3, priority, lapsed at 2020-01-16")

	expect(t, root, 0, "lock -n 4 --for 2d", "leased cuda:0-3 for 48h")
	s := newSweep(t)
	s.add(lapsed, "lapsed", "-d 0", 2)
	s.add(other, "other", "-d 0", 2)
	s.add(urgent, "urgent", "-d 0", 2)
	expect(t, other, 0, "queue", "has priority until")
	expectEqual(t, strings.Contains(s.complaints[4].String()+s.complaints[5].String(), "#1 in the queue"), true)
	expect(t, root, 0, "unlock --all")
	s.finish()
	expectEqual(t, fmt.Sprint(s.started()), "[urgent urgent lapsed other lapsed other]")
}

func TestMaxTimeEndsJobsThatGiveNoTime(t *testing.T) {
	t.Parallel()
	root := jobMachine(t, 2)
	putFile(t, root, "system/config.toml", "[limits]\nmax_time = '1s'")
	m := root.Ordinary(t)
	expect(t, m, 2, "run --time 2s -- true", `a job of 2s is over the limit: max_time = "1s"`)
	expect(t, m, 0, "submit -- sleep 300")
	expect(t, m, 2, "submit --time 2s -- true", `max_time = "1s"`)
	expect(t, m, 143, "run -- sleep 300")
	m.Run(t, "wait")
	expect(t, m, 0, "jobs --json", "it reached its time limit of 1s", `"time_limit_seconds":1,`)
}

func TestRootCancelsAnyWaiter(t *testing.T) {
	t.Parallel()
	root := jobMachine(t, 1)
	user, other := root.As(t, 4001), root.As(t, 4002)
	running := startJob(t, other, "", reportAndWait)
	running.line()
	s := newSweep(t)
	s.add(user, "never", "", 1)
	expect(t, user, 0, "submit --each n=1..3 -- echo {n}")
	testrig.Eventually(t, "the runner to wait", func() bool { w := root.Snapshot(t).Waiters; return len(w) == 2 && w[1].Behind == 2 })
	holders, waiters := readQueue(t, root)
	expect(t, other, 1, "cancel "+waiters[0].ShortID, "belongs to 4001")
	expect(t, root, 1, "cancel "+holders[0].ShortID, "only a waiter")
	expect(t, root, 0, "cancel "+waiters[0].ShortID+" "+waiters[1].ShortID, "cancelled q")
	expectEqual(t, s.jobs[0].Wait() != nil && strings.Contains(s.complaints[0].String(), "root has taken this request out"), true)
	expect(t, user, 0, "queue", "root has taken your request "+waiters[1].ShortID)
	user.Run(t, "wait")
	for _, j := range listedJobs(t, user, "") {
		expectEqual(t, j.State, job.Cancelled)
	}
	running.finish()
}
