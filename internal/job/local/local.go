// Package local is what a user can do with their jobs on this host, or on the cluster that it is part of.
package local

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/devtop/devtop/internal/claim/selection"
	"github.com/devtop/devtop/internal/host/slurm"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/channel"
	"github.com/devtop/devtop/internal/job/onslurm"
	"github.com/devtop/devtop/internal/job/parent"
	"github.com/devtop/devtop/internal/job/runner"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/naming/mask"
)

// storesDir, in the state directory, holds a store for each host.
const storesDir = "jobs"

var errNoHome = errors.New("there is no home directory to keep jobs in: set HOME or XDG_STATE_HOME")

// Jobs is the [job.Service] of this host, with what only the commands need.
type Jobs struct {
	setting   parent.Setting
	slurm     *onslurm.Cluster // if set, setting is not
	store     store.Store
	simulated string

	mu      sync.Mutex
	book    *store.Book
	syncErr error
}

// ChannelIn returns this host's channel in a user's state directory, or "" if that is empty.
// Each host has its own, as homes are often shared.
func ChannelIn(state string) channel.Channel {
	if state == "" {
		return ""
	}
	if absolute, err := filepath.Abs(state); err == nil {
		state = absolute
	}
	return channel.Channel(filepath.Join(state, storesDir, url.PathEscape(selection.Host())))
}

// New opens nothing yet. Listings are marked with simulated.
func New(setting parent.Setting, simulated string) *Jobs {
	jobs := setting.Channel.Store()
	return &Jobs{setting: setting, store: jobs, simulated: simulated, book: jobs.Book()}
}

// Close closes the journal.
func (j *Jobs) Close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.book.Close()
	return nil
}

// read calls look with a fresh book.
func (j *Jobs) read(look func(*store.Book) error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.store.Dir == "" {
		return errNoHome
	}
	if err := j.book.Refresh(); err != nil {
		return err
	}
	if j.slurm != nil {
		j.syncErr = j.slurm.Sync(j.book) // on a full disk, clean must still work
	} else if runner.AnyGone(j.setting.Channel, j.book) {
		if w, err := j.lock(); err == nil { // on a full disk, they stay listed as running
			w.Close()
		}
	}
	return look(j.book)
}

// lock takes the store's lock, and brings the book up to date.
func (j *Jobs) lock() (*store.Writer, error) {
	w, err := j.store.Write()
	if err != nil {
		return nil, err
	}
	if err := j.book.Refresh(); err != nil {
		w.Close()
		return nil, err
	}
	if j.slurm == nil {
		_, _ = runner.Settle(j.setting.Channel, w, j.book) // its failure must not keep clean from making room
	}
	return w, nil
}

// change calls edit under the store's lock, and then lets the runner know. With no store there is
// nothing to change, and edit gets an empty book and no writer.
func (j *Jobs) change(edit func(*store.Writer, *store.Book) error) error {
	return j.read(func(book *store.Book) error {
		if !j.store.Exists() {
			return edit(nil, book)
		}
		w, err := j.lock()
		if err != nil {
			return err
		}
		err = edit(w, book)
		w.Close()
		if refreshErr := book.Refresh(); refreshErr == nil && j.slurm == nil && (len(book.Unfinished()) > 0 || j.setting.Channel.Runner().Heard()) {
			_ = j.wake() // the change is made, and a listing says that there is no runner
		}
		return err
	})
}

// InSlurmJob reports whether this process would end with a Slurm allocation, and a runner with it.
// Where Slurm is at hand, the variable alone is not enough, as it can be left over from an earlier job.
func InSlurmJob() bool {
	client := slurm.Client{Env: mask.ParseEnv(os.Environ())}
	return client.Env["SLURM_JOB_ID"] != "" && (!client.Configured() || client.Allocation().Proven)
}

func (j *Jobs) wake() error {
	if !InSlurmJob() {
		return runner.Wake(j.setting)
	}
	if !j.setting.Channel.Runner().Ring() {
		return errors.New("no runner is started inside a Slurm job")
	}
	return nil
}

// Resume starts the runner again if there are jobs for it. It reports whether it had to.
func (j *Jobs) Resume() (resumed bool, err error) {
	err = j.read(func(book *store.Book) error {
		if resumed = j.slurm == nil && len(book.Unfinished()) > 0 && !j.setting.Channel.Runner().Heard(); resumed {
			return j.wake()
		}
		return nil
	})
	return resumed, err
}

func entries(book *store.Book, ids []int) ([]*store.Entry, error) {
	found := make([]*store.Entry, len(ids))
	for i, id := range ids {
		if found[i] = book.Find(id); found[i] == nil {
			return nil, job.Invalidf("there is no job %d", id)
		}
	}
	return store.Ordered(found), nil
}

func notNow(e *store.Entry, verb string) error {
	return fmt.Errorf("cannot %s job %d, as it %s", verb, e.ID, e.State.Past())
}
