package cli

import (
	"slices"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/units"
)

// showNotices gives the user, once, what was left for them. Commands that mostly talk to other
// programs, or take over the screen, leave that to the next one.
func (a *app) showNotices(command string) {
	if !slices.Contains([]string{"lock", "unlock", "queue", "list", "run", "submit", "jobs", "env", "default", "why", "report"}, command) {
		return
	}
	for _, notice := range lockfile.At(a.places().locks).Notices() {
		if notice.Take() {
			a.warn(notice.Message + " (" + units.Clock(notice.Time, time.Now()) + ")")
		}
	}
}
