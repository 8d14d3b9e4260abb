package code

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/format/text"
)

// The job's processes leave an empty file for each thing that they find, which needs no lock.
const (
	// These are about one file.
	markGiven  = "given"  // it was read from the copy
	markLive   = "live"   // it was read as it is
	markOwn    = "own"    // the job has written it
	markHanded = "handed" // Python named it to another program
	// These are about the run.
	markPython  = "python"  // the hook has started
	markOthers  = "others"  // Python started another program
	markEscaped = "escaped" // Python started a Python without the hook
)

func markName(mark string, change int) string { return mark + "-" + strconv.Itoa(change) }

// Outcome is what became of a run's code. Paths in the project are relative to it.
type Outcome struct {
	// Restored holds the paths that it read from the copy, and NotRestored the changed ones that it may have read as they are.
	Restored    []string `json:"restored,omitempty"`
	NotRestored []string `json:"not_restored,omitempty"`
	// Missed holds the paths that its command names, that had changed at its start, and that it was not given.
	Missed []string `json:"missed,omitempty"`
	Kept   []Kept   `json:"kept,omitempty"`
	// Written holds the absolute paths of changed files that it was seen to write, and Edited those
	// of the untracked configuration files that changed while it ran.
	Written []string `json:"written,omitempty"`
	Edited  []string `json:"edited,omitempty"`
}

// Kept is a file that a job overwrote, and that was newer than the saved one.
type Kept struct {
	Path string `json:"path"`
	Copy string `json:"copy"`
}

// Notes returns the lines for the job's log. There are none if it had its code.
func (o Outcome) Notes() (lines []string) {
	if len(o.NotRestored) > 0 {
		lines = append(lines, "these files changed after the job was submitted, and it may have read them as they are now: "+text.Clean(strings.Join(o.NotRestored, ", ")))
	}
	for _, k := range o.Kept {
		lines = append(lines, text.Clean("the job replaced "+k.Path+", which was newer than its saved copy; that version is kept as "+k.Copy))
	}
	return lines
}

// Expected returns what is certain before the job starts: the named files that it cannot be given.
func (r *Run) Expected() (o Outcome) {
	for _, path := range r.left {
		o.NotRestored = append(o.NotRestored, r.manifest.shown(path))
		if r.plan.named[path].read {
			o.Missed = append(o.Missed, r.manifest.shown(path))
		}
	}
	for _, c := range r.changes {
		if r.plan.named[c.path].bypassed {
			o.NotRestored = append(o.NotRestored, r.manifest.shown(c.path))
			o.Missed = append(o.Missed, r.manifest.shown(c.path))
		}
	}
	return o.tidy()
}

// SoFar returns what is known of a run that has not been finished.
func (s Store) SoFar(name string) (o Outcome) {
	if expected, err := os.ReadFile(s.path(runsDir, name, expectedName)); err == nil {
		_ = json.Unmarshal(expected, &o) // it may be half written
	}
	list, _ := os.ReadFile(s.path(runsDir, name, changesName)) // there is none if nothing had changed
	fields, marks := strings.Split(string(list), "\x00"), s.marks(name)
	for i := range len(fields) / fieldCount {
		shown, kept := fields[i*fieldCount+fieldShown], fields[i*fieldCount+fieldKept]
		if marks[markName(markGiven, i)] {
			o.Restored = append(o.Restored, shown)
		}
		if marks[markName(markLive, i)] {
			o.NotRestored = append(o.NotRestored, shown)
		}
		if marks[markName(markOwn, i)] && exists(kept) {
			o.Kept = append(o.Kept, Kept{shown, kept})
		}
	}
	return o.tidy()
}

func (s Store) marks(name string) map[string]bool {
	marks := map[string]bool{}
	for _, mark := range s.names(filepath.Join(runsDir, name, marksFolder)) {
		marks[mark] = true
	}
	return marks
}

