package lockfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// Handle is a record that this process published and holds the flock of.
// It is not safe for concurrent use.
type Handle struct {
	Record
	// EstimatedEnd is when a hold's job should end, or zero. Keep shows it to everyone.
	EstimatedEnd time.Time
	dir          *Dir
	file         *os.File
	markers      *os.File
	// replaced is the record before [Handle.Reassign].
	replaced *os.File
	granted  bool
}

// Publish makes r visible as a pending claim under a new id.
func (d *Dir) Publish(r Record) (*Handle, error) { return d.PublishAfter(r, "") }

// PublishAfter is Publish for a request that has had the record earlier, whose short id it keeps.
func (d *Dir) PublishAfter(r Record, earlier string) (*Handle, error) {
	r.V, r.ID = Version, idFor(r, os.Geteuid(), earlier)
	h := &Handle{Record: r, dir: d}
	if err := h.write(); err != nil {
		return nil, err
	}
	h.mark()
	return h, nil
}

// Inherit takes over a granted record from a descriptor that another process passed on.
func (d *Dir) Inherit(file *os.File) (*Handle, error) {
	h := &Handle{dir: d, file: file, granted: true}
	if err := json.NewDecoder(io.NewSectionReader(file, 0, maxRecordBytes)).Decode(&h.Record); err != nil {
		return nil, d.fail(err)
	}
	h.mark()
	return h, nil
}

func (h *Handle) path() string { return filepath.Join(h.dir.path, h.fileName()) }

// write locks a private file before giving it its public name, so a probe never meets its writer.
func (h *Handle) write() error {
	content, err := json.Marshal(h.Record)
	if err != nil {
		return err
	}
	if len(content) >= maxRecordBytes {
		return fmt.Errorf("a claim on %d devices does not fit a %d KiB lock record", len(h.Devices), maxRecordBytes>>10)
	}
	if err := h.dir.Ensure(); err != nil {
		return err
	}
	private := filepath.Join(h.dir.path, newID()+"."+string(temporary))
	fd, err := unix.Open(private, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return h.dir.fail(err)
	}
	file, mode := os.NewFile(uintptr(fd), h.path()), fs.FileMode(modePending)
	if h.granted {
		mode = modeGranted
	}
	if err = unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB); err == nil {
		_, err = file.Write(append(content, '\n'))
	}
	if err == nil {
		err = file.Chmod(mode)
	}
	if err == nil {
		err = unix.Rename(private, h.path())
	}
	if err != nil {
		_, _ = os.Remove(private), file.Close()
		return h.dir.fail(err)
	}
	if h.file != nil {
		_ = h.file.Close()
	}
	h.file = file
	return nil
}

// Grant marks the claim as granted. A lease or a booking is flushed to disk, since it outlives a reboot.
func (h *Handle) Grant() (err error) {
	if end := time.Unix(0, h.Expires); h.Kind == Booking {
		err = os.Chtimes(h.path(), end, end) // so that no cleaner finds it old before its end
	}
	if err == nil {
		err = h.file.Chmod(modeGranted)
	}
	if err == nil && (h.Kind == Lease || h.Kind == Booking) {
		err = h.file.Sync()
	}
	if err != nil {
		return h.dir.fail(err)
	}
	h.granted = true
	return nil
}

// MarkServed leaves a wait record behind as the time of its user's latest turn, which the hold
// alone would forget when it ends.
func (h *Handle) MarkServed() error {
	_, err := h.Keep()
	if err == nil {
		err = h.Grant()
	}
	if err != nil {
		return errors.Join(err, h.Release())
	}
	return h.Close()
}

// Keep touches the record, so that cleaners spare it, and publishes it again if it has vanished.
func (h *Handle) Keep() (restored bool, err error) {
	now := time.Now()
	// The content never changes, so the estimate is the file's access time.
	if err = os.Chtimes(h.path(), cmp.Or(h.EstimatedEnd, now), now); errors.Is(err, fs.ErrNotExist) {
		err = h.write()
		return err == nil, err
	}
	return false, err
}

// Reassign makes a granted hold name another process. The old record stays locked until the release,
// since a scan that has just opened it would otherwise take the hold for dead.
func (h *Handle) Reassign(pid int, birth uint64) error {
	old := h.file
	h.PID, h.Birth = pid, birth
	h.file = nil
	err := h.write()
	if err != nil {
		h.file = old
	} else {
		h.replaced = old
	}
	return err
}

