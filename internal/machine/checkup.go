package machine

import "slices"

// Checkup is what doctor found on one host.
type Checkup struct {
	// Host is empty for this machine.
	Host     string
	Heading  string
	Sections []Section
}

// Verdict says whether a finding needs action.
type Verdict string

// The verdicts.
const (
	Fine    Verdict = "ok"
	Absent  Verdict = "-"
	Notable Verdict = "note"
	Faulty  Verdict = "FAULT"
)

// Finding is one line of the report.
type Finding struct {
	Verdict          Verdict
	Subject, Message string
}

// Section is the findings about one part of the machine.
type Section struct {
	Title    string
	Findings []Finding
}

// HasFault reports whether any finding needs action.
func (s Section) HasFault() bool {
	return slices.ContainsFunc(s.Findings, func(f Finding) bool { return f.Verdict == Faulty })
}
