package table

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/format/wording"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/naming"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/internal/usage"
)

// Jobs prints one row a job. The metric that they were sorted by, if any, has a column.
func Jobs(out io.Writer, styles Styles, l job.Listing, sortedBy string) error {
	return Write(out, styles, screen.ExperimentTable(l.Jobs, l.Time, sortedBy), screen.JobRows(l.Jobs), AnyWidth)
}

// Job prints all that is known of one job.
func Job(out io.Writer, styles Styles, j job.Job, now time.Time) error {
	var b strings.Builder
	add := func(label, value string) {
		if value != "" && value != Unknown {
			fmt.Fprintf(&b, "%s %s\n", styles.Muted.Render(fmt.Sprintf("%-12s", label)), text.Clean(value))
		}
	}
	clock := func(t time.Time) string { return units.Clock(t, now) }
	_, tone := screen.MarkOf(j.State)
	fmt.Fprintln(&b, styles.of(screen.Cell{Tone: tone}).Render(text.Clean(j.Sentence())))
	add("command", j.Command)
	add("parameters", j.ParamWords())
	add("directory", j.Directory)
	addCode(add, j.Code)
	add("note", j.Note)
	add("Slurm job", j.SlurmJob)
	add("node", j.Node)
	add("devices", naming.FormatList(j.Devices))
	add("pid", known(j.PID, strconv.Itoa))
	add("submitted", clock(j.Submitted))
	add("started", known(j.Started, clock))
	add("ended", known(j.Ended, clock))
	add("waited", units.Span(j.Waited(now)))
	add("ran", known(devices.KnownIf(j.Ran(now)), units.Span))
	add("progress", known(j.Progress, joblog.Percent))
	add("ends about", known(j.EstimatedEnd, clock))
	add("time limit", known(devices.KnownIf(time.Duration(j.TimeLimitSeconds*float64(time.Second)), j.TimeLimitSeconds > 0), units.Typed))
	add("exit code", known(j.ExitCode, strconv.Itoa))
	add("signal", j.Signal.Or(""))
	if j.Attempts > 1 {
		add("attempts", strconv.Itoa(j.Attempts))
	}
	add("retried as", known(j.RetriedAs, strconv.Itoa))
	for _, name := range job.MetricNames([]job.Job{j}) {
		add(name, j.Metrics[name].String())
	}
	add("peak memory", known(j.PeakMemoryBytes, units.Size))
	add("mean load", wording.Plain.Number(j.MeanUtilizationPercent, "%"))
	add("energy", known(j.EnergyJoules, wattHours))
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
	add("log size", known(j.LogBytes, units.Size))
	_, err := io.WriteString(out, b.String())
	return err
}

func known[T any](r devices.Reading[T], format func(T) string) string {
	if value, ok := r.Get(); ok {
		return format(value)
	}
	return Unknown
}

func wattHours(joules float64) string {
	if hours := joules / 3600; hours < 1000 {
		return fmt.Sprintf("%.1f Wh", hours)
	}
	return fmt.Sprintf("%.1f kWh", joules/3.6e6)
}
