package table

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/usage"
)

const (
	commandCells = 48
	outcomeCells = 72
)

// Jobs prints one row a job.
func Jobs(out io.Writer, styles Styles, l job.Listing) error {
	t := Table{
		Header:  []string{"ID", "NAME", "STATE", "DEVICES", "TIME", "MEMORY", "LOAD", "COMMAND", "RESULT"},
		Numeric: []string{"ID", "TIME", "MEMORY", "LOAD"},
		Style: func(row int, column string) lipgloss.Style {
			if column == "STATE" || column == "RESULT" {
				return jobStyle(styles, l.Jobs[row].State)
			}
			return styles.Text
		},
	}
	for _, j := range l.Jobs {
		t.Rows = append(t.Rows, []string{
			strconv.Itoa(j.ID), cmp.Or(j.Name, Unknown), j.State.Words(), strings.TrimSpace(j.Node + " " + shortDevices(j.Devices)), ran(j, l.Time),
			known(j.PeakMemoryBytes, units.Size), known(j.MeanUtilizationPercent, wholePercent),
			middle(j.Command, commandCells), ansi.Truncate(text.Clean(result(j)), outcomeCells, "..."),
		})
	}
	return t.Write(out, styles)
}

// Job prints all that is known of one job.
func Job(out io.Writer, styles Styles, j job.Job, now time.Time) error {
	var b strings.Builder
	add := func(label, value string) {
		if value != "" && value != Unknown {
			fmt.Fprintf(&b, "%s %s\n", styles.Muted.Render(fmt.Sprintf("%-12s", label)), text.Clean(value))
		}
	}
	number := func(n int) string { return known(devices.KnownIf(n, n > 0), strconv.Itoa) }
	clock := func(t time.Time) string { return units.Clock(t, now) }
	fmt.Fprintln(&b, jobStyle(styles, j.State).Render(text.Clean(j.Sentence())))
	add("command", j.Command)
	add("directory", j.Directory)
	add("note", j.Note)
	add("Slurm job", j.SlurmJob)
	add("node", j.Node)
	add("devices", strings.Join(j.Devices, ","))
	add("pid", number(j.PID))
	add("submitted", clock(j.Submitted))
	add("started", known(j.Started, clock))
	add("ended", known(j.Ended, clock))
	add("waited", units.Span(j.Waited(now)))
	add("ran", ran(j, now))
	add("time limit", known(devices.KnownIf(time.Duration(j.TimeLimitSeconds*float64(time.Second)), j.TimeLimitSeconds > 0), units.Typed))
	add("exit code", known(j.ExitCode, strconv.Itoa))
	add("signal", j.Signal)
	if j.Attempts > 1 {
		add("attempts", number(j.Attempts))
	}
	add("retried as", number(j.RetriedAs))
	add("peak memory", known(j.PeakMemoryBytes, units.Size))
	add("mean load", known(j.MeanUtilizationPercent, wholePercent))
	add("energy", known(j.EnergyJoules, wattHours))
	if j.Verdict != usage.Unknown {
		add("verdict", string(j.Verdict)+": "+j.Evidence)
	}
	for _, finding := range j.Findings {
		add(string(finding.Kind), finding.Evidence)
	}
	add("advice", j.Advice)
	add("log", j.Log)
	_, err := io.WriteString(out, b.String())
	return err
}

func jobStyle(styles Styles, state job.State) lipgloss.Style {
	switch {
	case state == job.Done:
		return styles.Good
	case state == job.Running:
		return styles.Accent
	case state.WentWrong():
		return styles.Danger
	}
	return styles.Muted
}

func result(j job.Job) string {
	words := j.Outcome()
	if words == "" && j.Verdict != usage.Unknown && j.Verdict != usage.Working {
		words = "GPU " + strings.ReplaceAll(string(j.Verdict), "_", " ")
	}
	if j.RetriedAs > 0 {
		return strings.TrimSuffix(fmt.Sprintf("retried as %d; %s", j.RetriedAs, words), "; ")
	}
	return words
}

func ran(j job.Job, now time.Time) string {
	return known(devices.KnownIf(j.Ran(now)), units.Span)
}

func known[T any](r devices.Reading[T], format func(T) string) string {
	if value, ok := r.Get(); ok {
		return format(value)
	}
	return Unknown
}

func wholePercent(value float64) string { return fmt.Sprintf("%.0f%%", value) }

func wattHours(joules float64) string {
	if hours := joules / 3600; hours < 1000 {
		return fmt.Sprintf("%.1f Wh", hours)
	}
	return fmt.Sprintf("%.1f kWh", joules/3.6e6)
}

// shortDevices returns "cuda:0,1" for cuda:0 and cuda:1, as a job's devices are of one type.
func shortDevices(ids []string) string {
	if len(ids) == 0 {
		return Unknown
	}
	kind, _, _ := strings.Cut(ids[0], ":")
	return strings.ReplaceAll(strings.Join(ids, ","), ","+kind+":", ",")
}

// middle shortens a command in the middle, as the jobs of a sweep differ mostly at the end.
func middle(command string, cells int) string {
	command = text.Clean(command)
	if len(command) <= cells {
		return command
	}
	width := ansi.StringWidth(command)
	if width <= cells {
		return command
	}
	return ansi.Truncate(command, cells/3, "") + ansi.TruncateLeft(command, width-(cells-cells/3-len("...")), "...")
}
