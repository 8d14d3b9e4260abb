package lockfile

import (
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/format/text"
)

const (
	// NudgePause is the least time between two nudges of one user by another.
	NudgePause = time.Hour
	// MaxNudgeNote is the size limit of a note, in bytes.
	MaxNudgeNote = 256

	nudgeVersion = 1
	nudgeDir     = "nudges"
	nudgeSuffix  = ".nudge"
	nudgeLife    = 24 * time.Hour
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
	for _, n := range d.readNudges(to) {
		if n.From == os.Geteuid() && time.Since(n.Time) < NudgePause {
			return n.Time, nil
		} else if n.From == os.Geteuid() {
			_ = os.Remove(filepath.Join(d.NudgePath(), n.Name)) // only the newest counts anyway
		}
	}
	name := strconv.Itoa(to) + "-" + rand.Text() + nudgeSuffix
	return earlier, d.writeNote(nudgeDir, name, Nudge{Version: nudgeVersion, Device: device, Note: note}, -1, modePending)
}

// Nudges returns each sender's newest nudge of the last day for the caller, oldest first.
func (d *Dir) Nudges() []Nudge {
	newest := map[int]Nudge{}
	for _, n := range d.readNudges(os.Geteuid()) {
		if time.Since(n.Time) < nudgeLife && n.Time.After(newest[n.From].Time) {
			newest[n.From] = n
		}
	}
	return slices.SortedStableFunc(maps.Values(newest), func(a, b Nudge) int { return a.Time.Compare(b.Time) })
}

// readNudges skips what it cannot read.
func (d *Dir) readNudges(to int) (nudges []Nudge) {
	for _, path := range d.notes(nudgeDir, strconv.Itoa(to)+"-*"+nudgeSuffix) {
		n := Nudge{Name: filepath.Base(path)}
		if stat, ok := readNote(path, &n); ok && n.Version == nudgeVersion {
			n.From, n.Time = int(stat.Uid), time.Unix(stat.Ctim.Unix())
			n.Device, n.Note = text.Clean(text.Clip(n.Device, 32)), text.Clean(text.Clip(n.Note, MaxNudgeNote))
			nudges = append(nudges, n)
		}
	}
	return nudges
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
