package shellenv

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/claim/selection"
)

// Stamp sums up everything that the exports depend on, without loading a driver: the saved
// selections, the user's leases, and others' locks on the default. It lets a hook run at every prompt.
// It also returns the keys of the devices that the user has leased.
func Stamp(mine, everyones selection.Store, locks *lockfile.Dir) (stamp string, leased []string) {
	saved, savedErr := mine.Load()
	system, systemErr := everyones.Load()
	entries, locksErr := locks.Scan(lockfile.Hold, lockfile.Lease)
	var relevant []string
	for _, e := range entries {
		own := e.UID == os.Geteuid()
		if e.Granted && (own && e.Kind == lockfile.Lease || !own && saved.Default != nil && slices.Contains(e.Devices, saved.Default.Key)) {
			relevant = append(relevant, e.ID)
			if own {
				leased = append(leased, e.Devices...)
			}
		}
	}
	slices.Sort(relevant)
	selections, _ := json.Marshal([]selection.Saved{saved, system}) // plain data cannot fail
	sum := sha256.Sum256(fmt.Append(selections, relevant, savedErr, systemErr, locksErr))
	return hex.EncodeToString(sum[:8]), leased
}
