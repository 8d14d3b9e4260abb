package lockfile

import "strings"

const shortIDDigits = 6

// ShortID returns the name that people type for a record, such as "q3fa91c". It starts with a
// letter, so it never looks like a job's number or a range.
func ShortID(id string) string { return "q" + id[:min(len(id), shortIDDigits)] }

// HasID reports whether typed is the record's id or its short id, in either case.
func (r Record) HasID(typed string) bool {
	return strings.EqualFold(typed, r.ID) || strings.EqualFold(typed, ShortID(r.ID))
}

// IsShortID reports whether typed has the form of a short id, in either case.
func IsShortID(typed string) bool {
	digits, found := strings.CutPrefix(strings.ToLower(typed), "q")
	return found && len(digits) == shortIDDigits && strings.Trim(digits, "0123456789abcdef") == ""
}

// IsID reports whether typed has the form of a record's id or of its short id, in either case.
func IsID(typed string) bool {
	return IsShortID(typed) || len(typed) == len(newID()) && strings.Trim(strings.ToLower(typed), "0123456789abcdef") == ""
}
