package supervisor

import (
	"os"
	"strconv"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job/tree"
)

// untendedAfter is how long a hold goes untouched before its supervisor is looked for.
const untendedAfter = 3 * upkeepInterval

// Revive gives a supervisor again to each of the user's runs that has lost its own, so that its
// time limit holds. One that was only suspended goes on.
func Revive(locks *lockfile.Dir) {
	holds, _ := locks.Scan(lockfile.Hold) // whatever needs the locks reports their faults
	for _, e := range holds {
		if e.UID != os.Geteuid() || !e.Granted {
			continue
		}
		record := locks.OpenUntouched(e, untendedAfter)
		if record == nil {
			continue
		}
		// Only run starts a process with the mark. A program that holds through the library ends itself.
		if root, running := Process(e); running && procinfo.StartedWith(root.PID, mark(e.ID)) {
			job := tree.Tree{Root: root}
			if found := tree.Helpers(self.Supervisor, strconv.Itoa(root.PID)); len(found) > 0 {
				found[0].Continue()
			} else {
				limit := Limit{Time: e.TimeLimit, Since: time.Unix(0, e.Since), Grace: GraceOf(job)}
				_ = Beside{Job: job, Limit: limit}.Start(record, nil) // the next command tries again
			}
		}
		_ = record.Close()
	}
}
