// Package manage is what a user can do with the jobs of one store: this host's, or its cluster's.
package manage

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/devtop/devtop/internal/claim/selection"
	"github.com/devtop/devtop/internal/host/slurm"
	"github.com/devtop/devtop/internal/job/channel"
	"github.com/devtop/devtop/internal/job/onslurm"
	"github.com/devtop/devtop/internal/job/runner"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/supervisor"
	"github.com/devtop/devtop/internal/naming/mask"
)

// storesDir, in the state directory, holds a store for each host.
const storesDir = "jobs"

// slowLock is how long a command waits for the store before it says so.
const slowLock = 5 * time.Second

var errNoHome = errors.New("there is no home directory to keep jobs in: set HOME or XDG_STATE_HOME")

// Jobs is the jobs of one store. It is safe for concurrent use.
type Jobs struct {
	setting supervisor.Setting
	slurm   *onslurm.Cluster // if set, setting is not
	store   store.Store
	warn    func(string)

	mu      sync.Mutex
	index   *store.Index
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

// New opens nothing yet.
func New(setting supervisor.Setting, warn func(string)) *Jobs {
	jobs := setting.Channel.Store()
	lock := jobs.Lock
	jobs.Lock = func() (func(), error) {
		defer time.AfterFunc(slowLock, func() {
			warn("waiting for another devtop command that has your jobs locked; if you suspended one, let it go on with fg")
		}).Stop()
		return lock()
	}
	return &Jobs{setting: setting, store: jobs, warn: warn, index: jobs.Index()}
}

// Close closes the journal.
func (j *Jobs) Close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.index.Close()
}

// read calls look with a fresh index.
func (j *Jobs) read(look func(*store.Index) error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.store.Dir == "" {
		return errNoHome
	}
	if err := j.index.Refresh(); err != nil {
		return err
	}
	if j.slurm != nil {
		j.syncErr = j.slurm.Sync(j.index) // on a full disk, clean must still work
	} else if (j.store.HasDeferred() || runner.AnyGone(j.setting.Channel, j.index)) && !j.setting.Channel.IsLocked() {
		if w, err := j.lock(); err == nil { // on a full disk, they stay listed as running
			w.Close()
		}
	}
	return look(j.index)
}

// lock takes the store's lock, and brings the index up to date.
func (j *Jobs) lock() (*store.Writer, error) {
	w, err := j.store.Write()
	if err != nil {
		return nil, err
	}
	if err := j.index.Refresh(); err != nil {
		w.Close()
		return nil, err
	}
	if j.slurm == nil {
		if err := runner.RetireOlder(j.setting.Channel); err != nil {
			w.Close()
			return nil, err
		}
		_, _ = runner.Settle(j.setting.Channel, w, j.index) // its failure must not keep clean from making room
	}
	return w, nil
}

// change calls edit under the store's lock, and then lets the runner know. With no store there is
// nothing to change, and edit gets an empty index and no writer.
func (j *Jobs) change(edit func(*store.Writer, *store.Index) error) error {
	return j.read(func(index *store.Index) error {
		if !j.store.Exists() {
			return edit(nil, index)
		}
		w, err := j.lock()
		if err != nil {
			return err
		}
		err = edit(w, index)
		w.Close()
		if refreshErr := index.Refresh(); refreshErr == nil && j.slurm == nil && (index.NeedsRunner() || j.setting.Channel.Runner().HasReader()) {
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
	if !j.setting.Channel.Runner().Notify() {
		return errors.New("no runner is started inside a Slurm job")
	}
	return nil
}

// pick returns the jobs that people named, or all if they named none. The caller may change the list.
func pick(index *store.Index, named []string) ([]*store.Entry, error) {
	if len(named) == 0 {
		return slices.Clone(index.Entries), nil
	}
	return index.Select(named)
}

// Has reports whether a word names any of these jobs.
func (j *Jobs) Has(word string) bool {
	return j.read(func(index *store.Index) error {
		_, err := index.Select([]string{word})
		return err
	}) == nil
}

func notNow(e *store.Entry, verb string) error {
	return fmt.Errorf("cannot %s job %d, as it %s; see devtop jobs %[2]d", verb, e.ID, e.State.Past())
}
