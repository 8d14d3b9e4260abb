package pages

import (
	"cmp"
	"context"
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

// jobWhyPage is the page with `devtop why`'s answer for a submitted job, and the stacks that were saved for it.
type jobWhyPage struct {
	sheetPage
	job      job.Job
	watching bool
	devices  []why.Device
	err      error
}

func (p *jobsPage) explain(m *Monitor) tea.Cmd {
	selected := p.jobs.Selected().Job
	if selected == nil {
		return m.warn("that key is for one job")
	}
	page := &jobWhyPage{job: *selected}
	page.content = page.sheet
	id := selected.ID
	return tea.Batch(m.push(page), m.fetch(&page.watching, func(ctx context.Context, service machine.Service) Result {
		explanations, whyErr := service.Why(ctx, machine.WhyRequest{Job: strconv.Itoa(id), Length: whyWatch, Quiet: true})
		listing, err := machine.First(service.Jobs(ctx, job.Query{Selection: job.WithID(id)}))
		return func(*Monitor) tea.Cmd {
			page.err = cmp.Or(whyErr, err)
			for _, e := range explanations {
				page.devices = append(page.devices, e.Report.Devices...)
			}
			if len(listing.Jobs) == 1 {
				page.job = listing.Jobs[0]
			}
			return nil
		}
	}))
}

func (p *jobWhyPage) sheet(s *screen.State) sheet {
	status := section{title: p.job.Title(), wide: true}
	status.add("", p.job.Command)
	if p.watching {
		status.addToned("", "watching for "+units.Typed(whyWatch), screen.Muted)
	} else if p.err != nil {
		status.addToned("", p.err.Error(), screen.Warning)
	}
	lines := section{title: "lines of Python", wide: true}
	said := map[string]bool{} // each device has those of its whole job
	var verdicts []section
	for _, d := range p.devices {
		device := section{title: d.ID, wide: true}
		device.addDiagnosis(d.Diagnosis)
		verdicts = append(verdicts, device)
		for _, line := range d.Lines() {
			if !said[line] && !p.job.State.Ended() { // an ended job's are the saved ones
				said[line] = true
				lines.add("", line)
			}
		}
	}
	sections := []section{status, lines}
	for _, saved := range p.job.SavedStacks {
		past := section{title: saved.Title() + ", at " + units.Clock(saved.Time, s.Host().Snapshot.Time), wide: true}
		for _, line := range saved.Lines() {
			past.add("", line)
		}
		sections = append(sections, past)
	}
	return sheet{"why", append(sections, verdicts...)}
}
