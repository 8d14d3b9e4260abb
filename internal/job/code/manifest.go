package code

import (
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	manifestHeader = "devtop code 1"
	// othersDir is where an export has the files that lie outside the project.
	othersDir = "_outside"
)

// manifest lists what was saved. Its paths are absolute, and each list is in their order.
type manifest struct {
	// project is the git work tree, or else the directory of the submission.
	project string
	// roots are the folders that were searched.
	roots []root
	files []file
	// links lead from one folder of the project to another.
	links []link
	// unsaved holds code that a job may read, but that has no copy.
	unsaved []unsavedFile

	// store has the contents. It is nil for today's files.
	store *Store
	// packs is open from the first read until close, and unreadable is the first failure to read.
	packs      *packs
	unreadable error
}

type root struct {
	dir string
	// shallow leaves out the folders that the files in dir have no use for, as in a home.
	shallow bool
}

type file struct {
	path    string
	kind    kind
	digest  digest
	size    int64
	mode    fs.FileMode
	tracked bool
}

type link struct{ path, target string }

type unsavedFile struct {
	path string
	// version is what [versionOf] gave.
	version string
}

// versionOf returns a word that changes when the file does.
func versionOf(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return "none"
	}
	return fmt.Sprintf("%d.%d.%o", info.Size(), info.ModTime().UnixNano(), info.Mode().Perm())
}

// place returns where a path is among the files, or would be.
func (m *manifest) place(path string) (int, bool) {
	return slices.BinarySearchFunc(m.files, path, func(f file, path string) int { return strings.Compare(f.path, path) })
}

func (m *manifest) find(path string) *file {
	if i, found := m.place(path); found {
		return &m.files[i]
	}
	return nil
}

// locate returns the path under which a command's file is listed, or would be, or "" if there is no such file.
func (m *manifest) locate(path string) string {
	if m.store == nil && isFile(path) {
		return resolveFolder(path)
	} else if m.store == nil {
		return ""
	}
	for _, path := range []string{path, resolveFolder(path)} {
		if m.find(path) != nil || slices.ContainsFunc(m.unsaved, func(u unsavedFile) bool { return u.path == path }) {
			return path
		}
	}
	return ""
}

// read returns a listed file's content, and notes a failure. Of another file, it returns the start as it is now.
func (m *manifest) read(path string) (content []byte) {
	f := m.find(path)
	if f != nil && m.store != nil && m.packs == nil && m.unreadable == nil {
		m.packs, m.unreadable = m.store.openPacks()
	}
	switch {
	case f == nil:
		content, _ = readStart(path, maxScriptBytes) // what cannot be read names nothing
	case m.unreadable != nil:
	case m.store == nil:
		content, m.unreadable = readFile(path)
	default:
		content, m.unreadable = m.packs.read(*f)
	}
	return content
}

func (m *manifest) close() {
	if m.packs != nil {
		m.packs.close()
	}
}

func (m *manifest) holdsCode(dir string) bool {
	i, _ := m.place(dir + "/")
	return i < len(m.files) && strings.HasPrefix(m.files[i].path, dir+"/")
}

// shown returns a path as people are told it: relative to the project, if it lies there.
func (m *manifest) shown(path string) string {
	if relative, ok := within(m.project, path); ok {
		return relative
	}
	return path
}

// portable returns a path in an export, which is the same wherever the project lies.
func (m *manifest) portable(path string) string {
	if relative, ok := within(m.project, path); ok {
		return relative
	}
	for i, r := range m.roots {
		if relative, ok := within(r.dir, path); ok {
			name := filepath.Base(r.dir)
			if slices.ContainsFunc(m.roots[:i], func(other root) bool { return filepath.Base(other.dir) == name }) {
				name += "-" + strconv.Itoa(i)
			}
			return filepath.Join(othersDir, name, relative)
		}
	}
	return filepath.Join(othersDir, path)
}

