package lockfile

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/format/text"
)

const (
	// NudgePause is the least time between two nudges of one user by another.
	NudgePause = time.Hour
	// MaxNudgeNote is the size limit of a note, in bytes.
	MaxNudgeNote = 256

	nudgeVersion  = 1
	nudgeDir      = "nudges"
	nudgeSuffix   = ".nudge"
	nudgeLife     = 24 * time.Hour
	maxNudgeFiles = 10_000
)

// Nudge tells a user that someone waits for their device. Its file belongs to the sender.
type Nudge struct {
	Version int    `json:"v"`
	Device  string `json:"device"`
	Note    string `json:"note,omitempty"`

	// The kernel vouches for From and Time.
	From int       `json:"-"`
	Time time.Time `json:"-"`
	Name string    `json:"-"` // of its file
}

// NudgePath returns the directory of the nudges. Those for a user have names that start with "UID-".
func (d *Dir) NudgePath() string { return filepath.Join(d.path, nudgeDir) }

// SendNudge leaves a nudge in place of the caller's earlier one for that user. If that is too recent,
// it sends nothing and returns its time.
func (d *Dir) SendNudge(to int, device, note string) (earlier time.Time, err error) {
	if err := d.Ensure(); err != nil {
		return earlier, err
	}
	dir, err := d.EnsureSub(nudgeDir)
	if err != nil {
		return earlier, err
	}
	for _, n := range d.readNudges(to) {
		if n.From == os.Geteuid() && time.Since(n.Time) < NudgePause {
			return n.Time, nil
		} else if n.From == os.Geteuid() {
			_ = os.Remove(filepath.Join(dir, n.Name)) // only the newest counts anyway
		}
	}
	file, err := os.CreateTemp(dir, "*."+string(temporary))
	if err != nil {
		return earlier, d.fail(err)
	}
	defer os.Remove(file.Name())
	err = cmp.Or(json.NewEncoder(file).Encode(Nudge{Version: nudgeVersion, Device: device, Note: note}), file.Chmod(modePending), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), filepath.Join(dir, strconv.Itoa(to)+"-"+rand.Text()+nudgeSuffix))
	}
	if err != nil {
		return earlier, d.fail(err)
	}
	return earlier, nil
}

// Nudges returns each sender's newest nudge of the last day for the caller, oldest first.
func (d *Dir) Nudges() []Nudge {
	newest := map[int]Nudge{}
	for _, n := range d.readNudges(os.Geteuid()) {
		if time.Since(n.Time) < nudgeLife && n.Time.After(newest[n.From].Time) {
			newest[n.From] = n
		}
	}
	return slices.SortedFunc(maps.Values(newest), func(a, b Nudge) int { return a.Time.Compare(b.Time) })
}

// readNudges skips what it cannot read.
func (d *Dir) readNudges(to int) (nudges []Nudge) {
	dir, err := os.OpenFile(d.NudgePath(), os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(maxNudgeFiles) // an empty directory is an error here
	for _, name := range names {
		if strings.HasPrefix(name, strconv.Itoa(to)+"-") && strings.HasSuffix(name, nudgeSuffix) {
			if n, ok := readNudge(filepath.Join(dir.Name(), name)); ok {
				nudges = append(nudges, n)
			}
		}
	}
	return nudges
}

func readNudge(path string) (n Nudge, ok bool) {
	file, stat, err := openPlain(path, os.O_RDONLY)
	if err != nil {
		return n, false
	}
	defer file.Close()
	err = json.NewDecoder(io.LimitReader(file, maxRecordBytes)).Decode(&n)
	n.From, n.Time = int(stat.Uid), time.Unix(stat.Ctim.Unix())
	n.Device, n.Note = text.Clean(text.Clip(n.Device, 32)), text.Clean(text.Clip(n.Note, MaxNudgeNote))
	n.Name = filepath.Base(path)
	return n, err == nil && n.Version == nudgeVersion
}

// openPlain opens only a plain file with one name, since a link could pass off another user's file.
func openPlain(path string, flags int) (file *os.File, stat unix.Stat_t, err error) {
	if file, err = os.OpenFile(path, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0o600); err != nil {
		return nil, stat, err
	}
	if err = unix.Fstat(int(file.Fd()), &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Nlink != 1 {
		return nil, stat, errors.Join(fs.ErrInvalid, file.Close())
	}
	return file, stat, nil
}

// TakeNudges returns the nudges that have not yet gone to the caller in that way, such as "notify".
// Of all the user's processes one gets each, and at most one an hour from any sender, whatever that writes.
func (d *Dir) TakeNudges(way string) []Nudge {
	return slices.DeleteFunc(d.Nudges(), func(n Nudge) bool {
		receipt, stat, err := openPlain(filepath.Join(d.NudgePath(), fmt.Sprintf("%d.%d.%s", os.Geteuid(), n.From, way)), os.O_RDWR|os.O_CREATE)
		if err != nil {
			return true
		}
		defer receipt.Close()
		if int(stat.Uid) != os.Geteuid() || unix.Flock(int(receipt.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
			return true
		}
		var last int64
		_, _ = fmt.Fscan(receipt, &last) // a new receipt is empty
		if n.Time.Sub(time.Unix(0, last)) < NudgePause-time.Second {
			return true
		}
		_, err = receipt.WriteAt(fmt.Appendln(nil, n.Time.UnixNano()), 0)
		return err != nil
	})
}
