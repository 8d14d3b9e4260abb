package lease

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// deletionTime lets an rm -r finish before anything is put back.
const deletionTime = 200 * time.Millisecond

// errNotNeeded ends a keeper whose lock directory has gone with its parent, or who has been replaced.
var errNotNeeded = errors.New("this keeper is not needed")

// restore puts the user's leases and bookings back after the lock directory was emptied. That shows
// in the loss of the keeper's post, since a record that goes alone may have been unlocked.
func (r *running) restore() error {
	time.Sleep(deletionTime)
	if _, err := os.Stat(filepath.Dir(r.Locks.Path())); errors.Is(err, fs.ErrNotExist) {
		return errNotNeeded
	}
	for ; len(r.known) > 0; r.known = r.known[1:] {
		e := r.known[0]
		restored, err := r.Locks.Restore(e, r.scanned)
		if err != nil {
			return err
		}
		if !restored {
			r.tell("the lock directory was deleted, and your " + string(e.Kind) + " of " + strings.Join(e.Names, ",") + " was taken before it could be put back")
		}
	}
	post, err := r.takeOffice()
	if post == nil {
		return cmp.Or(err, errNotNeeded)
	}
	r.meter.Post.Close()
	r.meter.Post = post
	return nil
}
