package drm

import (
	"cmp"
	"slices"

	"github.com/devtop/devtop/internal/host/procinfo"
)

// brokers open a card for a compositor, or store its descriptor, and never use it themselves.
// The kernel cuts names to 15 letters.
var brokers = []string{"systemd", "init", "systemd-logind", "elogind", "elogind-daemon", "seatd", "weston-launch", "dbus-broker", "dbus-daemon"}

// user returns which of the processes that share a client uses it: not a broker, not root beside
// someone else, and the oldest, since children inherit descriptors and PIDs wrap round.
func (m *Meter) user(pids []int) (pid int) {
	if len(pids) == 1 {
		return pids[0]
	}
	defer m.processes.Close()
	m.processes.Refresh(func(lookup func(int) (procinfo.Process, bool)) {
		rank := func(pid int) (int, uint64) {
			switch p, found := lookup(pid); {
			case slices.Contains(brokers, p.Program()):
				return 3, p.Birth
			case !found:
				return 2, 0
			case p.UID == 0:
				return 1, p.Birth
			default:
				return 0, p.Birth
			}
		}
		pid = slices.MinFunc(pids, func(a, b int) int {
			classA, birthA := rank(a)
			classB, birthB := rank(b)
			return cmp.Or(cmp.Compare(classA, classB), cmp.Compare(birthA, birthB))
		})
	})
	return pid
}
