package pages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// jobAction is a key that changes jobs. It takes those of the targets that it suits.
type jobAction struct {
	key
	word  string
	suits func(job.State) bool
	// needs completes "that key is for jobs that".
	needs string
	act   func(m *Monitor, jobs picked) tea.Cmd
}

func jobActions() []jobAction {
	unfinished := func(s job.State) bool { return !s.Ended() }
	is := func(state job.State) func(job.State) bool { return func(s job.State) bool { return s == state } }
	return []jobAction{
		{key{action: "cancel_job", keys: "X", help: "cancel it, after asking", risk: keymap.Harms}, "cancel", unfinished, "have not ended", cancelJobs},
		{key{action: "retry_job", keys: "R", help: "queue it again"}, "retry", job.State.Ended, "have ended", retryJobs},
		{key{action: "retry_job_with", keys: "W", help: "again, with other values"}, "retry with", job.State.Ended, "have ended", retryJobsWith},
		{key{action: "pause_job", keys: "P", help: "keep it from starting"}, "pause", is(job.Queued), "are queued", plainAction("paused %s", machine.Service.Pause)},
		{key{action: "resume_job", keys: "G", help: "let a paused one go on"}, "resume", is(job.Paused), "are paused", plainAction("resumed %s", machine.Service.Resume)},
		{key{action: "change_job", keys: "E", help: "change it, as devtop set does"}, "change", unfinished, "have not ended", changeJobs},
		{key{action: "bump_job", keys: "B", help: "move it ahead of your others"}, "bump", is(job.Queued), "are queued", plainAction("moved %s ahead of your others", machine.Service.Bump)},
	}
}

func jobActionKeys() (keys []key) {
	for _, a := range jobActions() {
		a.risk, a.do = max(a.risk, keymap.Changes), a.press
		keys = append(keys, a.key)
	}
	return keys
}

func jobActionHints(targets []*job.Job) (list []screen.Hint) {
	for _, a := range jobActions() {
		if slices.ContainsFunc(targets, func(j *job.Job) bool { return a.suits(j.State) }) {
			list = append(list, screen.Hint{Action: a.action, Does: a.word})
		}
	}
	return list
}

// press acts on the jobs as they are at the moment of the key, whatever the cursor is on by the time of an answer.
func (a jobAction) press(m *Monitor) tea.Cmd {
	p, visible := m.Page().(*jobsPage)
	if !visible {
		return m.warn("that key is for a submitted job: open the jobs first, with " + m.Keys.Key("jobs"))
	}
	if row := p.jobs.Selected(); row.Job == nil && len(p.jobs.TaggedJobs()) == 0 {
		for state := range unlisted(p.feed.Listing) {
			if state.Waits() && a.suits(state) { // the jobs left out would start in place of these
				return m.warn("not all of your queue is listed here: for a whole sweep, use a command such as devtop pause NAME")
			}
		}
	}
	jobs := picked{service: m.Host().Service}
	for _, j := range p.targets() {
		if a.suits(j.State) {
			jobs.ids, jobs.last = append(jobs.ids, j.ID), j
		}
	}
	if slices.Sort(jobs.ids); len(jobs.ids) == 0 {
		return m.warn("that key is for jobs that " + a.needs)
	}
	return a.act(m, jobs)
}

// picked is the jobs that a key acts on.
type picked struct {
	service machine.Service
	ids     []int
	last    *job.Job
}

func (p picked) selection() job.Selection { return job.Selection{Jobs: []string{units.Ranges(p.ids)}} }

// String returns "job 3" or "jobs 3-5,8".
func (p picked) String() string { return job.Named(p.ids) }

// question asks before something is done to the jobs.
func (p picked) question(verb string) string {
	if len(p.ids) == 1 {
		return verb + " " + p.String() + "? " + p.last.Command
	}
	return verb + " " + text.Count(len(p.ids), "job") + "? " + units.Ranges(p.ids)
}

// change queues a call. Its outcome names the jobs that were changed, which may be fewer than were asked for by now.
func (p picked) change(m *Monitor, outcome string, call func(context.Context) ([]int, error)) tea.Cmd {
	return m.Enqueue(p.String(), func(ctx context.Context) (string, error) {
		ids, err := call(ctx)
		return fmt.Sprintf(outcome, job.Named(ids)), err
	})
}

func (p picked) retry(m *Monitor, values []string) tea.Cmd {
	return p.change(m, "queued "+p.String()+" again, as %s", func(ctx context.Context) ([]int, error) {
		return p.service.Retry(ctx, machine.RetryRequest{Selection: p.selection(), Values: values})
	})
}

// plainAction asks nothing, and makes one call.
func plainAction(outcome string, call func(machine.Service, context.Context, job.Selection) ([]int, error)) func(*Monitor, picked) tea.Cmd {
	return func(m *Monitor, jobs picked) tea.Cmd {
		return jobs.change(m, outcome, func(ctx context.Context) ([]int, error) { return call(jobs.service, ctx, jobs.selection()) })
	}
}

func cancelJobs(m *Monitor, jobs picked) tea.Cmd {
	m.Confirm(jobs.question("cancel"), func() tea.Cmd {
		return jobs.change(m, "cancelled %s", func(ctx context.Context) ([]int, error) {
			cancelled, err := jobs.service.Cancel(ctx, machine.CancelRequest{Selection: jobs.selection()})
			return cancelled.Jobs, err
		})
	})
	return nil
}

// retryJobs asks first for several, as a sweep's heading may stand for days of work.
func retryJobs(m *Monitor, jobs picked) tea.Cmd {
	retry := func() tea.Cmd { return jobs.retry(m, nil) }
	if len(jobs.ids) == 1 {
		return retry()
	}
	m.Confirm(jobs.question("retry"), retry)
	return nil
}

func retryJobsWith(m *Monitor, jobs picked) tea.Cmd {
	hint := "values of --each, such as " + cmp.Or(jobs.last.ParamWords(), "bs=64")
	m.Ask(Question{Label: "retry " + jobs.String() + " with:", Hint: hint, Accept: func(typed string) (tea.Cmd, error) {
		values := strings.Fields(strings.NewReplacer(" = ", "=", " =", "=", "= ", "=", ", ", " ").Replace(typed))
		values = slices.DeleteFunc(values, func(word string) bool { return word == "--set" })
		if len(values) == 0 || slices.ContainsFunc(values, func(word string) bool { return !strings.Contains(word, "=") }) {
			return nil, errors.New("give KEY=VALUE, such as bs=64")
		}
		return jobs.retry(m, values), nil
	}})
	return nil
}

func changeJobs(m *Monitor, jobs picked) tea.Cmd {
	if m.settings.ParseChanges == nil {
		return m.warn("change jobs with devtop set")
	}
	m.Ask(Question{Label: "change " + jobs.String() + ":", Hint: "such as --max-parallel 2 or --time 4h", Accept: func(typed string) (tea.Cmd, error) {
		changes, err := m.settings.ParseChanges(strings.Fields(typed))
		if err != nil {
			return nil, err
		}
		return jobs.change(m, "changed %s", func(ctx context.Context) ([]int, error) {
			return jobs.service.Set(ctx, machine.SetRequest{Selection: jobs.selection(), Changes: changes})
		}), nil
	}})
	return nil
}
