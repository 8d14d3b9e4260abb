// Package manage is what a user can do with the jobs of one store: this host's, or its cluster's.
package manage

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/devtop/devtop/internal/claim/selection"
	"github.com/devtop/devtop/internal/host/slurm"
	"github.com/devtop/devtop/internal/job"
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
	host  supervisor.Setting
	slurm *onslurm.Cluster // if set, host is not
	store store.Store
	warn  func(string)

	mu      sync.Mutex
	index   *store.Index
	syncErr error
}

// ChannelIn returns this host's channel in a user's state directory, or "" if that is empty.
// Each host has its own, as homes are often shared.
func ChannelIn(state string) store.Channel {
	return store.Channel(store.DirIn(state, storesDir, selection.Host()))
}

// OtherHosts returns the stores in a state directory that are not under this host's name. Those in
// renamed are this machine's from before its name changed: their local directory is here.
func OtherHosts(state string) (renamed []store.Channel, elsewhere []string) {
	own := string(ChannelIn(state))
	if own == "" {
		return nil, nil
	}
	dirs, _ := os.ReadDir(filepath.Dir(own)) // the first submit makes it
	for _, dir := range dirs {
		switch c := store.Channel(filepath.Join(filepath.Dir(own), dir.Name())); {
		case string(c) == own || !c.Store().Exists():
		case c.IsHere():
			renamed = append(renamed, c)
		default:
			elsewhere = append(elsewhere, dir.Name())
		}
	}
	return renamed, elsewhere
}

// New returns the user's jobs on this host. It opens nothing yet.
func New(host supervisor.Setting, warn func(string)) *Jobs {
	jobs := host.Channel.Store()
	lock := jobs.Lock
	jobs.Lock = func() (func(), error) {
		defer time.AfterFunc(slowLock, func() {
			warn("waiting for another devtop command that has your jobs locked; if you suspended one, let it go on with fg")
		}).Stop()
		return lock()
	}
	return &Jobs{host: host, store: jobs, warn: warn, index: jobs.Index()}
}

// OnSlurm returns the user's jobs on a cluster, where Slurm takes the runner's place.
func OnSlurm(cluster *onslurm.Cluster, warn func(string)) *Jobs {
	return &Jobs{slurm: cluster, store: cluster.Store(), warn: warn, index: cluster.Store().Index()}
}

// Exists reports whether a job has ever been submitted.
func (j *Jobs) Exists() bool { return j.store.Exists() }

// Close closes the journal.
func (j *Jobs) Close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.index.Close()
}

func (j *Jobs) stateDir() string { return filepath.Join(j.store.Dir, "..", "..") }

// read brings the index up to date, and calls do with the jobs that people named, or with all. It must not change that list.
func (j *Jobs) read(named []string, do func(picked []*store.Entry) error) error {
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
	} else if (j.store.HasDeferred() || runner.AnyGone(j.host.Channel, j.index)) && !j.host.Channel.IsLocked() {
		_ = j.locked(func(*store.Writer) error { return nil }) // on a full disk, they stay listed as running
	}
	picked, err := j.index.Select(named)
	if err != nil {
		return err
	}
	return do(picked)
}

// readOne is read for what must name one job.
func (j *Jobs) readOne(named []string, do func(*store.Entry) error) error {
	return j.read(named, func(picked []*store.Entry) error {
		if len(picked) != 1 {
			return job.Invalidf("%s stands for %d jobs: give one id", strings.Join(named, " "), len(picked))
		}
		return do(picked[0])
	})
}

// locked calls do under the store's lock, with the index up to date.
func (j *Jobs) locked(do func(*store.Writer) error) error {
	w, err := j.store.Write()
	if err != nil {
		return err
	}
	defer w.Close()
	if err := j.index.Refresh(); err != nil {
		return err
	}
	if j.slurm == nil {
		if err := runner.RetireOlder(j.host.Channel); err != nil {
			return err
		}
		_, _, _ = runner.Settle(j.host.Channel, w, j.index) // its failure must not keep clean from making room
	}
	return do(w)
}

// change is read under the store's lock, and then lets the runner know. With no store there is nothing to change.
func (j *Jobs) change(named []string, edit func(w *store.Writer, picked []*store.Entry) error) error {
	return j.read(nil, func([]*store.Entry) error {
		if !j.Exists() {
			_, err := j.index.Select(named)
			return err
		}
		err := j.locked(func(w *store.Writer) error {
			picked, err := j.index.Select(named)
			if err != nil {
				return err
			}
			return edit(w, picked)
		})
		if j.slurm == nil && j.index.Refresh() == nil && (j.index.NeedsRunner() || j.host.Channel.Runner().HasReader()) {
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
		return runner.Wake(j.host)
	}
	if !j.host.Channel.Runner().Notify() {
		return errors.New("no runner is started inside a Slurm job")
	}
	return nil
}

// Has reports whether a word names any of these jobs.
func (j *Jobs) Has(word string) bool {
	return j.read([]string{word}, func([]*store.Entry) error { return nil }) == nil
}

func notNow(e *store.Entry, verb string) error {
	return fmt.Errorf("cannot %s job %d, as it %s; see devtop jobs %[2]d", verb, e.ID, e.State.Past())
}

func unfinished(entries []*store.Entry) []*store.Entry {
	return store.Only(entries, job.Running, job.Queued, job.Paused)
}

func waiting(entries []*store.Entry) []*store.Entry {
	return store.Only(entries, job.Queued, job.Paused)
}
