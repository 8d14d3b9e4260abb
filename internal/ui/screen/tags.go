package screen

import "slices"

// processID tells a process from any other that has had its PID.
type processID struct {
	pid   int
	birth uint64
}

// Tagged reports whether the user has tagged a row, or any process of its group.
func (l *ProcessList) Tagged(row Row) bool {
	return len(l.tags) > 0 && slices.ContainsFunc(row.Members(), func(r Row) bool { return l.tags[r.id().processID] })
}

// ToggleTag tags the row under the cursor, or takes its tag away.
func (l *ProcessList) ToggleTag() {
	row, found := l.Selected()
	if !found {
		return
	}
	tagged := l.Tagged(row)
	for _, member := range row.Members() {
		if tagged {
			delete(l.tags, member.id().processID)
		} else {
			l.tags[member.id().processID] = true
		}
	}
}

// ClearTags takes every tag away.
func (l *ProcessList) ClearTags() { clear(l.tags) }

// TaggedProcesses returns the tagged processes in the table. Those that the filter hides are left out,
// so that no signal goes to a process that the user cannot see.
func (l *ProcessList) TaggedProcesses() []Row {
	if len(l.tags) == 0 {
		return nil
	}
	var tagged []Row
	for _, row := range l.Rows {
		for _, member := range row.Members() {
			if l.tags[member.id().processID] {
				tagged = append(tagged, member)
			}
		}
	}
	return Distinct(tagged)
}
