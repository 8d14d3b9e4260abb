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
	m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=all", "NVML_STANDIN_GPUS=4")
	path := m.Dir + "/system/config.toml"
	abortOn(t, os.WriteFile(path, []byte("[limits]\n"+limits+"\n"), 0o644))
	return m, path
}

// expectOfRelease is expect for the released devtop.
func expectOfRelease(t *testing.T, m *testrig.Machine, code int, command, words string) {
	t.Helper()
	result := testrig.Finish(t, m.Program(t, testrig.Released(t), strings.Fields(command)...))
	if result.Code != code || !strings.Contains(result.Stdout+result.Stderr, words) {
		t.Fatalf("the released devtop %s: want %d and %q, got %+v", command, code, words, result)
	}
}

func TestLimitsHoldAmongRacingProcesses(t *testing.T) {
	m, site := labMachine(t, "max_devices_per_user = 2\nmax_lease = '1h'")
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

func TestTheReleaseGetsIdleGPUsWhileAWaiterIsHeldBack(t *testing.T) {
	m, _ := labMachine(t, "max_devices_per_user = 1")
	limited, old, booker := m.As(t, 4001), m.As(t, 4002), m.As(t, 4003)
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

	expectOfRelease(t, old, 0, "run -n 3 -- printenv DEVTOP_DEVICES", "cuda:1,cuda:2,cuda:3")
	oldWaiter := old.Program(t, testrig.Released(t), "run", "--wait", "-d", "0", "--", "true")
	abortOn(t, oldWaiter.Start())
	awaitRecords(t, m, "wait", 2)
	expectOfRelease(t, old, 0, "queue", "waiting #2")
	expectOfRelease(t, old, 0, "lock 1", "cuda:1")
	job.finish()
	abortOn(t, waiter.Wait())
	abortOn(t, oldWaiter.Wait())
	expect(t, booker, 0, "unlock --all", "no lease", "to cancel your booking, name it: devtop unlock q")
	expect(t, booker, 0, "unlock 3", "cancelled your booking of cuda:3")
}

func TestTheKeeperStartsABookingAndEndsNoJob(t *testing.T) {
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
	awaitRecords(t, m, "booking", 0)
	expectOfRelease(t, other, 75, "run -d 1 -- true", "leased to 4001")
	testrig.Eventually(t, "the booker to be told", func() bool {
		return strings.Contains(booker.Run(t, "queue").Stderr, "your booking of cuda:0,cuda:1 has started, but 4002's process")
	})
	expect(t, booker, 75, "run -d 0 -- true", "held by 4002")
	job.finish()
	expect(t, booker, 0, "run -d 0 --timeout 30s -- true")
	expect(t, booker, 0, "unlock", "ended your lease on cuda:0,cuda:1")
}

func TestRootEndsOneUsersLeasesAndSaysWhy(t *testing.T) {
	m, _ := labMachine(t, "")
	first, second, admin := m.As(t, 4001), m.As(t, 4002), m.With("SUDO_USER=userc")
	expect(t, first, 0, "lock 0,1")
	expect(t, second, 0, "lock 2")
	expect(t, second, 1, "unlock --force --user 4001", "only root")
	expect(t, admin, 2, "unlock --force --user no-such-user", "there is no user")
	expect(t, admin, 0, "unlock --force --user 4001 --note upgrade", "ended 4001's lease on cuda:0,cuda:1")
	expectEqual(t, second.Run(t, "queue").Stderr, "")
	expect(t, first, 0, "queue", "userc ended your lease on cuda:0,cuda:1: upgrade", "4002")
	expectEqual(t, first.Run(t, "queue").Stderr, "")

	expect(t, admin, 0, "exclude --system 3 --note ECC")
	expect(t, first, 0, "list", "excluded for everyone: ECC (userc, ")
	expectOfRelease(t, first, 0, "list", "excluded for everyone: ECC")
	expectOfRelease(t, m, 0, "exclude --system 1 --note fan", "excluded")
	expect(t, first, 0, "list", "excluded for everyone: ECC", "excluded for everyone: fan\n")
	expect(t, second, 0, "unlock")
}

func TestALabsCommandsReachNewAndReleasedHosts(t *testing.T) {
	viewer, servers := sshLab(t, "new", "old")
	abortOn(t, os.Remove(servers[1].Dir+"/bin/devtop"))
	abortOn(t, os.Symlink(testrig.Released(t), servers[1].Dir+"/bin/devtop"))
	expect(t, viewer, 0, "lock --host old 0,1 --for 1h", "leased cuda:0,cuda:1")
	expect(t, viewer, 0, "exclude --host new,old 7", "new: cuda:7 is excluded", "old: cuda:7 is excluded")
	expect(t, viewer, 0, "lock --host new 0 --wait", "leased cuda:0")
	expect(t, viewer, 0, "include --host new 7", "new: cuda:7 is included again")
	expect(t, viewer, 0, "lock --host old,new 7 --from +2h", "locking on new", "booked cuda:7")
	expect(t, viewer, 1, "lock --host old --from +2h", "too old")

	var queue struct {
		Users []struct {
			Hosts  []string
			Locked int `json:"locked_devices"`
			Booked int `json:"booked_devices"`
		}
	}
	abortOn(t, json.Unmarshal([]byte(expect(t, viewer, 0, "queue --host new,old --json")), &queue))
	expectEqual(t, fmt.Sprint(queue.Users), "[{[new old] 3 1}]")
	expect(t, viewer, 1, "queue --host new,keyless", "booking", "keyless: ")
	expect(t, viewer, 0, "unlock --host new,old --all", "new: ended your lease on cuda:0", "old: ended your lease on cuda:0,cuda:1")
	expect(t, viewer, 0, "unlock --host new 7", "cancelled")
	putFile(t, servers[0].Machine, "system/config.toml", "[limits]\nmax_devices_per_user = 1")
	expect(t, viewer, 0, "run --host new,old -n 2 -- true", "running on old")
	expect(t, viewer, 75, "run --host new -n 2 -- true", "max_devices_per_user = 1")
	putFile(t, servers[1].Machine, "system/excluded.json", "damaged")
	expect(t, viewer, 1, "doctor --check --host new,old", "== new ==", "Faults on old.")
}
