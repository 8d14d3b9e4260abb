package supervisor

import (
	"fmt"
	"os"
	"slices"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/job/tree"
)

// mark is the variable that every process of a hold's job starts with.
func mark(id string) string { return "DEVTOP_CLAIM=" + id }

// FindOwn returns the processes behind one of the user's own holds or waiters, given the id that
// `devtop queue` shows. It has checked that the root is the very process that made the record.
func FindOwn(locks *lockfile.Dir, id string) (tree.Tree, error) {
	entries, err := locks.Scan(lockfile.Hold, lockfile.Lease, lockfile.Wait)
	if err != nil {
		return tree.Tree{}, err
	}
	entries = slices.DeleteFunc(entries, func(e lockfile.Entry) bool { return !e.HasID(id) || e.Kind == lockfile.Wait && e.Granted })
	if len(entries) == 0 {
		return tree.Tree{}, fmt.Errorf("nothing in the queue has the id %s; see devtop queue", id)
	}
	e := entries[0]
	switch {
	case slices.ContainsFunc(entries, func(other lockfile.Entry) bool { return other.PID != e.PID }):
		return tree.Tree{}, fmt.Errorf("%s is the id of more than one process; give the long id from devtop queue --json", id)
	case e.UID != os.Geteuid():
		return tree.Tree{}, fmt.Errorf("%s belongs to %s", id, account.Name(e.UID))
	case e.Kind == lockfile.Lease || e.Kind == lockfile.Hold && e.Adopted:
		return tree.Tree{}, fmt.Errorf("%s is a lock and not a job; end it with devtop unlock %[1]s", id)
	case e.Adopted:
		return tree.Tree{}, fmt.Errorf("%s is a devtop lock --pid %d that waits; end that command", id, e.PID)
	}
	root, running := Process(e)
	if !running {
		return tree.Tree{}, fmt.Errorf("%s: its process %d has ended, or runs in another container", id, e.PID)
	}
	if e.Kind == lockfile.Wait {
		return tree.Tree{Root: root}, nil
	}
	return tree.Tree{Root: root, Mark: mark(e.ID)}, nil
}

// Process returns the process that a record is for, and whether it is running where this one can see it.
func Process(e lockfile.Entry) (tree.Process, bool) {
	p := tree.Local(e.PID, e.Birth)
	p.Namespace = e.Namespace
	return p, p.Running()
}
