package lockfile

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	postVersion = 1
	postDir     = "keepers"
	maxPosts    = 10_000
	// SightingLife is how long a sighting counts: a little over two of a keeper's looks.
	SightingLife = 150 * time.Second
)

// Sighting is what a keeper saw of its owner's devices at its last look.
type Sighting struct {
	Version int       `json:"v"`
	Seen    time.Time `json:"seen"`
	// IdleSince has each device that was read, by key. A busy one has the zero time.
	IdleSince map[string]time.Time `json:"idle_since"`

	UID int `json:"-"`
}

// Post is a keeper's file, in which it shows its latest [Sighting]. Its flock shows that the keeper runs.
type Post struct {
	file   *os.File
	path   string
	length int
}

// OpenPost makes a post for the keeper of a hold or of the user's leases.
func (d *Dir) OpenPost(of Kind) (*Post, error) {
	dir, err := d.EnsureSub(postDir)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "*."+string(temporary))
	if err != nil {
		return nil, d.fail(err)
	}
	p := &Post{file: file, path: filepath.Join(dir, postPrefix(of)+rand.Text())}
	if err = cmp.Or(unix.Flock(int(file.Fd()), unix.LOCK_EX), file.Chmod(modePending)); err == nil {
		err = os.Rename(file.Name(), p.path)
	}
	if err != nil {
		_, _ = os.Remove(file.Name()), file.Close()
		return nil, d.fail(err)
	}
	return p, nil
}

func postPrefix(of Kind) string { return string(of) + "." + strconv.Itoa(os.Geteuid()) + "." }

// Show replaces the post's sighting in one write, which spaces make as long as the last.
func (p *Post) Show(s Sighting) error {
	s.Version = postVersion
	content, err := json.Marshal(s)
	if err != nil {
		return err
	}
	p.length = max(p.length, len(content))
	_, err = p.file.WriteAt(append(content, bytes.Repeat([]byte(" "), p.length-len(content))...), 0)
	return err
}

// Exists reports whether others can still see the post.
func (p *Post) Exists() bool {
	_, err := os.Lstat(p.path)
	return err == nil
}

// Close removes the post. It does nothing to nil.
func (p *Post) Close() {
	if p != nil {
		_, _ = os.Remove(p.path), p.file.Close() // without its flock it is dead anyway
	}
}

// LeaseKeepers counts the running keepers of this user's leases.
func (d *Dir) LeaseKeepers() (n int) {
	d.eachPost(postPrefix(Lease), func(_, uid int) {
		if uid == os.Geteuid() {
			n++
		}
	})
	return n
}

// Sightings returns the recent sightings of all running keepers. It skips what it cannot read.
func (d *Dir) Sightings() (sightings []Sighting) {
	var buffer [maxRecordBytes]byte
	d.eachPost("", func(fd, uid int) {
		n, _ := unix.Read(fd, buffer[:])
		s := Sighting{UID: uid}
		if json.Unmarshal(buffer[:max(n, 0)], &s) == nil && s.Version == postVersion && time.Since(s.Seen).Abs() < SightingLife {
			sightings = append(sightings, s)
		}
	})
	return sightings
}

// eachPost visits the live posts whose names have that prefix, and removes the caller's dead ones.
func (d *Dir) eachPost(prefix string, visit func(fd, uid int)) {
	dir, err := os.OpenFile(filepath.Join(d.path, postDir), os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return
	}
	defer dir.Close()
	s := scanner{dir: int(dir.Fd()), uid: os.Geteuid()}
	names, _ := dir.Readdirnames(maxPosts) // an empty directory is an error here
	for _, name := range names {
		if strings.HasSuffix(name, "."+string(temporary)) {
			s.sweepTemporary(name)
			continue
		} else if !strings.HasPrefix(name, prefix) {
			continue
		}
		fd, held, stat, err := probe(s.dir, name)
		if err != nil {
			continue
		}
		if held && stat.Mode&unix.S_IFMT == unix.S_IFREG {
			visit(fd, int(stat.Uid))
		} else {
			s.sweep(name, int(stat.Uid))
		}
		_ = unix.Close(fd)
	}
}
