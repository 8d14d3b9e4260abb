package table

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/naming"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/internal/usage"
	"github.com/devtop/devtop/internal/usage/stacks"
	"github.com/devtop/devtop/internal/usage/why"
)

const whyCommandCells = 60

// Why prints a paragraph for each device in use, and one line for those that do nothing.
func Why(out io.Writer, styles Styles, r why.Report) error {
	var paragraphs, unused []string
	if r.Simulated != "" {
		paragraphs = append(paragraphs, styles.Render(screen.Warning, "SIMULATED GPUs")+"\n")
	}
	for i, d := range r.Devices {
		// A job's lines are said once.
		if slices.ContainsFunc(r.Devices[:i], func(above why.Device) bool {
			return d.Job != nil && above.Job != nil && above.Job.PID == d.Job.PID && slices.Equal(above.Lines(), d.Lines())
		}) {
			d.Answer = stacks.Answer{}
		}
		if d.Verdict == usage.Idle && d.Job == nil && d.Advice == "" && len(r.Devices) > 1 {
			unused = append(unused, text.Clean(d.ID))
		} else {
			paragraphs = append(paragraphs, whyParagraph(d, styles))
		}
	}
	if len(unused) > 0 {
		paragraphs = append(paragraphs, styles.Render(screen.Muted, "idle, with no job: "+naming.FormatList(unused))+"\n")
	}
	if len(r.Devices) == 0 {
		paragraphs = append(paragraphs, "There is no GPU or other accelerator to explain.\n")
	}
	_, err := io.WriteString(out, strings.Join(paragraphs, "\n"))
	return err
}

func whyParagraph(d why.Device, styles Styles) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s is %s: %s\n", styles.Render(screen.Bold, naming.FormatList(strings.Split(d.ID, ","))), styles.Render(screen.Use(d.Verdict).Tone, string(d.Verdict)), text.Clean(d.Evidence))
	width := len("next")
	for _, f := range d.Findings {
		width = max(width, len(f.Kind))
	}
	line := func(tone screen.Tone, label, words string) {
		if words != "" {
			fmt.Fprintf(&b, "  %s%s  %s\n", styles.Render(tone, label), strings.Repeat(" ", width-len(label)), text.Clean(words))
		}
	}
	if d.Job != nil {
		line(screen.Muted, "job", describeWhyJob(d.Job))
	}
	for _, f := range d.Findings {
		line(screen.Warning, string(f.Kind), f.Evidence)
	}
	label := "line"
	for _, words := range d.Lines() {
		line(screen.Warning, label, words)
		label = ""
	}
	line(screen.Accent, "next", d.Advice)
	return b.String()
}

func describeWhyJob(j *why.Job) string {
	var facts []string
	if j.User != "" {
		facts = append(facts, j.User)
	}
	if j.PID != 0 {
		facts = append(facts, fmt.Sprint("PID ", j.PID))
	}
	if j.Partial {
		facts = append(facts, "seen only in part")
	}
	command := ansi.Truncate(text.Clean(j.Command), whyCommandCells, "...")
	if len(facts) == 0 {
		return command
	}
	return strings.TrimSpace(command + " (" + strings.Join(facts, ", ") + ")")
}