func (m *manifest) id() string {
	var all []byte
	for _, f := range m.files {
		all = append(append(all, m.portable(f.path)...), 0)
		all = append(all, f.digest[:]...)
	}
	return digestOf(all).String()[:12]
}

var kindWords = []string{pythonSource: "python", shellSource: "shell", otherSource: "source", configuration: "config"}

func (m *manifest) encode() []byte {
	out := fmt.Appendf(nil, "%s\nproject %q\n", manifestHeader, m.project)
	for _, r := range m.roots {
		out = fmt.Appendf(out, "root %t %q\n", r.shallow, r.dir)
	}
	for _, f := range m.files {
		out = fmt.Appendf(out, "file %s %s %d %o %t %q\n", kindWords[f.kind], f.digest, f.size, uint32(f.mode), f.tracked, m.shown(f.path))
	}
	for _, l := range m.links {
		out = fmt.Appendf(out, "link %s %q\n", hex.EncodeToString([]byte(l.target)), m.shown(l.path))
	}
	for _, u := range m.unsaved {
		out = fmt.Appendf(out, "unsaved %s %q\n", u.version, m.shown(u.path))
	}
	return out
}

func (m *manifest) decodeLine(line string) error {
	words, quoted, _ := strings.Cut(line, ` "`)
	path, err := strconv.Unquote(`"` + quoted)
	if err != nil {
		return err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(m.project, path)
	}
	switch fields := strings.Split(words, " "); {
	case fields[0] == "project":
		m.project = path
	case fields[0] == "root" && len(fields) > 1:
		m.roots = append(m.roots, root{path, fields[1] == "true"})
	case fields[0] == "file" && len(fields) > 5 && len(fields[2]) == 2*len(digest{}):
		f := file{path: path, kind: kind(slices.Index(kindWords, fields[1])), tracked: fields[5] == "true"}
		_, digestErr := hex.Decode(f.digest[:], []byte(fields[2]))
		size, sizeErr := strconv.ParseInt(fields[3], 10, 64)
		mode, modeErr := strconv.ParseUint(fields[4], 8, 32)
		f.size, f.mode = size, fs.FileMode(mode)
		m.files = append(m.files, f)
		return errors.Join(digestErr, sizeErr, modeErr)
	case fields[0] == "link" && len(fields) > 1:
		target, err := hex.DecodeString(fields[1])
		m.links = append(m.links, link{path, string(target)})
		return err
	case fields[0] == "unsaved" && len(fields) > 1:
		m.unsaved = append(m.unsaved, unsavedFile{path, fields[1]})
	}
	return nil
}

// saveManifest returns the manifest's name, and writes it unless it is there.
func (s Store) saveManifest(m *manifest) (string, error) {
	content := m.encode()
	name := digestOf(content).String()
	if _, err := s.manifestText(name); err == nil {
		return name, nil
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = zip.Write(content) // a buffer cannot fail
	_ = zip.Close()
	return name, writeWhole(s.path(manifestsDir, name), packed.Bytes())
}

func (s Store) manifestText(name string) ([]byte, error) {
	path := s.path(manifestsDir, name)
	packed, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if zip, err := gzip.NewReader(bytes.NewReader(packed)); err == nil {
		if content, err := io.ReadAll(zip); err == nil && digestOf(content).String() == name {
			return content, nil
		}
	}
	return nil, fmt.Errorf("%s is damaged", path)
}

func (s Store) manifest(saved Saved) (*manifest, error) {
	content, err := s.manifestText(saved.Manifest)
	if err != nil {
		return nil, fmt.Errorf("cannot read the list of saved files: %w", err)
	}
	lines, known := strings.CutPrefix(string(content), manifestHeader+"\n")
	if !known {
		return nil, errors.New("a newer devtop saved this code: upgrade devtop")
	}
	m := &manifest{store: &s}
	for line := range strings.Lines(lines) {
		if err := m.decodeLine(strings.TrimSuffix(line, "\n")); err != nil {
			return nil, fmt.Errorf("cannot read the list of saved files: %w", err)
		}
	}
	return m, nil
}