// SetTimeLimit changes that of a granted hold. It writes in place, as the job has the same file open.
func (h *Handle) SetTimeLimit(limit time.Duration) error {
	h.TimeLimit = limit
	content, err := json.Marshal(h.Record)
	info, statErr := h.file.Stat()
	if err = cmp.Or(err, statErr); err == nil {
		_, err = h.file.WriteAt(fmt.Appendf(nil, "%-*s\n", info.Size()-1, content), 0)
	}
	return err
}

// OpenUntouched opens the record of a hold that nobody has kept fresh for so long, or returns nil.
func (d *Dir) OpenUntouched(hold Entry, age time.Duration) *os.File {
	path := filepath.Join(d.path, hold.fileName())
	if info, err := os.Lstat(path); err != nil || time.Since(info.ModTime()) < age {
		return nil
	}
	file, _ := os.OpenFile(path, openToRead, 0)
	return file
}

// File returns the open record. Its flock lasts while any copy of the descriptor is open.
func (h *Handle) File() *os.File { return h.file }

// Detach gives up the handle, and returns the open record for another process to [Dir.Inherit].
func (h *Handle) Detach() *os.File {
	_ = h.markers.Close() // nil and a second time are harmless
	return h.file
}

// Close lets go of the flock and leaves the record, as a granted lease needs.
// It never unlocks explicitly, which would free the lock in every process that shares it.
func (h *Handle) Close() error { return h.Detach().Close() }

// Release withdraws the claim.
func (h *Handle) Release() error {
	_ = h.markers.Close() // first, or the record would look deleted
	err := os.Remove(h.path())
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	_ = h.replaced.Close() // nil is harmless
	return errors.Join(err, h.Close())
}

// AskToEnd asks a waiter, or the process that keeps an adopted hold, to release its record.
func (d *Dir) AskToEnd(hold Entry) error {
	fd, err := unix.Open(filepath.Join(d.path, hold.fileName()), openToRead, 0)
	if err == nil {
		err = errors.Join(unix.Fchmod(fd, modeEnded), unix.Close(fd))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return d.fail(err)
	}
	return nil
}

// AskedToEnd reports whether [Dir.AskToEnd] was called on the record.
func (h *Handle) AskedToEnd() bool {
	if !h.Adopted && h.Kind != Wait {
		return false
	}
	info, err := h.file.Stat()
	return err == nil && info.Mode().Perm() == modeEnded
}

// Shrink replaces a lease by one on the devices for which keep is true, or ends it if there are
// none. If another process changed the lease first, it does nothing and returns false.
func (d *Dir) Shrink(lease Entry, keep func(i int) bool) (bool, error) {
	rest := lease.Record
	rest.Devices, rest.Names = nil, nil
	rest.Memory, rest.Waited = nil, 0
	rest.Expires = lease.Until.UnixNano()
	for i, key := range lease.Devices {
		if keep(i) {
			rest.Devices, rest.Names = append(rest.Devices, key), append(rest.Names, lease.Name(i))
			if i < len(lease.Memory) {
				rest.Memory = append(rest.Memory, lease.Memory[i])
			}
		}
	}
	if len(rest.Devices) == 0 {
		return d.End(lease)
	}
	replacement, err := d.Publish(rest)
	if err != nil {
		return false, err
	}
	if lease.UID != os.Geteuid() {
		err = replacement.file.Chown(lease.UID, -1)
	}
	if err == nil {
		err = replacement.Grant()
	}
	removed := false
	if err == nil {
		removed, err = d.End(lease)
	}
	if !removed {
		return false, errors.Join(err, replacement.Release())
	}
	return true, replacement.Close()
}

// End ends a whole lease or booking. It returns false if another process has changed it first.
func (d *Dir) End(e Entry) (bool, error) {
	path := filepath.Join(d.path, e.fileName())
	err := markEnded(path)
	if err == nil {
		err = os.Remove(path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, d.fail(err)
	}
	if err == nil && d.OnEnd != nil && e.Accountable() {
		d.OnEnd(e, time.Now())
	}
	return err == nil, nil
}
