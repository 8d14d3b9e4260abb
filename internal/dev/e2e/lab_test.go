//go:build linux && cgo

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

// labMachine returns a machine with four idle GPUs and those limits, and the site's file.
func labMachine(t *testing.T, limits string) (*testrig.Machine, string) {
	testrig.Race(t)
	m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=all", "NVML_STANDIN_GPUS=4")
	path := m.Dir + "/system/config.toml"
	abortOn(t, os.WriteFile(path, []byte("[limits]\n"+limits+"\n"), 0o644))
	return m, path
}

func TestLimitsHoldAmongRacingProcesses(t *testing.T) {
	t.Parallel()
	m, site := labMachine(t, "max_devices_per_user = 2\nmax_lease = '1h'")
	m = m.Ordinary(t)
	expect(t, m, 2, "lock --for 2h", `max_lease = "1h" in `+site)
	var racers []*exec.Cmd
	for i := range 4 {
		racers = append(racers, m.Command(t, "lock", fmt.Sprint(i)))
		abortOn(t, racers[i].Start())
	}
	codes := map[int]int{}
	for i, racer := range racers {
		if racer.Wait() == nil { // the usual 4h is cut to the limit
			expect(t, m, 0, fmt.Sprint("lock ", i), "for 1h,")
		}
		codes[racer.ProcessState.ExitCode()]++
	}
	expectEqual(t, fmt.Sprint(codes), "map[0:2 75:2]")
	expect(t, m, 75, "submit -n 3 -- true", "max_devices_per_user = 2 in "+site)
	expect(t, m, 0, "run -n 2 -- true")
	expect(t, m, 0, "doctor", `max_lease = "1h", max_devices_per_user = 2`)

	abortOn(t, os.WriteFile(site, []byte("[limits]\nmax_lease = 1h\n"), 0o644))
	expect(t, m, 1, "run -- true", site+", line 2")
	expect(t, m, 0, "list", site+", line 2")
	expect(t, m, 0, "doctor", "FAULT")
	expect(t, m, 1, "doctor --check", "nothing can be locked")
	expect(t, m, 0, "unlock --all", "ended")
}

func TestOthersGetIdleGPUsWhileAWaiterIsHeldBack(t *testing.T) {
	t.Parallel()
	m, _ := labMachine(t, "max_devices_per_user = 1")
	limited, other := m.As(t, 4001), m.As(t, 4002)
	booker := m.As(t, 4003)
	expect(t, booker, 0, "lock 3 --from +2h --for 1h", "booked cuda:3 from")
	expect(t, booker, 0, "run -- sleep 0.1")
	testrig.Eventually(t, "an entry in the ledger", func() bool {
		files, _ := filepath.Glob(m.Getenv("DEVTOP_LOCK_DIR") + "/usage/*.usage")
		return len(files) > 0
	})
	job := startJob(t, limited, "-d 0", reportAndWait)
	job.line()
	waiter := limited.Command(t, "run", "--wait", "--", "true")
	abortOn(t, waiter.Start())
	awaitRecords(t, m, "wait", 1)
	expectEqual(t, fmt.Sprint(m.Snapshot(t).Waiters[0].Devices), "[cuda:0]")

	expect(t, other, 0, "run -- printenv DEVTOP_DEVICES", "cuda:1")
	job.finish()
	abortOn(t, waiter.Wait())
	expect(t, booker, 0, "unlock --all", "no lease", "to cancel your booking, name it: devtop unlock q")
	expect(t, booker, 0, "unlock 3", "cancelled your booking of cuda:3")
}

