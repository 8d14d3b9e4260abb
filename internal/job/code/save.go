package code

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Save stores those of a snapshot's files that the store lacks.
func (s Store) Save(snapshot *Snapshot) (Saved, error) {
	if err := s.saveFiles(&snapshot.manifest); err != nil {
		return Saved{}, err
	}
	name, err := s.saveManifest(&snapshot.manifest)
	if err != nil {
		return Saved{}, err
	}
	if snapshot.cache != nil {
		s.writeCache(snapshot.project, *snapshot.cache)
	}
	saved := Saved{ID: snapshot.id(), Manifest: name, Commit: snapshot.git.commit, Time: snapshot.time}
	if snapshot.git.known {
		saved.Dirty = new(snapshot.git.edited)
	}
	return saved, nil
}

func (s Store) saveFiles(m *manifest) error {
	stored, err := s.openPacks()
	if err != nil {
		return err
	}
	defer stored.close()
	_, err = s.writePack(func(add func(digest, []byte)) error {
		present := make([]file, 0, len(m.files))
		for _, f := range m.files {
			if stored.content[f.digest].pack == nil {
				content, err := readFile(f.path)
				if isAbsent(err) {
					continue
				} else if err != nil {
					return err
				}
				f.digest, f.size = digestOf(content), int64(len(content)) // it may have been edited since the scan
				add(f.digest, content)
			}
			present = append(present, f)
		}
		m.files = present
		return nil
	})
	if err == nil && len(stored.files) >= maxPacks {
		_ = s.merge(stored, func(digest) bool { return true }) // unmerged, they are only slower
	}
	return err
}

// Collect deletes all but the needed code, and what belongs to the runs that hasRun knows by their names.
func (s Store) Collect(needed []Saved, hasRun func(name string) bool) error {
	manifests, caches := map[string]bool{}, map[string]bool{}
	contents, allRead := map[digest]bool{}, true
	for _, saved := range needed {
		if manifests[saved.Manifest] {
			continue
		}
		manifests[saved.Manifest] = true
		m, err := s.manifest(saved)
		if err != nil {
			allRead = allRead && errors.Is(err, fs.ErrNotExist)
			continue
		}
		caches[cacheName(m.project)] = true
		for _, f := range m.files {
			contents[f.digest] = true
		}
	}
	err := errors.Join(
		s.prune(manifestsDir, func(name string) bool { return manifests[name] }),
		s.prune(cacheDir, func(name string) bool { return caches[name] }),
		s.prune(packsDir, func(name string) bool { return !strings.HasPrefix(name, ".") }),
		s.prune(runsDir, hasRun),
		s.prune(keptDir, hasRun),
	)
	if err != nil || !allRead { // a list that cannot be read today may need any of the contents
		return err
	}
	stored, err := s.openPacks()
	if err != nil {
		return err
	}
	defer stored.close()
	for d := range stored.content {
		if !contents[d] {
			return s.merge(stored, func(d digest) bool { return contents[d] })
		}
	}
	return nil
}

func (s Store) prune(folder string, needed func(name string) bool) (err error) {
	entries, _ := os.ReadDir(s.path(folder)) // it is made when it is first needed
	for _, entry := range entries {
		if !needed(entry.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.Dir, folder, entry.Name())))
		}
	}
	return err
}
