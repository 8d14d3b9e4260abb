package screen

import (
	"slices"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/usage"
)

// Use words a verdict on how well a device is used. It is empty if the verdict is unknown.
func Use(verdict usage.Verdict) Phrase {
	words := strings.ReplaceAll(string(verdict), "_", " ")
	switch verdict {
	case usage.Unknown, "":
		return Phrase{}
	case usage.Working:
		return Phrase{words, Good}
	case usage.Idle, usage.MemoryBound:
		return Phrase{words, Muted}
	case usage.Waiting:
		return Phrase{"held up", Warning} // "waiting" would seem to be about the queue
	case usage.Stuck:
		return Phrase{words, Danger}
	}
	return Phrase{words, Warning}
}

// UseOf gives a device's verdict with its findings, such as "starved: cpu". It is empty while the
// verdict is unknown, and for an idle device, whose state says enough.
func UseOf(diagnosis usage.Diagnosis) Phrase {
	phrase := Use(diagnosis.Verdict)
	if len(diagnosis.Findings) == 0 {
		if diagnosis.Verdict == usage.Idle {
			return Phrase{}
		}
		return phrase
	}
	kinds := make([]string, len(diagnosis.Findings))
	for i, f := range diagnosis.Findings {
		kinds[i] = strings.ReplaceAll(string(f.Kind), "_", " ")
	}
	phrase.Text = strings.TrimPrefix(phrase.Text+": "+strings.Join(kinds, ", "), ": ")
	if phrase.Tone != Danger {
		phrase.Tone = Warning
	}
	return phrase
}

// TroubleOf gives the one word that a crowded row has room for, or "" if the device is well used.
func TroubleOf(diagnosis usage.Diagnosis) Phrase {
	if phrase := Use(diagnosis.Verdict); phrase.Tone == Warning || phrase.Tone == Danger {
		return phrase
	}
	if len(diagnosis.Findings) > 0 {
		return Phrase{strings.ReplaceAll(string(diagnosis.Findings[0].Kind), "_", " "), Warning}
	}
	return Phrase{}
}

// TrueLoad prints a true load, with a tilde before an estimate.
func TrueLoad(percent devices.Reading[float64], estimated bool) string {
	if estimated {
		return "~" + Number(percent, "%")
	}
	return Number(percent, "%")
}

// Works reports whether something computes on an accelerator, so that its true load is worth showing.
func Works(d *devices.Status) bool {
	return !IsCPU(d) && (d.State == devices.StateInUse || slices.ContainsFunc(d.Processes, func(p devices.Process) bool { return !p.Graphics }))
}