func TestABookingStartsAndEndsNoJob(t *testing.T) {
	t.Parallel()
	m, _ := labMachine(t, "")
	booker, other := m.As(t, 4001), m.As(t, 4002)
	job := startJob(t, other, "-d 0", reportAndWait)
	job.line()
	for seconds := 2; ; seconds *= 2 { // a slow machine may miss the start
		if got := booker.Run(t, "lock", "0,1", "--from", fmt.Sprintf("in %ds", seconds), "--for", "1h"); got.Code == 0 {
			expectEqual(t, strings.Contains(got.Stderr, "you will wait if it still runs"), true)
			break
		} else if !strings.Contains(got.Stderr, "in the past") {
			t.Fatalf("%+v", got)
		}
	}
	testrig.Eventually(t, "the booker to be told", func() bool {
		return strings.Contains(booker.Run(t, "queue").Stderr, "your booking of cuda:0,1 has started, but 4002's process")
	})
	expect(t, other, 75, "run -d 1 -- true", "leased to 4001")
	expect(t, booker, 75, "run -d 0 -- true", "held by 4002")
	job.finish()
	expect(t, booker, 0, "run -d 0 --timeout 90s -- true")
	expect(t, booker, 0, "unlock", "ended your lease on cuda:0,1")
}

func TestRootEndsOneUsersLeasesAndSaysWhy(t *testing.T) {
	t.Parallel()
	m, _ := labMachine(t, "")
	first, second, admin := m.As(t, 4001), m.As(t, 4002), m.With("SUDO_USER=userc")
	expect(t, first, 0, "lock 0,1")
	expect(t, second, 0, "lock 2")
	expect(t, second, 1, "unlock --force --user 4001", "only root")
	expect(t, admin, 2, "unlock --force --user no-such-user", "there is no user")
	expect(t, admin, 0, "unlock --force --user 4001 --note upgrade", "ended 4001's lease on cuda:0,1")
	expectEqual(t, second.Run(t, "queue").Stderr, "")
	expect(t, first, 0, "queue", "devtop: message from ", "userc ended your lease on cuda:0,1: upgrade\n", "4002")
	expectEqual(t, first.Run(t, "queue").Stderr, "")

	expect(t, admin, 0, "exclude --system 3 --note ECC")
	expect(t, first, 0, "list", "excluded for everyone: ECC (userc, ")
	expect(t, second, 0, "unlock")
}

func TestALabsCommandsReachEveryHost(t *testing.T) {
	t.Parallel()
	viewer, servers := sshLab(t, "alpha", "beta")
	expect(t, viewer, 0, "lock --host beta 0,1 --for 1h", "leased cuda:0,1")
	expect(t, viewer, 0, "exclude --host alpha,beta 7", "alpha: cuda:7 is excluded", "beta: cuda:7 is excluded")
	expect(t, viewer, 0, "lock --host alpha 0 --wait", "leased cuda:0")
	expect(t, viewer, 0, "include --host alpha 7", "alpha: cuda:7 is included again")
	expect(t, viewer, 0, "lock --host beta,alpha 7 --from +2h", "locking on alpha", "booked cuda:7")

	var queue struct {
		Users []struct {
			Hosts  []string
			Locked int `json:"locked_devices"`
			Booked int `json:"booked_devices"`
		}
	}
	abortOn(t, json.Unmarshal([]byte(expect(t, viewer, 0, "queue --host alpha,beta --json")), &queue))
	expectEqual(t, fmt.Sprint(queue.Users), "[{[alpha beta] 3 1}]")
	expect(t, viewer, 1, "queue --host alpha,keyless", "booking", "keyless: ")
	expect(t, viewer, 0, "unlock --host alpha,beta --all", "alpha: ended your lease on cuda:0", "beta: ended your lease on cuda:0,1")
	expect(t, viewer, 0, "unlock --host alpha 7", "cancelled")
	putFile(t, servers[0].Machine, "system/config.toml", "[limits]\nmax_devices_per_user = 1")
	if os.Geteuid() == 0 { // root has no limit
		expect(t, viewer, 0, "run --host alpha -n 2 -- true")
	} else {
		expect(t, viewer, 0, "run --host alpha,beta -n 2 -- true", "running on beta")
		expect(t, viewer, 75, "run --host alpha -n 2 -- true", "max_devices_per_user = 1")
	}
	putFile(t, servers[1].Machine, "system/excluded.json", "damaged")
	expect(t, viewer, 1, "doctor --check --host alpha,beta", "== alpha ==", "Faults on beta.")
}
