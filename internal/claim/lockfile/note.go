package lockfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Notices, nudges, status files and Xid notes are small JSON files. Each kind has a subdirectory,
// so that looking for them costs one call where there are none.

const maxNotes = 10_000

// newNote makes a file, gives it its name once fill has made it whole, and returns it open.
func (d *Dir) newNote(sub, name string, fill func(*os.File) error) (*os.File, error) {
	dir, err := d.EnsureSub(sub)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "*."+string(temporary))
	if err != nil {
		return nil, At(dir).fail(err)
	}
	if err = fill(file); err == nil {
		err = os.Rename(file.Name(), filepath.Join(dir, name))
	}
	if err != nil {
		_, _ = os.Remove(file.Name()), file.Close()
		return nil, At(dir).fail(err)
	}
	return file, nil
}

// writeNote publishes content as JSON. The owner -1 means the caller.
func (d *Dir) writeNote(sub, name string, content any, owner int, mode fs.FileMode) error {
	if err := d.Ensure(); err != nil {
		return err
	}
	file, err := d.newNote(sub, name, func(file *os.File) error {
		return cmp.Or(json.NewEncoder(file).Encode(content), file.Chmod(mode), file.Chown(owner, -1))
	})
	if err != nil {
		return err
	}
	return file.Close()
}

// notes returns the paths in a subdirectory whose names match the pattern.
func (d *Dir) notes(sub, pattern string) (paths []string) {
	dir, err := os.OpenFile(filepath.Join(d.path, sub), openToRead|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(maxNotes) // an empty directory is an error here
	for _, name := range names {
		if matches, _ := filepath.Match(pattern, name); matches {
			paths = append(paths, filepath.Join(dir.Name(), name))
		}
	}
	return paths
}

// readNote decodes a plain file, and returns what the kernel says of it.
func readNote(path string, into any) (stat unix.Stat_t, ok bool) {
	file, stat, err := openPlain(path, os.O_RDONLY)
	if err != nil {
		return stat, false
	}
	defer file.Close()
	return stat, json.NewDecoder(io.LimitReader(file, maxRecordBytes)).Decode(into) == nil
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
