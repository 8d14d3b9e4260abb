// Package doctor explains what devtop finds on a machine, and what to do about what it does not.
package doctor

import (
	"github.com/devtop/devtop/internal/machine"
)

// section is a [machine.Section] that is being written.
type section machine.Section

func (s *section) add(v machine.Verdict, subject, message string) {
	s.Findings = append(s.Findings, machine.Finding{Verdict: v, Subject: subject, Message: message})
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
