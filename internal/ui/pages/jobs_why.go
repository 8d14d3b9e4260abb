package pages

import (
	"cmp"
	"strconv"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/internal/usage/why"
)

// whyWatch is shorter than the command's, as someone is waiting.
const whyWatch = 5 * time.Second

// JobWhy is the page with `devtop why`'s answer for a submitted job, and the stacks that were saved for it.
type JobWhy struct {
	sheetPage
	job      job.Job
	answered bool
	devices  []why.Device
	err      error
}

func (p *Jobs) explain(m *Monitor) tea.Cmd {
	selected := p.jobs.Selected().Job
	if selected == nil {
		return m.warn("that key is for one job")
	}
	page := &JobWhy{job: *selected}
	page.content = page.sections
	ctx, service := m.Context(), m.Host().Jobs
	id := selected.ID
	return tea.Batch(m.push(page), func() tea.Msg {
		explanations, whyErr := service.Why(ctx, machine.WhyRequest{Job: strconv.Itoa(id), Length: whyWatch, Quiet: true})
		listing, err := machine.First(service.Jobs(ctx, job.Query{Selection: job.WithID(id)}))
		return Result(func(*Monitor) tea.Cmd {
			page.answered, page.err = true, cmp.Or(whyErr, err)
			for _, e := range explanations {
				page.devices = append(page.devices, e.Report.Devices...)
			}
			if len(listing.Jobs) == 1 {
				page.job = listing.Jobs[0]
			}
			return nil
		})
	})
}

func (p *JobWhy) sections(s *screen.State) (title string, sections []section) {
	status := section{title: p.job.Title(), wide: true}
	status.add("", p.job.Command)
	if !p.answered {
		status.addToned("", "watching for "+units.Typed(whyWatch), screen.Muted)
	} else if p.err != nil {
		status.addToned("", p.err.Error(), screen.Warning)
	}
	sections = append(sections, status)
	lines := section{title: "lines of Python", wide: true}
	said := map[string]bool{} // each device has those of its whole job
	var verdicts []section
	for _, d := range p.devices {
		device := section{title: d.ID, wide: true}
		device.add(string(d.Verdict), d.Evidence)
		for _, f := range d.Findings {
			device.addToned(string(f.Kind), f.Evidence, screen.Warning)
		}
		device.addToned("next", d.Advice, screen.Accent)
		verdicts = append(verdicts, device)
		for _, line := range d.Lines() {
			if !said[line] && !p.job.State.Ended() { // an ended job's are the saved ones
				said[line] = true
				lines.add("", line)
			}
		}
	}
	sections = append(sections, lines)
	for _, saved := range p.job.SavedStacks {
		past := section{title: saved.Title() + ", at " + units.Clock(saved.Time, s.Host().Snapshot.Time), wide: true}
		for _, line := range saved.Lines() {
			past.add("", line)
		}
		sections = append(sections, past)
	}
	return "why", append(sections, verdicts...)
}
