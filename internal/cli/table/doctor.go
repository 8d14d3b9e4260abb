package table

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/machine"
)

// Checkup lays the sections out and counts their faults.
func Checkup(styles Styles, sections []machine.Section) string {
	var b strings.Builder
	faults := 0
	styleOf := map[machine.Verdict]lipgloss.Style{machine.Fine: styles.Good, machine.Absent: styles.Muted, machine.Notable: styles.Warning, machine.Faulty: styles.Danger}
	for _, s := range sections {
		fmt.Fprintf(&b, "\n%s\n", styles.Heading.Render(text.Clean(s.Title)))
		width := len("terminal")
		for _, f := range s.Findings {
			width = max(width, min(len(f.Subject), len("CUDA_VISIBLE_DEVICES")))
		}
		for _, f := range s.Findings {
			fmt.Fprintf(&b, "  %s  %-*s  %s\n", styleOf[f.Verdict].Width(len(machine.Faulty)).Render(text.Clean(string(f.Verdict))), width, text.Clean(f.Subject), text.Clean(f.Message))
			if f.Verdict == machine.Faulty {
				faults++
			}
		}
	}
	if faults == 0 {
		return b.String() + "\n" + styles.Good.Render("No faults.") + "\n"
	}
	return b.String() + "\n" + styles.Danger.Render(text.Count(faults, "fault")+".") + "\n"
}
