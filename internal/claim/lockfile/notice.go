package lockfile

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/format/text"
)

const (
	noticeVersion   = 1
	noticeDir       = "notices"
	noticeSuffix    = ".notice"
	maxNoticeFiles  = 10_000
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
	dir := &Dir{path: filepath.Join(d.path, noticeDir)}
	if err := d.Ensure(); err != nil {
		return err
	}
	if err := dir.Ensure(); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir.path, "*.tmp")
	if err != nil {
		return dir.fail(err)
	}
	defer os.Remove(file.Name())
	notice := Notice{Version: noticeVersion, Time: time.Now().UTC(), Message: text.Clip(message, maxMessageBytes)}
	err = cmp.Or(json.NewEncoder(file).Encode(notice), file.Chown(uid, -1), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), filepath.Join(dir.path, strconv.Itoa(uid)+"-"+rand.Text()+noticeSuffix))
	}
	if err != nil {
		return dir.fail(err)
	}
	return nil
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
	dir, err := os.OpenFile(filepath.Join(d.path, noticeDir), os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(maxNoticeFiles) // an empty directory is an error here
	var notices []Notice
	for _, name := range names {
		if strings.HasPrefix(name, strconv.Itoa(os.Geteuid())+"-") && strings.HasSuffix(name, noticeSuffix) {
			if notice, ok := readNotice(filepath.Join(dir.Name(), name)); ok {
				notices = append(notices, notice)
			}
		}
	}
	slices.SortFunc(notices, func(a, b Notice) int { return a.Time.Compare(b.Time) })
	return notices
}

func readNotice(path string) (notice Notice, ok bool) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return notice, false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return notice, false
	}
	err = json.NewDecoder(io.LimitReader(file, maxRecordBytes)).Decode(&notice)
	notice.path = path
	return notice, err == nil && notice.Version == noticeVersion
}

// Take removes the notice. It returns false if another of the user's processes was first.
func (n Notice) Take() bool { return os.Remove(n.path) == nil }
