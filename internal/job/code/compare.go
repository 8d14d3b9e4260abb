package code

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// look returns how the files of a manifest are now. One of another size than its copy is not read.
func (s Store) look(m *manifest) []fileState {
	if len(m.files) == 0 {
		return nil
	}
	known, states := s.readCache(m.project), make([]fileState, len(m.files))
	inParallel(len(m.files), func(i int) {
		now, err := stampOf(m.files[i].path)
		if states[i].Stamp = now; err == nil && now.Size == m.files[i].size {
			if d, err := known.digest(m.files[i].path, now); err == nil {
				states[i].Digest = d
			}
		}
	})
	return states
}

// Outdated returns a function that reports whether a file of saved code has been edited or deleted since.
// It looks at each file once, however many versions have it.
func (s Store) Outdated() func(Saved) bool {
	outdated, today := map[string]bool{}, map[string]digest{}
	return func(saved Saved) bool {
		differs, known := outdated[saved.Manifest]
		if known {
			return differs
		}
		if m, err := s.manifest(saved); err == nil { // the job reports a failure when it starts
			m.files = slices.DeleteFunc(m.files, func(f file) bool { return today[f.path] == f.digest })
			for i, now := range s.look(m) {
				today[m.files[i].path] = now.Digest
				differs = differs || now.Digest != m.files[i].digest
			}
		}
		outdated[saved.Manifest] = differs
		return differs
	}
}

// changedUnsaved returns the paths with no copy that are not as they were.
func (m *manifest) changedUnsaved() (paths []string) {
	for _, u := range m.unsaved {
		if versionOf(u.path) != u.version {
			paths = append(paths, u.path)
		}
	}
	for _, l := range m.links {
		if resolve(l.path) != filepath.Join(resolve(filepath.Dir(l.path)), l.target) {
			paths = append(paths, l.path)
		}
	}
	return paths
}

// addedModules returns the Python modules, and the __init__.py of packages, that are new beside saved ones.
func (m *manifest) addedModules(skip map[string]bool) (paths []string) {
	folders := map[string]bool{}
	for _, f := range m.files {
		if f.kind == pythonSource {
			folders[filepath.Dir(f.path)] = true
		}
	}
	unsaved := map[string]bool{}
	for _, u := range m.unsaved {
		unsaved[u.path] = true
	}
	for folder := range folders {
		if skip[folder] {
			continue
		}
		entries, _ := os.ReadDir(folder) // one that is gone has nothing new
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			if entry.IsDir() && !folders[path] {
				path += "/__init__.py"
			}
			if strings.HasSuffix(path, ".py") && m.find(path) == nil && !unsaved[path] && isFile(path) {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return paths
}

func listsFolder(source []byte) bool {
	return slices.ContainsFunc(strings.Fields("listdir scandir iter_modules walk_packages iterdir glob("), func(call string) bool { return bytes.Contains(source, []byte(call)) })
}

// mayImport reports whether the saved code could come to import one of the added modules: by its
// name, or because its package loads all that it finds.
func (m *manifest) mayImport(added []string) bool {
	names := map[string]bool{}
	for _, saved := range m.files {
		if saved.kind == pythonSource && len(added) > 0 {
			addImports(names, m.read(saved.path))
		}
	}
	return slices.ContainsFunc(added, func(path string) bool {
		module := strings.TrimSuffix(strings.TrimSuffix(path, "/__init__.py"), ".py")
		return names[filepath.Base(module)] || listsFolder(m.read(filepath.Dir(module)+"/__init__.py"))
	})
}
