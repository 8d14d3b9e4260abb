package table

import (
	"fmt"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/screen"
)

// Checkup lays the sections out and counts their faults.
func Checkup(styles Styles, sections []machine.Section) string {
	var b strings.Builder
	faults := 0
	tones := map[machine.Verdict]screen.Tone{machine.Fine: screen.Good, machine.Absent: screen.Muted, machine.Notable: screen.Warning, machine.Faulty: screen.Danger}
	for _, s := range sections {
		fmt.Fprintf(&b, "\n%s\n", styles.Render(screen.Bold, s.Title))
		width := len("terminal")
		for _, f := range s.Findings {
			width = max(width, min(len(f.Subject), len("CUDA_VISIBLE_DEVICES")))
		}
		for _, f := range s.Findings {
			verdict := fmt.Sprintf("%-*s", len(machine.Faulty), f.Verdict)
			fmt.Fprintf(&b, "  %s  %-*s  %s\n", styles.Render(tones[f.Verdict], verdict), width, text.Clean(f.Subject), text.Clean(f.Message))
			if f.Verdict == machine.Faulty {
				faults++
			}
		}
	}
	if faults == 0 {
		return b.String() + "\n" + styles.Render(screen.Good, "No faults.") + "\n"
	}
	return b.String() + "\n" + styles.Render(screen.Danger, text.Count(faults, "fault")+".") + "\n"
}
