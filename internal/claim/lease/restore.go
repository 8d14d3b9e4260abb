package lease

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/naming"
)

// deletionTime lets an rm -r finish before anything is put back.
const deletionTime = 200 * time.Millisecond

// errNotNeeded ends a keeper whose lock directory has gone with its parent, or who has been replaced.
var errNotNeeded = errors.New("this keeper is not needed")

// backUp keeps a backup of each of these records, and of no other.
func (r *running) backUp(entries []lockfile.Entry) {
	old := r.backups
	r.backups = nil
	for _, e := range entries {
		if i := slices.IndexFunc(old, func(b *lockfile.Backup) bool { return b.IsOf(e) }); i >= 0 {
			old[i].Entry = e // a booking may have started
			r.backups = append(r.backups, old[i])
			old = slices.Delete(old, i, i+1)
		} else if b := r.Locks.BackUp(e); b != nil {
			r.backups = append(r.backups, b)
		}
	}
	for _, b := range old {
		b.Close()
	}
}

// restore puts the user's leases and bookings back after the lock directory was emptied. That shows
// in the loss of the keeper's status file. A record that goes alone was removed on purpose.
func (r *running) restore() error {
	time.Sleep(deletionTime)
	if _, err := os.Stat(filepath.Dir(r.Locks.Path())); errors.Is(err, fs.ErrNotExist) {
		return errNotNeeded
	}
	for ; len(r.backups) > 0; r.backups = r.backups[1:] {
		b := r.backups[0]
		restored, err := b.Restore(r.scanned)
		if err != nil {
			return err
		}
		b.Close()
		if !restored {
			r.tell("the lock directory was deleted, and your " + string(b.Kind) + " of " + naming.FormatList(b.Names) + " was taken before it could be put back")
		}
	}
	status, err := r.becomeOnlyKeeper()
	if status == nil {
		return cmp.Or(err, errNotNeeded)
	}
	r.meter.StatusFile.Close()
	r.meter.StatusFile = status
	return nil
}
