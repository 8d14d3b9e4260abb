package screen

import (
	"strconv"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
)

func (s *State) processSections() []section {
	row, now := s.Inspected, s.Host().Snapshot.Time
	command := section{title: "command", wide: true}
	if s.Ended {
		command.addToned("", "This process is no longer listed. These are its last readings.", Warning)
	}
	command.add("", ColumnCommand.Cell(row, now))

	process := section{title: "process"}
	process.add("pid", strconv.Itoa(row.PID))
	process.add("user", row.User.Or(Unknown))
	if row.ParentPID != 0 {
		process.add("parent", strconv.Itoa(row.ParentPID))
	}
	if !row.Started.IsZero() {
		process.add("started", units.Clock(row.Started, now)+", "+ColumnTime.Cell(row, now)+" ago")
	}
	process.add("container", row.Container)
	process.add("pod", row.Pod)
	process.add("Slurm job", row.SlurmJob)

	use := section{title: "use"}
	if !IsCPU(row.Device) {
		use.add("device", row.Device.ID)
		use.add("GPU memory", Bytes(row.MemoryBytes))
		use.add("GPU load", Number(row.UtilizationPercent, "%"))
	}
	if row.Graphics {
		use.add("kind", "graphics only")
	}
	use.add("CPU", Number(row.CPUPercent, "%"))
	use.add("RAM", Bytes(row.HostMemoryBytes))
	return []section{command, process, use}
}

func userSections(snapshot *devices.Snapshot) []section {
	users := section{title: "users", wide: true}
	for _, u := range totalsOf(snapshot) {
		summary := u.Summary() + " · " + strconv.Itoa(u.Locked) + " locked · " + strconv.Itoa(u.Processes) + " running"
		if u.Waiting > 0 {
			summary += " · " + text.Count(u.Waiting, "request") + " queued"
		}
		users.add(u.User, summary)
	}
	locks := section{title: "locks", wide: true}
	seen := map[string]bool{}
	for i := range snapshot.Devices {
		d := &snapshot.Devices[i]
		if d.Locks == nil && !IsCPU(d) && len(locks.facts) == 0 {
			locks.addToned("", "cannot be read", Warning)
			break
		}
		for j := range d.Locks {
			if claim := &d.Locks[j]; !seen[claim.ID] {
				seen[claim.ID] = true
				locks.add(strings.Join(claim.Devices, ","), describeClaim(claim, snapshot))
			}
		}
	}
	queue := section{title: "queue", wide: true}
	for i := range snapshot.Waiters {
		queue.add(strconv.Itoa(i+1), describeWaiter(&snapshot.Waiters[i], snapshot))
	}
	sections := []section{users, locks, queue}
	for i := range sections {
		if len(sections[i].facts) == 0 {
			sections[i].addToned("", "none", Muted)
		}
	}
	return sections
}

func (s *State) helpSections() []section {
	var sections []section
	for _, b := range s.Keys {
		if !b.Enabled() || b.command.Plays() && s.Replay == nil || b.command.Acts() && s.ReadOnly {
			continue
		}
		if len(sections) == 0 || sections[len(sections)-1].title != b.group {
			sections = append(sections, section{title: b.group})
		}
		last := &sections[len(sections)-1]
		last.facts = append(last.facts, fact{Phrase{b.Help().Key, Accent}, Phrase{b.Help().Desc, Plain}})
	}
	symbols := section{title: "symbols"}
	for _, v := range Verdicts() {
		symbols.facts = append(symbols.facts, fact{Phrase{string(v.Symbol), v.Tone}, Phrase{v.Word, Plain}})
	}
	symbols.add("*", "your default")
	symbols.add("+2", "two requests are waiting")
	symbols.add(Unknown, "no reading")
	problems := section{title: "problems", wide: true}
	for _, p := range s.Problems() {
		problems.addToned("", p.Text, p.Tone)
	}
	return append(sections, symbols, problems)
}
