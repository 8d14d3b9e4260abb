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

	"github.com/google/renameio/v2"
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

func (p *packs) has(d digest) bool { return p.content[d].pack != nil }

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

// packWriter makes a pack, unless nothing is added.
type packWriter struct {
	dir   string
	file  *renameio.PendingFile
	out   *bufio.Writer
	index []byte
	added map[digest]bool
}

func (s Store) newPack() *packWriter {
	return &packWriter{dir: s.path(packsDir), added: map[digest]bool{}}
}

func (w *packWriter) add(d digest, content []byte) (err error) {
	if w.added[d] {
		return nil
	}
	if w.file == nil {
		if err := os.MkdirAll(w.dir, 0o700); err != nil {
			return err
		}
		if w.file, err = renameio.NewPendingFile(filepath.Join(w.dir, "new"), renameio.WithTempDir(w.dir), renameio.WithPermissions(0o600)); err != nil {
			return err
		}
		w.out = bufio.NewWriterSize(w.file, 1<<20)
	}
	w.added[d] = true
	w.index = binary.BigEndian.AppendUint64(append(w.index, d[:]...), uint64(len(content)))
	_, err = w.out.Write(content)
	return err
}

// finish returns the pack's path, or "" if it is empty.
func (w *packWriter) finish() (string, error) {
	if w.file == nil {
		return "", nil
	}
	path := filepath.Join(w.dir, digestOf(w.index).String())
	_, _ = w.out.Write(binary.BigEndian.AppendUint64(w.index, uint64(len(w.added)))) // Flush reports a failure
	if err := errors.Join(w.out.Flush(), w.file.Sync()); err != nil {
		return "", err
	}
	return path, os.Rename(w.file.Name(), path)
}

func (w *packWriter) close() {
	if w.file != nil {
		_ = w.file.Cleanup() // which finds nothing after finish
	}
}

// merge replaces the packs with one that has the wanted contents.
func (s Store) merge(p *packs, wanted func(digest) bool) error {
	w := s.newPack()
	defer w.close()
	for d := range p.content {
		if !wanted(d) {
			continue
		}
		content, err := p.read(file{digest: d})
		if err == nil {
			err = w.add(d, content)
		}
		if err != nil && !errors.Is(err, errDamaged) {
			return err
		}
	}
	merged, err := w.finish()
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
