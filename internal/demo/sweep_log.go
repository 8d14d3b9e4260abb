package demo

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/job/joblog"
)

const (
	epochs = 20
	// barsPerEpoch is how often an epoch's bar is drawn.
	barsPerEpoch = 10
	allBars      = epochs * barsPerEpoch
	samples      = 51200
	// A trial that diverges starts to climb at one progress, and has no number left at the other.
	climbsAt, nanAt = 0.14, 0.24
)

const outOfMemory = `Traceback (most recent call last):
  File "train.py", line 88, in <module>
    main()
  File "train.py", line 61, in main
    loss.backward()
torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 6.12 GiB.
`

// trialLog is what a trial has printed so far.
type trialLog struct {
	trial
	started time.Time
	steps   int
	ended   bool
	text    strings.Builder
	reader  *joblog.Reader
}

func newTrialLog(t trial, started time.Time) *trialLog {
	return &trialLog{trial: t, started: started, reader: joblog.NewReader(started, t.command())}
}

func (l *trialLog) writeUntil(now time.Time) {
	for ; !l.ended; l.steps++ {
		at := l.started.Add(l.length * time.Duration(l.steps) / allBars)
		if at.After(now) {
			return
		}
		output := l.output(l.steps)
		l.text.WriteString(output)
		l.reader.Feed([]byte(output), at)
		if l.reader.CaughtUp(); l.steps == allBars {
			l.reader.End()
			l.ended = true
		}
	}
}

// output returns what the trial prints at a step: a bar, and after an epoch's last one its results.
func (t trial) output(step int) string {
	switch {
	case step == 0:
		return fmt.Sprintf("SIMULATED training of a ResNet on %d images\n", samples)
	case t.fate == runsOutOfMemory && step == allBars:
		return outOfMemory
	case t.fate == runsOutOfMemory:
		return ""
	}
	epoch, bar := (step-1)/barsPerEpoch+1, (step-1)%barsPerEpoch+1
	progress, batches := float64(step)/allBars, samples/t.batch
	perBar := t.length.Seconds() / allBars
	loss := t.loss(progress) * (1 + 0.02*wave(float64(step+t.batch), 3.7) + 0.02*wave(float64(step), 8.3))
	line := fmt.Sprintf("\rEpoch %d/%d: %3d%%|%-10s| %d/%d [00:%02.0f<00:%02.0f, %.1fit/s, loss=%s]", epoch, epochs, 10*bar, strings.Repeat("█", bar),
		batches*bar/barsPerEpoch, batches, perBar*float64(bar), perBar*float64(barsPerEpoch-bar), float64(batches)/barsPerEpoch/perBar, printed(loss))
	if bar < barsPerEpoch {
		return line
	}
	validation := t.loss(progress) + 0.1*progress + 0.025*wave(float64(epoch+t.batch), 3.3)*(1.2-progress)
	accuracy := 0.1
	if !math.IsNaN(validation) {
		accuracy = max(1.02-0.39*validation, accuracy)
	}
	return line + fmt.Sprintf("\nepoch %d/%d  val_loss %s  val_acc %.3f\n", epoch, epochs, printed(validation), accuracy)
}

func (t trial) loss(progress float64) float64 {
	loss := t.floor + (math.Ln10-t.floor)*math.Exp(-t.pace*progress)
	switch {
	case t.fate != diverges || progress < climbsAt:
		return loss
	case progress < nanAt:
		return loss * math.Exp(300*(progress-climbsAt)*(progress-climbsAt))
	}
	return math.NaN()
}

// printed spells a figure as Python does.
func printed(value float64) string { return strings.ToLower(fmt.Sprintf("%.3f", value)) }
