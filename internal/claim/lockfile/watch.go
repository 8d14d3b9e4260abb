package lockfile

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// Each watched record costs a thread, which the kernel keeps asleep until the record's owner lets go.
const maxWatched = 16

// Watch returns a channel that is closed as soon as one of the records loses its flock. It may be
// closed for another record too, and it misses a waiter that goes silent and any record past the
// limit, so callers also ask [Dir.Alive] now and then.
func (d *Dir) Watch(entries []Entry) <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.watched == nil {
		d.watched, d.released = map[string]bool{}, make(chan struct{})
	}
	for _, e := range entries {
		if name := e.fileName(); e.SimulatedUser == "" && !d.watched[name] && len(d.watched) < maxWatched {
			d.watched[name] = true
			go d.watch(name)
		}
	}
	return d.released
}

func (d *Dir) watch(name string) {
	fd, err := unix.Open(d.path+"/"+name, openToRead, 0)
	if err == nil {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			err = unix.Flock(fd, unix.LOCK_SH)
		}
		_ = unix.Close(fd)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.watched, name)
	if err == nil || errors.Is(err, unix.ENOENT) {
		close(d.released)
		d.released = make(chan struct{})
	}
}

// Alive reports whether the process behind a hold or a waiter is still there, without a full scan.
func (d *Dir) Alive(e Entry) bool {
	_, alive := d.statAlive(e)
	return alive || e.SimulatedUser != ""
}

func (d *Dir) statAlive(e Entry) (unix.Stat_t, bool) {
	fd, held, stat, err := probe(unix.AT_FDCWD, d.path+"/"+e.fileName())
	if err != nil {
		return stat, false
	}
	_ = unix.Close(fd)
	return stat, held && (e.Kind != Wait || stat.Mode&0o777 != modeGranted && age(stat.Mtim) <= WaiterSilence)
}

// Changed returns when a record last came or went, or the directory's mode was set.
func (d *Dir) Changed() time.Time {
	var stat unix.Stat_t
	_ = unix.Stat(d.path, &stat) // a missing directory reads as the epoch
	return time.Unix(stat.Ctim.Unix())
}
