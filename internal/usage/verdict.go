package usage

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/devtop/devtop/internal/format/units"
)

// docs/dev/verdicts.md gives the reason for each limit. Loads and shares run from 0 to 100.
const (
	shortestSeconds = 2.5
	fewestSamples   = 2
	startingSeconds = 120

	idleLoad    = 2
	starvedLoad = 60
	gappyLoad   = 75
	fullLoad    = 90

	goodTrueLoad = 60
	goodTensor   = 40
	boundDRAM    = 50
	// The estimate can be some 15 points off, so it decides only outside this range of power.
	lowPower, goodPower = 40, 65
	nearCap             = 90

	stuckSeconds = 180
	quietDRAM    = 1
	quietEffort  = 40
)

// evidence is what is known of one device. Its totals cover the part of the window that is judged.
type evidence struct {
	*track
	totals
	// restSeconds is the time since its last work.
	restSeconds float64
	// oneBurst says that it worked once, too briefly to tell a gap from a start or an end.
	oneBurst bool
}

// newEvidence leaves out the time before a job's first work and after its last, which are no gaps.
// In a short window with gaps they probably are.
func newEvidence(t *track, p *period) evidence {
	const longWork, steadyWork = 60, 15 // seconds
	e := evidence{track: t, totals: p.whole(), restSeconds: p.after.seconds}
	unbroken := p.work.of(busy) >= fullLoad
	if p.work.seconds >= longWork || unbroken && p.work.seconds >= min(steadyWork, e.seconds*2/3) {
		e.totals = p.work
	} else {
		e.oneBurst = unbroken
	}
	return e
}

func diagnose(cases []evidence) []Diagnosis {
	all := make([]Diagnosis, len(cases))
	for i := range cases {
		all[i] = cases[i].verdict()
	}
	findStragglers(cases, all)
	for i := range all {
		d := &all[i]
		d.Findings = append(d.Findings, cases[i].findings(d.Verdict)...)
		if len(d.Findings) > 0 && d.Verdict != Stuck {
			// Why a straggler is late helps more than that it is.
			cause := slices.IndexFunc(d.Findings, func(f Finding) bool { return f.Kind == CPU || f.Kind == Disk || f.Kind == Throttled })
			d.Advice = d.Findings[max(cause, 0)].Advice
		}
	}
	return all
}

func verdict(v Verdict, advice, format string, args ...any) Diagnosis {
	return Diagnosis{Verdict: v, Evidence: fmt.Sprintf(format, args...), Advice: advice, Findings: []Finding{}}
}

const watchLonger = "watch for longer: devtop why --for 1m"

func (e *evidence) verdict() Diagnosis {
	const longRest = 300 // seconds
	level := e.of(load)
	if !known(level) {
		level = e.of(smActive)
	}
	switch {
	case e.seconds < shortestSeconds || e.samples < fewestSamples:
		return verdict(Unknown, watchLonger, "%s is too short to tell", span(e.seconds))
	case !known(level):
		return unknown(cmp.Or(e.trouble, "its load cannot be read"))
	case e.quiet >= stuckSeconds && e.restSeconds < e.quiet && e.quietSeen < e.quiet/2:
		return verdict(Unknown, "", "it has read as busy for %s, and lacks the readings that tell work from a hang", span(e.quiet))
	case e.quiet >= stuckSeconds && e.restSeconds < e.quiet:
		return verdict(Stuck, "see whether its log still moves; if not, find the line at which each rank stands",
			"it has read as busy for %s, with next to no memory traffic and most of the chip unused", span(e.quiet))
	case level < starvedLoad && e.starting(level):
		return verdict(Unknown, "ask again when it has warmed up", "its job is still starting")
	case level < idleLoad:
		return e.idle(e.seconds)
	case e.occupied && e.restSeconds > max(e.seconds, longRest):
		return e.idle(e.restSeconds)
	case e.of(desktop) >= nearlyAllOfIt:
		return verdict(Idle, "", "nothing computes on it; drawing takes %.0f%%", level)
	case e.oneBurst:
		return verdict(Unknown, watchLonger, "it worked only once in %s", span(e.seconds))
	case !known(e.of(load)):
		return e.byCounterAlone()
	case level < starvedLoad:
		return e.starved(level)
	}
	return e.busyVerdict(level)
}

