package table

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/naming"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/internal/usage"
)

// Jobs prints one row a job. The metric that they were sorted by, if any, has a column.
func Jobs(out io.Writer, styles Styles, l job.Listing, sortedBy string) error {
	return write(out, styles, screen.JobTable(l.Jobs, l.Time, sortedBy), screen.JobRows(l.Jobs))
}

// Job prints all that is known of one job.
func Job(out io.Writer, styles Styles, j job.Job, now time.Time) error {
	var b strings.Builder
	add := func(label, value string) {
		if value != "" && value != screen.Unknown {
			fmt.Fprintf(&b, "%s %s\n", styles.Render(screen.Muted, fmt.Sprintf("%-12s", label)), text.Clean(value))
		}
	}
	clock := func(t time.Time) string { return units.Clock(t, now) }
	_, tone := screen.MarkOf(j.State)
	fmt.Fprintln(&b, styles.Render(tone, j.Sentence()))
	add("command", j.Command)
	add("parameters", j.ParamWords())
	add("directory", j.Directory)
	addCode(add, j.Code)
	add("note", j.Note)
	add("Slurm job", j.SlurmJob)
	add("node", j.Node)
	add("devices", naming.FormatList(j.Devices))
	add("pid", screen.Show(j.PID, strconv.Itoa))
	add("submitted", clock(j.Submitted))
	add("started", screen.Show(j.Started, clock))
	add("ended", screen.Show(j.Ended, clock))
	add("waited", units.Span(j.Waited(now)))
	add("ran", screen.Show(devices.KnownIf(j.Ran(now)), units.Span))
	add("progress", screen.Show(j.Progress, joblog.Percent))
	add("ends about", screen.Show(j.EstimatedEnd, clock))
	add("time limit", screen.Show(devices.KnownIf(time.Duration(j.TimeLimitSeconds*float64(time.Second)), j.TimeLimitSeconds > 0), units.Typed))
	add("exit code", screen.Show(j.ExitCode, strconv.Itoa))
	add("signal", j.Signal.Or(""))
	if j.Attempts > 1 {
		add("attempts", strconv.Itoa(j.Attempts))
	}
	add("retried as", screen.Show(j.RetriedAs, strconv.Itoa))
	for _, name := range job.MetricNames([]job.Job{j}) {
		add(name, j.Metrics[name].String())
	}
	add("peak memory", screen.Show(j.PeakMemoryBytes, units.Size))
	add("mean load", screen.Number(j.MeanUtilizationPercent, "%"))
	add("energy", screen.Show(j.EnergyJoules, wattHours))
	if j.Verdict != usage.Unknown {
		add("verdict", string(j.Verdict)+": "+j.Evidence)
	}
	for _, finding := range j.Findings {
		add(string(finding.Kind), finding.Evidence)
	}
	add("advice", j.Advice)
	for _, saved := range j.SavedStacks {
		add("stacks", saved.Title()+", at "+clock(saved.Time))
		for _, line := range saved.Lines() {
			add("", line)
		}
	}
	add("log", j.Log)
	add("log size", screen.Show(j.LogBytes, units.Size))
	_, err := io.WriteString(out, b.String())
	return err
}

func wattHours(joules float64) string {
	if hours := joules / 3600; hours < 1000 {
		return fmt.Sprintf("%.1f Wh", hours)
	}
	return fmt.Sprintf("%.1f kWh", joules/3.6e6)
}

// shownPaths is how many files a line names. JSON has them all.
const shownPaths = 20

// addCode adds the lines of a job's details that are about its code.
func addCode(add func(label, value string), c *job.Code) {
	if c == nil {
		add("code", "not saved")
		return
	}
	version := c.ID
	if commit, known := c.Commit.Get(); known {
		edits := " with no edits"
		if c.Dirty.Or(false) {
			edits = " with edits"
		}
		version += fmt.Sprintf(", commit %.12s%s", commit, edits)
	}
	add("code", version)
	add("restored", paths(c.Restored))
	add("not restored", paths(c.NotRestored))
	for _, path := range slices.Sorted(maps.Keys(c.Kept)) {
		add("kept", "the newer "+path+", as "+c.Kept[path])
	}
}

func paths(all []string) string {
	if len(all) > shownPaths {
		return fmt.Sprintf("%s, and %d more", strings.Join(all[:shownPaths], ", "), len(all)-shownPaths)
	}
	return strings.Join(all, ", ")
}
