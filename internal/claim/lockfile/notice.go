package lockfile

import (
	"crypto/rand"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/format/text"
)

const (
	noticeVersion   = 1
	noticeDir       = "notices"
	noticeSuffix    = ".notice"
	maxMessageBytes = 2048
)

// Notice is a message that waits for one user, such as why their lease was ended. Its file belongs
// to that user, so only they and root can have written it.
type Notice struct {
	Version int       `json:"v"`
	Time    time.Time `json:"time"`
	Message string    `json:"message"`

	path string
}

// Tell leaves a notice. Only root can leave one for another user.
func (d *Dir) Tell(uid int, message string) error {
	notice := Notice{Version: noticeVersion, Time: time.Now().UTC(), Message: text.Clip(message, maxMessageBytes)}
	return d.writeNote(noticeDir, strconv.Itoa(uid)+"-"+rand.Text()+noticeSuffix, notice, uid, 0o600)
}

// Remind leaves the caller a notice, unless an unread one has the topic in it. So a sweep leaves
// one, and not one for each job.
func (d *Dir) Remind(topic, message string) error {
	if slices.ContainsFunc(d.Notices(), func(n Notice) bool { return strings.Contains(n.Message, topic) }) {
		return nil
	}
	return d.Tell(os.Geteuid(), message)
}

// Notices returns the caller's notices, oldest first. It skips what it cannot read.
func (d *Dir) Notices() []Notice {
	var notices []Notice
	for _, path := range d.notes(noticeDir, strconv.Itoa(os.Geteuid())+"-*"+noticeSuffix) {
		notice := Notice{path: path}
		if stat, ok := readNote(path, &notice); ok && notice.Version == noticeVersion && int(stat.Uid) == os.Geteuid() {
			notices = append(notices, notice)
		}
	}
	slices.SortStableFunc(notices, func(a, b Notice) int { return a.Time.Compare(b.Time) })
	return notices
}

// Take removes the notice. It returns false if another of the user's processes was first.
func (n Notice) Take() bool { return os.Remove(n.path) == nil }
