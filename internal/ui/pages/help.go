package pages

import (
	"fmt"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// helpPage is the page of keys, symbols and problems.
type helpPage struct{ sheetPage }

func showHelp(m *Monitor) tea.Cmd {
	return toggle(m, &helpPage{sheetPage{content: func(s *screen.State) sheet {
		sections := keySections(m)
		if depthOf[*jobsPage](s) >= 0 { // that page's own keys come first
			rank := map[string]int{groupJobs: -2, groupTables: -1}
			slices.SortStableFunc(sections, func(a, b section) int { return rank[a.title] - rank[b.title] })
		}
		return sheet{"help", append(sections, symbolSection(), problemSection(s))}
	}}})
}

func keySections(m *Monitor) []section {
	var sections []section
	for i, b := range m.Keys {
		if len(b.Bound) == 0 && b.Taken == "" || !m.keys[i].appliesTo(m.State) || b.Risk != keymap.Safe && m.ReadOnly {
			continue
		}
		line := fact{screen.Phrase{Text: strings.Join(b.Bound, " "), Tone: screen.Accent}, screen.Phrase{Text: b.Help}}
		if len(b.Bound) == 0 {
			line.label = screen.Phrase{Text: "unbound", Tone: screen.Warning}
			line.value.Text += fmt.Sprintf(" (your settings use %s; give %s another key)", b.Taken, b.Action)
		}
		if len(sections) == 0 || sections[len(sections)-1].title != b.Group {
			sections = append(sections, section{title: b.Group})
		}
		last := &sections[len(sections)-1]
		last.facts = append(last.facts, line)
	}
	return sections
}

func symbolSection() section {
	symbols := section{title: "symbols"}
	for _, v := range screen.Verdicts() {
		symbols.facts = append(symbols.facts, fact{screen.Phrase{Text: string(v.Symbol), Tone: v.Tone}, screen.Phrase{Text: v.Word}})
	}
	symbols.add("*", "your default")
	symbols.add("true", "how much of the chip is at work")
	symbols.add("~45%", "an estimate")
	symbols.add(screen.Unknown, "no reading")
	return symbols
}

func problemSection(s *screen.State) section {
	problems := section{title: "problems", wide: true}
	for _, p := range s.Problems() {
		problems.addToned("", p.Text, p.Tone)
	}
	return problems
}