func (o Outcome) tidy() Outcome {
	for _, paths := range []*[]string{&o.Restored, &o.NotRestored, &o.Missed} {
		*paths = slices.Compact(slices.Sorted(slices.Values(*paths)))
	}
	o.Missed = slices.DeleteFunc(o.Missed, func(path string) bool { return slices.Contains(o.Restored, path) })
	return o
}

// Finish returns what the job was given, once it has ended, and deletes what only its run needed.
func (r *Run) Finish() Outcome {
	if r.manifest == nil {
		return Outcome{}
	}
	o, marks := r.Expected(), r.store.marks(r.name)
	followed := map[string]bool{}
	for i, c := range r.changes {
		followed[c.path] = true
		shown, u := r.manifest.shown(c.path), r.plan.named[c.path]
		given, own := marks[markName(markGiven, i)], marks[markName(markOwn, i)]
		if now, _ := stampOf(c.path); own || u.written && now != c.now {
			own = true
			o.Written = append(o.Written, c.path)
		}
		if given {
			o.Restored = append(o.Restored, shown)
		}
		handed := marks[markName(markHanded, i)]
		live := marks[markName(markLive, i)] || c.saved != nil && (r.plan.escapes || marks[markEscaped])
		if live || !own && (handed || u.read && !given || r.unseenReader(c, given, marks)) {
			o.NotRestored = append(o.NotRestored, shown)
			if u.read {
				o.Missed = append(o.Missed, shown)
			}
		}
		o.Kept = append(o.Kept, r.kept(c, own || handed)...)
	}
	r.addEdits(&o, followed)
	removeEmpty(r.store.path(keptDir, r.name))
	_ = os.RemoveAll(r.dir()) // failing that, Collect does it
	return o.tidy()
}

// unseenReader reports whether something that the hook cannot see may have read a file.
func (r *Run) unseenReader(c change, given bool, marks map[string]bool) bool {
	if c.saved == nil {
		return false
	}
	others := r.plan.runsOthers || marks[markOthers]
	switch {
	case c.saved.kind == otherSource: // a library may compile it
		return others || !given && r.plan.runsPython
	case given:
		return false
	case !marks[markPython]:
		return others || r.plan.runsPython
	}
	return others && c.saved.kind != pythonSource
}

// kept returns the copy of a newer file, unless the job has not replaced that after all.
func (r *Run) kept(c change, mayHaveWritten bool) []Kept {
	path := r.keptPath(c)
	newer, err := readFile(path)
	if err != nil {
		return nil
	}
	if now, err := readFile(c.path); !mayHaveWritten || err == nil && bytes.Equal(now, newer) {
		_ = os.Remove(path) // failing that, Collect does it
		return nil
	}
	return []Kept{{r.manifest.shown(c.path), path}}
}

// addEdits adds the files that changed while the job ran.
func (r *Run) addEdits(o *Outcome, followed map[string]bool) {
	m, atEnd := r.manifest, r.store.look(r.manifest)
	for i, f := range m.files {
		// A file that was only touched is as it was. One that was edited and put back cannot be told from it.
		if atEnd[i].Stamp == r.atStart[i].Stamp || atEnd[i].Digest == f.digest && r.atStart[i].Digest == f.digest {
			continue
		}
		if f.kind == configuration && !f.tracked {
			o.Edited = append(o.Edited, f.path)
		}
		if !followed[f.path] {
			o.NotRestored = append(o.NotRestored, m.shown(f.path))
		}
	}
	for _, path := range m.changedUnsaved() {
		o.NotRestored = append(o.NotRestored, m.shown(path))
	}
}

// removeEmpty removes the folders under dir that hold no file.
func removeEmpty(dir string) {
	entries, _ := os.ReadDir(dir) // then it stays
	for _, entry := range entries {
		if entry.IsDir() { // and not a link to one of the user's
			removeEmpty(filepath.Join(dir, entry.Name()))
		}
	}
	_ = unix.Rmdir(dir) // which fails unless it is an empty folder
}
