// Package doctor explains what devtop finds on a machine, and what to do about what it does not.
package doctor

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"github.com/devtop/devtop/internal/cli/table"
	"github.com/devtop/devtop/internal/format/text"
)

type verdict string

const (
	fine    verdict = "ok"
	absent  verdict = "-"
	notable verdict = "note"
	faulty  verdict = "FAULT"
)

// finding is one line of the report.
type finding struct {
	verdict          verdict
	subject, message string
}

// Section is the findings about one part of the machine.
type Section struct {
	title    string
	findings []finding
}

func (s *Section) add(v verdict, subject, message string) {
	s.findings = append(s.findings, finding{v, text.Clean(subject), text.Clean(message)})
}

// HasFault reports whether any finding needs action.
func (s Section) HasFault() bool {
	return slices.ContainsFunc(s.findings, func(f finding) bool { return f.verdict == faulty })
}

// ShowsFault is [Section.HasFault] for a plain report that any release has printed.
func ShowsFault(report string) bool { return strings.Contains(report, "\n  "+string(faulty)+" ") }

// Report lays the sections out and counts their faults.
func Report(styles table.Styles, sections ...Section) string {
	var b strings.Builder
	faults := 0
	styleOf := map[verdict]lipgloss.Style{fine: styles.Good, absent: styles.Muted, notable: styles.Warning, faulty: styles.Danger}
	for _, s := range sections {
		fmt.Fprintf(&b, "\n%s\n", styles.Heading.Render(s.title))
		width := len("terminal")
		for _, f := range s.findings {
			width = max(width, min(len(f.subject), len("CUDA_VISIBLE_DEVICES")))
		}
		for _, f := range s.findings {
			fmt.Fprintf(&b, "  %s  %-*s  %s\n", styleOf[f.verdict].Width(len(faulty)).Render(string(f.verdict)), width, f.subject, f.message)
			if f.verdict == faulty {
				faults++
			}
		}
	}
	if faults == 0 {
		return b.String() + "\n" + styles.Good.Render("No faults.") + "\n"
	}
	return b.String() + "\n" + styles.Danger.Render(text.Count(faults, "fault")+".") + "\n"
}

// groups collects names under labels, in the order that the labels first come.
type groups[Label comparable] struct {
	labels []Label
	names  map[Label][]string
}

func (g *groups[Label]) add(label Label, name string) {
	if g.names == nil {
		g.names = map[Label][]string{}
	}
	if g.names[label] == nil {
		g.labels = append(g.labels, label)
	}
	g.names[label] = append(g.names[label], name)
}

// span lists device IDs, with a run of three or more as cuda:0-7.
func span(ids []string) string {
	var parts []string
	for first := 0; first < len(ids); {
		kind, digits, _ := strings.Cut(ids[first], ":")
		number, err := strconv.Atoi(digits)
		length := 1
		for err == nil && first+length < len(ids) && ids[first+length] == kind+":"+strconv.Itoa(number+length) {
			length++
		}
		if length < 3 {
			parts, first = append(parts, ids[first]), first+1
		} else {
			parts, first = append(parts, ids[first]+"-"+strconv.Itoa(number+length-1)), first+length
		}
	}
	return strings.Join(parts, ",")
}
