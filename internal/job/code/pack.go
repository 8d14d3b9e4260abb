package code

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A pack is the contents of files, then a digest and a size for each, then their number. One file
// for thousands spares a quota on files, and the round trips of NFS.
const (
	numberBytes = 8
	entryBytes  = len(digest{}) + numberBytes
	// maxPacks is how many may gather before they are merged.
	maxPacks = 64
)

// packs is the open packs of a store. They stay readable if another process merges them.
type packs struct {
	files   []*os.File
	content map[digest]packed
}

type packed struct {
	pack         *os.File
	offset, size int64
}

// openPacks passes over a damaged pack: the next submission then saves its files again.
func (s Store) openPacks() (*packs, error) {
	p := &packs{content: map[digest]packed{}}
	for _, name := range s.names(packsDir) {
		pack, err := os.Open(s.path(packsDir, name))
		if errors.Is(err, fs.ErrNotExist) && !slices.Contains(s.names(packsDir), name) { // just merged
			p.close()
			return s.openPacks()
		} else if err != nil {
			p.close()
			return nil, err
		}
		p.files = append(p.files, pack)
		var offset int64
		for entry := range slices.Chunk(readIndex(pack), entryBytes) {
			size := int64(binary.BigEndian.Uint64(entry[len(digest{}):]))
			p.content[digest(entry)] = packed{pack, offset, size}
			offset += size
		}
	}
	return p, nil
}

// names lists a folder of the store, without the files that are still being written.
func (s Store) names(folder string) (names []string) {
	entries, _ := os.ReadDir(s.path(folder)) // it is made when it is first needed
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names
}

func readIndex(pack *os.File) []byte {
	info, err := pack.Stat()
	if err != nil {
		return nil
	}
	end := info.Size() - numberBytes
	var number [numberBytes]byte
	if _, err := pack.ReadAt(number[:], end); err != nil {
		return nil
	}
	count := binary.BigEndian.Uint64(number[:])
	if count > uint64(end)/uint64(entryBytes) {
		return nil
	}
	index := make([]byte, int(count)*entryBytes)
	if _, err := pack.ReadAt(index, end-int64(len(index))); err != nil || digestOf(index).String() != filepath.Base(pack.Name()) {
		return nil
	}
	return index
}

func (p *packs) close() {
	for _, pack := range p.files {
		pack.Close()
	}
}

var errDamaged = errors.New("is missing or damaged")

func (p *packs) read(f file) ([]byte, error) {
	at := p.content[f.digest]
	content := make([]byte, at.size)
	if at.pack != nil {
		if _, err := at.pack.ReadAt(content, at.offset); err != nil {
			return nil, err
		}
	}
	if digestOf(content) != f.digest {
		return nil, fmt.Errorf("the saved copy of %s %w", f.path, errDamaged)
	}
	return content, nil
}

// writePack makes a pack of what fill adds, and returns its path, or "" if that is nothing.
func (s Store) writePack(fill func(add func(digest, []byte)) error) (string, error) {
	if err := os.MkdirAll(s.path(packsDir), 0o700); err != nil {
		return "", err
	}
	pack, err := os.CreateTemp(s.path(packsDir), ".new")
	if err != nil {
		return "", err
	}
	defer os.Remove(pack.Name()) // which finds nothing once it has its name
	defer pack.Close()
	out, added := bufio.NewWriterSize(pack, 1<<20), map[digest]bool{}
	var index []byte
	err = fill(func(d digest, content []byte) {
		if !added[d] {
			added[d] = true
			index = binary.BigEndian.AppendUint64(append(index, d[:]...), uint64(len(content)))
			_, _ = out.Write(content) // Flush reports a failure
		}
	})
	if err != nil || len(added) == 0 {
		return "", err
	}
	path := s.path(packsDir, digestOf(index).String())
	_, _ = out.Write(binary.BigEndian.AppendUint64(index, uint64(len(added))))
	if err := errors.Join(out.Flush(), pack.Sync()); err != nil {
		return "", err
	}
	return path, os.Rename(pack.Name(), path)
}

// merge replaces the packs with one that has the wanted contents.
func (s Store) merge(p *packs, wanted func(digest) bool) error {
	merged, err := s.writePack(func(add func(digest, []byte)) error {
		for d := range p.content {
			if !wanted(d) {
				continue
			}
			if content, err := p.read(file{digest: d}); err == nil {
				add(d, content)
			} else if !errors.Is(err, errDamaged) {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, pack := range p.files {
		if pack.Name() != merged {
			err = errors.Join(err, os.RemoveAll(pack.Name()))
		}
	}
	return err
}
