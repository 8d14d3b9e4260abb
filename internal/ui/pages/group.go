package pages

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/internal/usage"
)

// groupPage is the page of one process group on the accelerators: its verdict, its ranks, its graphs and its workers.
// It need not have been submitted through devtop.
type groupPage struct {
	base
	ranks screen.List[screen.Row]
	// group, past and diagnoses are as they were last seen, at the time seen.
	group     screen.Group
	past      *screen.GroupPast
	diagnoses map[string]usage.Diagnosis // by the device's key
	seen      time.Time
	ended     bool
}

func (p *groupPage) refresh(m *Monitor) tea.Cmd {
	host := m.Host()
	current, found := screen.GroupOf(&host.Snapshot, p.group.Members...)
	if p.ended = !found; p.ended {
		return nil
	}
	p.group = current
	p.past = host.History.OfGroup(current.ID)
	p.seen = host.Snapshot.Time
	was := p.ranks.Selected()
	p.ranks.Rows = current.Members
	p.ranks.Follow(was.Is)
	p.diagnoses = make(map[string]usage.Diagnosis, len(current.Members))
	for _, member := range current.Members {
		p.diagnoses[member.Device.Key] = host.History.Diagnosis(member.Device)
	}
	return nil
}

func (*groupPage) Hints(*screen.State) []screen.Hint {
	return signalHints(keymap.Back, "back", keymap.Open, "process")
}

func (p *groupPage) list(s *screen.State) list {
	return list{Cursor: &p.ranks.Cursor, length: len(p.ranks.Rows), rows: draw.RowsOf(p.layout(s.Body()).ranks)}
}

func (p *groupPage) open(m *Monitor) tea.Cmd { return m.push(newProcess(p.ranks.Selected())) }

func (p *groupPage) subject(*screen.State) subject { return lastSeen(p.ranks.Selected(), p.ended) }

// focus makes the host list the job's workers.
func (p *groupPage) focus(*screen.State) string {
	if p.ended {
		return ""
	}
	return p.group.Members[0].Device.Key
}

// diagnosis lets the gravest of the devices' verdicts speak for the job.
func (p *groupPage) diagnosis() usage.Diagnosis {
	var parts []usage.DeviceSummary
	for i, member := range p.group.Members {
		if d := member.Device; i == 0 || d != p.group.Members[i-1].Device {
			parts = append(parts, usage.DeviceSummary{ID: d.ID, Summary: usage.Summary{Diagnosis: p.diagnoses[d.Key]}})
		}
	}
	return usage.Combine(parts).Diagnosis
}

func (p *groupPage) summary() sheet {
	s := section{wide: true}
	if p.ended {
		s.addToned("", "This job is no longer listed. These are its last readings.", screen.Warning)
	}
	s.addDiagnosis(p.diagnosis())
	title := []string{"job " + strconv.Itoa(p.group.PID), cmp.Or(p.group.User, "unknown user")}
	if !p.group.Started.IsZero() {
		title = append(title, units.Span(p.seen.Sub(p.group.Started)))
	}
	// A long command would be cut off in the title.
	const maxInTitle, maxBytes = 44, 256
	command, below := cmp.Or(p.group.Command, "(not visible from here)"), section{wide: true}
	if len(command) > maxInTitle {
		below.addToned("", text.Clip(command, maxBytes), screen.Muted)
	}
	return sheet{strings.Join(append(title, command), " · "), []section{s, below}}
}

// addDiagnosis adds a verdict, its findings, and the one next step.
func (s *section) addDiagnosis(d usage.Diagnosis) {
	verdict := cmp.Or(screen.Use(d.Verdict), screen.Phrase{Text: "no verdict", Tone: screen.Muted})
	s.facts = append(s.facts, fact{verdict, screen.Phrase{Text: d.Evidence}})
	for _, f := range d.Findings {
		kind := screen.Phrase{Text: strings.ReplaceAll(string(f.Kind), "_", " "), Tone: screen.Warning}
		s.facts = append(s.facts, fact{kind, screen.Phrase{Text: strings.TrimPrefix(f.Device+": "+f.Evidence, ": ")}})
	}
	s.addToned("next step", d.Advice, screen.Accent)
}
