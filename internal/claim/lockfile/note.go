package lockfile

import (
	"cmp"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Notices and Xid notes are small JSON files. Each kind has a subdirectory, so that looking for them
// costs one call where there are none.

const maxNotes = 10_000

// writeNote publishes a whole file. The owner -1 means the caller.
func (d *Dir) writeNote(sub, name string, content any, owner int, mode fs.FileMode) error {
	if err := d.Ensure(); err != nil {
		return err
	}
	dir, err := d.EnsureSub(sub)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, "*."+string(temporary))
	if err != nil {
		return At(dir).fail(err)
	}
	defer os.Remove(file.Name())
	if err = cmp.Or(json.NewEncoder(file).Encode(content), file.Chmod(mode), file.Chown(owner, -1), file.Close()); err == nil {
		err = os.Rename(file.Name(), filepath.Join(dir, name))
	}
	if err != nil {
		return At(dir).fail(err)
	}
	return nil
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
func readNote(path string, into any) (info fs.FileInfo, ok bool) {
	file, err := os.OpenFile(path, openToRead, 0)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	info, err = file.Stat()
	return info, err == nil && info.Mode().IsRegular() && json.NewDecoder(io.LimitReader(file, maxRecordBytes)).Decode(into) == nil
}
