package screen

import (
	"slices"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/wording"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/column"
)

// DeviceRow is a device of a snapshot. Only the monitor has a History and Jobs, and only a command a Wording.
type DeviceRow struct {
	*devices.Status
	Snapshot *devices.Snapshot
	History  *History
	Jobs     []*job.Job
	Wording  wording.Style
}

// DeviceTable is the table of devices.
func DeviceTable(v View) Table[DeviceRow] {
	tone := func(d DeviceRow) Tone { return VerdictOn(d.Status, d.Snapshot).Tone }
	name := either(v, column.Size{Width: 20, Priority: column.Extra + 2, From: 126}, column.Size{Min: 9, Good: 14, Priority: column.Extra})
	state := column.Size{Width: column.Rest, Min: 10, Good: either(v, 22, 48)}
	return Table[DeviceRow]{
		{Title: "DEVICE", Max: either(v, maxIDWidth, 0), Cell: either(v,
			InTone(Bold, func(d DeviceRow) string { return d.ID }),
			func(d DeviceRow) Phrase { return Phrase{d.ID, tone(d)} },
		)},
		{Title: "NAME", Max: either(v, 0, 44), Size: name, Cell: InTone(Muted, func(d DeviceRow) string {
			if v == InCommand && d.Wording != wording.Narrow {
				return d.Name
			}
			return ShortName(d.Name)
		})},
		bar(MetricLoad, func(d DeviceRow) devices.Reading[float64] { return d.UtilizationPercent }),
		Figure(either(v, "LOAD", "UTIL"), 4, 1, func(d DeviceRow) string { return Number(d.UtilizationPercent, "%") }),
		{Title: "TRUE", Only: InMonitor, Right: true, Size: column.Size{Width: 5, Priority: column.Extra + 1, From: 88}, Cell: trueLoadCell},
		bar(MetricMemory, func(d DeviceRow) devices.Reading[float64] { return MetricMemory.Read(d.Status) }),
		Figure("MEMORY", 9, 2, either(v, func(d DeviceRow) string { return Memory(d.MemoryUsedBytes, d.MemoryTotalBytes) }, memoryInFull)),
		Figure("TEMP", 4, either(v, 3, column.Extra+1), func(d DeviceRow) string { return Number(d.TemperatureCelsius, either(v, "°", "C")) }),
		Figure("POWER", 5, either(v, 4, column.Extra+1), func(d DeviceRow) string { return Number(d.PowerWatts, "W") }),
		{Title: "STATE", Size: state, Phrases: stateInShort, Cell: func(d DeviceRow) Phrase {
			return Phrase{d.Wording.State(d.Status, d.Snapshot), tone(d)}
		}},
	}.in(v)
}

func trueLoadCell(d DeviceRow) Phrase {
	if !Works(d.Status) {
		return Phrase{}
	}
	return Phrase{Text: TrueLoad(d.TrueLoad())}
}

func memoryInFull(d DeviceRow) string {
	_, usedKnown := d.MemoryUsedBytes.Get()
	_, totalKnown := d.MemoryTotalBytes.Get()
	figures := strings.Replace(Memory(d.MemoryUsedBytes, d.MemoryTotalBytes), Unknown, "-", 1)
	switch {
	case !totalKnown:
		return "" // scripts split this cell at its slash
	case usedKnown && d.SharedMemory:
		return "shared " + figures
	}
	return figures
}

// stateInShort fits a device's state, and any trouble with its use, in width cells.
func stateInShort(d DeviceRow, width int) []Phrase {
	verdict := VerdictOn(d.Status, d.Snapshot)
	trouble := TroubleOf(d.History.Diagnosis(d.Status))
	if len(d.Jobs) > 0 && (verdict == verdictYours || verdict == verdictHost) {
		return ownJobsInShort(d, Phrase{string(verdict.Symbol), verdict.Tone}, trouble, width)
	}
	compose := func(status *devices.Status) []Phrase {
		brief := Brief(status, d.Snapshot)
		if trouble.Text != "" {
			// It takes the place of the lock's time and note, which matter less.
			if at := slices.IndexFunc(brief, func(p Phrase) bool { return p.Tone == Plain || p.Tone == Muted }); at > 0 {
				brief = brief[:at]
			}
			brief = append(brief, Phrase{"· " + trouble.Text, trouble.Tone})
		}
		return slices.Insert(brief, 0, Phrase{string(verdict.Symbol), verdict.Tone})
	}
	phrases := compose(d.Status)
	if trouble.Text != "" && d.Waiting > 0 && widthOf(phrases) > width {
		// So does the queue, which the border counts too.
		quiet := *d.Status
		quiet.Waiting = 0
		phrases = compose(&quiet)
	}
	if verdict == verdictInUse && d.Mismatch == devices.MismatchUnlocked {
		// The symbol says "in use", and the process table says who.
		for _, shorter := range []string{strings.TrimPrefix(phrases[1].Text, inUseBy), "no lock"} {
			if widthOf(phrases) > width {
				phrases[1].Text = shorter
			}
		}
	}
	return phrases
}

func ownJobsInShort(d DeviceRow, symbol, trouble Phrase, width int) []Phrase {
	var last []Phrase
	if trouble.Text != "" {
		last = []Phrase{{"· " + trouble.Text, trouble.Tone}}
	}
	return slices.Concat([]Phrase{symbol}, HowFar(d.Jobs, d.Snapshot.Time, width-widthOf(append(last, symbol))-1), last)
}

func widthOf(phrases []Phrase) int {
	width := len(phrases) - 1
	for _, p := range phrases {
		width += canvas.Width(p.Text)
	}
	return width
}