// starting reports whether a young job is still taking memory, or is busy on the host before its first work.
func (e *evidence) starting(level float64) bool {
	const asleepCPU, justNow = 5, 10
	asleep := e.of(treeCPU) < asleepCPU && !(e.of(blocked) > 0)
	if e.age < startingSeconds && (level < idleLoad && !asleep || !isKnown(e.peak)) {
		return true
	}
	young := e.age < startingSeconds || !known(e.age) && e.seconds < startingSeconds
	return young && e.sinceGrown < justNow
}

func (e *evidence) idle(seconds float64) Diagnosis {
	seconds = max(seconds, e.rest)
	if e.occupied && e.held > 0 {
		return verdict(Idle, "if its job is finished or forgotten, end it to free the memory",
			"no work for %s, while it holds %s", span(seconds), units.Size(e.held))
	}
	return verdict(Idle, "", "no work for %s", span(seconds))
}

func (e *evidence) starved(level float64) Diagnosis {
	return verdict(Starved, "time one step with torch.profiler, to see what the host does in the gaps",
		"idle %.0f%% of %s", 100-level, span(e.seconds))
}

// byCounterAlone judges a MIG instance that has no load. Few active SMs may then be gaps or small kernels.
func (e *evidence) byCounterAlone() Diagnosis {
	switch sm := e.of(smActive); {
	case e.of(busy) < starvedLoad:
		return e.starved(e.of(busy))
	case e.memoryBound():
		return e.boundByMemory()
	case sm >= goodTrueLoad:
		return verdict(Working, "", "%.0f%% of its SMs are active", sm)
	default:
		return verdict(Unknown, "", "%.0f%% of its SMs are active, and with no load reading gaps look like small kernels", sm)
	}
}

// memoryBound is false for a job that keeps, or may keep, the arithmetic units busy as well.
func (e *evidence) memoryBound() bool {
	const nearPeak = 65
	computes := e.of(tensorActive) >= goodTensor || !known(e.of(tensorActive)) && !(e.of(powerShare) < nearCap)
	return e.of(dramActive) >= nearPeak || e.of(dramActive) >= boundDRAM && !computes
}

func (e *evidence) boundByMemory() Diagnosis {
	return verdict(MemoryBound, "move fewer bytes: use a larger batch, a smaller number format or torch.compile",
		"it uses about %.0f%% of its memory's bandwidth, where 80%% is the most in practice", e.of(dramActive))
}

func (e *evidence) busyVerdict(level float64) Diagnosis {
	sm, power := e.of(smActive), e.of(powerShare)
	counted := known(sm)
	switch {
	case e.memoryBound():
		return e.boundByMemory()
	case e.quiet > 0 && e.quietSeen >= 0.9*e.seconds && !e.quietEnded:
		d := verdict(Underfilled, "if it may have hung, watch for longer: devtop why --for 4m; else give it larger kernels",
			"load is %.0f%%, but %s, with next to no memory traffic", level, e.effortInWords())
		d.MayHang = true
		return d
	case sm < level/2 || !counted && power < lowPower:
		return verdict(Underfilled, "give it more at once: a larger batch, or fewer and larger kernels with torch.compile",
			"load is %.0f%%, but %s", level, e.effortInWords())
	case level < gappyLoad && (sm < goodTrueLoad || !counted && power < goodPower):
		return e.starved(level)
	case counted || power >= goodPower:
		return verdict(Working, "", "load is %.0f%%, and %s", level, e.effortInWords())
	case known(power):
		return verdict(Unknown, "", "load is %.0f%% and %s, which without counters could be good use or poor", level, e.effortInWords())
	}
	return verdict(Unknown, "", "load is %.0f%%, but it has no counters or power reading to show how much of it works", level)
}

func (e *evidence) effortInWords() string {
	if sm := e.of(smActive); known(sm) {
		return fmt.Sprintf("%.0f%% of its SMs are active", sm)
	}
	return fmt.Sprintf("it draws %.0f%% of its power cap", e.of(powerShare))
}
