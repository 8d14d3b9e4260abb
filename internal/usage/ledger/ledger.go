package ledger

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/account"
)

const (
	// keptMonths is how many months are kept before the present one.
	keptMonths = 24
	// maxFileBytes bounds what one user can record in a month: about two million entries.
	maxFileBytes = 256 << 20

	maxFiles    = 100_000
	subdir      = "usage"
	suffix      = ".usage"
	monthLayout = "2006-01"
	// With O_NONBLOCK, a pipe under a file's name cannot make anyone wait.
	carefully = syscall.O_NOFOLLOW | syscall.O_NONBLOCK
)

// Ledger is the usage of the machine that has these locks. It is safe for concurrent use.
type Ledger struct{ locks *lockfile.Dir }

// At returns the ledger that goes with a lock directory.
func At(locks *lockfile.Dir) Ledger { return Ledger{locks} }

// Dirs returns the directories that are read, which need not exist. New entries go to the first.
func (l Ledger) Dirs() []string {
	beside := filepath.Join(l.locks.Path(), subdir)
	if durable := l.locks.Durable(); durable != "" && durable != beside {
		return []string{durable, beside}
	}
	return []string{beside}
}

// Locks returns the lock directory at path, set up to record each lock that it ends or finds dead.
// That makes up for a keeper that was killed, or never ran.
func Locks(path string) *lockfile.Dir {
	locks := lockfile.At(path)
	locks.OnEnd = At(locks).ended
	return locks
}

func (l Ledger) ended(e lockfile.Entry, end time.Time) {
	entries := Of(e.Record, end)
	for i := 0; i < len(entries) && e.UID != os.Geteuid(); i++ {
		entries[i].User = account.Name(e.UID)
	}
	_ = l.Append(entries...) // doctor names a ledger that cannot be written
}

// Append adds entries to the user's files, with one write for each month.
func (l Ledger) Append(entries ...Entry) error {
	lines := map[time.Time][]byte{}
	for _, e := range entries {
		for month, part := range e.byMonth(oldestMonth(time.Now())) {
			lines[month] = append(lines[month], part.encode()...)
		}
	}
	var errs []error
	for month, content := range lines {
		var err error
		durable := l.locks.Durable()
		if durable != "" {
			err = appendTo(durable, month, content)
		}
		if durable == "" || err != nil { // a sandbox may let only the lock directory be written
			var beside string
			if beside, err = l.locks.EnsureSub(subdir); err == nil {
				err = appendTo(beside, month, content)
			}
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// oldestMonth returns the start of the oldest month that is kept.
func oldestMonth(now time.Time) time.Time { return monthOf(now).AddDate(0, -keptMonths, 0) }

func monthOf(t time.Time) time.Time {
	year, month, _ := t.UTC().Date()
	return time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
}

// byMonth cuts the entry where months end, so that a reader needs only one month in memory.
func (e Entry) byMonth(oldest time.Time) iter.Seq2[time.Time, Entry] {
	return func(yield func(time.Time, Entry) bool) {
		end := e.End
		if e.Start.Before(oldest) {
			e.Start, e.Waited = oldest, 0
		}
		for e.Start.Before(end) {
			month := monthOf(e.Start)
			if e.End = month.AddDate(0, 1, 0); end.Before(e.End) {
				e.End = end
			}
			if !yield(month, e) {
				return
			}
			e.Start, e.Waited = e.End, 0
		}
	}
}

func appendTo(dir string, month time.Time, content []byte) error {
	file, err := openOwn(dir, month)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	} else if size+int64(len(content)) > maxFileBytes {
		return fmt.Errorf("%s is full: the limit is %d MiB a month for each user", file.Name(), maxFileBytes>>20)
	}
	// A line that a full disk or a crash has torn must not take the next one with it.
	if last := []byte{0}; size > 0 {
		if _, err := file.ReadAt(last, size-1); err != nil || last[0] != '\n' {
			content = append([]byte{'\n'}, content...)
		}
	}
	_, err = file.Write(content)
	// Dated at the end of its keeping, it is never old to a cleaner of /var/tmp.
	kept := syscall.NsecToTimeval(month.AddDate(0, keptMonths+1, 0).UnixNano())
	_ = syscall.Futimes(int(file.Fd()), []syscall.Timeval{kept, kept})
	return err
}

// openOwn opens the user's file for a month. Making one also removes their files that are too old.
func openOwn(dir string, month time.Time) (*os.File, error) {
	names, err := list(dir)
	if err != nil {
		return nil, err
	}
	prefix := month.Format(monthLayout) + "." + strconv.Itoa(os.Geteuid()) + "."
	for _, name := range names {
		if !strings.HasPrefix(name, prefix) || !strings.HasSuffix(name, suffix) {
			continue
		}
		if file, author, err := open(filepath.Join(dir, name), os.O_RDWR|os.O_APPEND); err == nil && author == os.Geteuid() {
			return file, nil
		} else if err == nil {
			_ = file.Close()
		}
	}
	oldest := oldestMonth(time.Now())
	for _, name := range names {
		if old, ours := monthIn(name); ours && old.Before(oldest) {
			_ = os.Remove(filepath.Join(dir, name)) // the sticky bit leaves other users' files to them and root
		}
	}
	file, err := os.OpenFile(filepath.Join(dir, prefix+rand.Text()+suffix), os.O_RDWR|os.O_APPEND|os.O_CREATE|os.O_EXCL, 0o644)
	if err == nil {
		_ = file.Chmod(0o644) // whatever the umask; a reader names a file that it cannot open
	}
	return file, err
}

var errForeign = errors.New("it is not a plain file")

// open opens a plain file, and returns its owner. It refuses a second name, under which anyone could
// pass another user's file off as a ledger.
func open(path string, flags int) (file *os.File, author int, err error) {
	if file, err = os.OpenFile(path, flags|carefully, 0); err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Sys().(*syscall.Stat_t).Nlink > 1 {
		_ = file.Close()
		return nil, 0, &fs.PathError{Op: "open", Path: path, Err: errForeign}
	}
	return file, int(info.Sys().(*syscall.Stat_t).Uid), nil
}

func list(dir string) ([]string, error) {
	file, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|carefully, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(maxFiles + 1)
	if len(names) > maxFiles {
		return nil, fmt.Errorf("%s has more than %d files: clean it up", dir, maxFiles)
	} else if errors.Is(err, io.EOF) {
		err = nil
	}
	return names, err
}

func monthIn(name string) (month time.Time, ours bool) {
	first, _, _ := strings.Cut(name, ".")
	month, err := time.Parse(monthLayout, first)
	return month, err == nil && strings.HasSuffix(name, suffix)
}
