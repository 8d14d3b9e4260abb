package screen

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job"
)

// Sweep is the jobs that have one name or, with none, were submitted together.
type Sweep struct {
	// Jobs are those that the filter lets through, in the table's order.
	Jobs   []*job.Job
	Folded bool
	key    sweepKey
}

type sweepKey struct {
	name       string
	submission int
}

func sweepOf(j *job.Job) sweepKey {
	if j.Name != "" {
		return sweepKey{name: strings.ToLower(j.Name)}
	}
	return sweepKey{submission: j.Submission}
}

// Title returns its name, or else its program.
func (s *Sweep) Title() string { return cmp.Or(s.Jobs[0].Name, s.program(), "sweep") }

// program returns the first words of the command, as far as its first and last jobs share them.
func (s *Sweep) program() string {
	first, last := strings.Fields(s.Jobs[0].Program()), strings.Fields(s.Jobs[len(s.Jobs)-1].Command)
	shared := 0
	for shared < min(len(first), len(last)) && first[shared] == last[shared] {
		shared++
	}
	return strings.Join(first[:shared], " ")
}

// Summary counts its jobs, and says which is best. A folded sweep also shows that some went wrong.
func (s *Sweep) Summary() []Phrase {
	counts, diverged := map[job.State]int{}, 0
	for _, j := range s.Jobs {
		if counts[j.State]++; j.Diverged != nil {
			diverged++
		}
	}
	phrases := []Phrase{{text.Count(len(s.Jobs), "job"), Muted}}
	for _, state := range job.States {
		if _, tone := MarkOf(state); s.Folded && counts[state] > 0 {
			phrases = append(phrases, Phrase{strconv.Itoa(counts[state]) + " " + state.Words(), tone})
		}
	}
	if s.Folded && diverged > 0 {
		phrases = append(phrases, Phrase{strconv.Itoa(diverged) + " diverged", Warning})
	}
	if best := job.BestWords(copies(s.Jobs)); best != "" {
		phrases = append(phrases, Phrase{best, Good})
	}
	if s.key.name != "" {
		phrases = append(phrases, Phrase{s.program(), Muted})
	}
	return phrases
}

func copies(jobs []*job.Job) []job.Job {
	all := make([]job.Job, len(jobs))
	for i, j := range jobs {
		all[i] = *j
	}
	return all
}

// JobRow is a job, or with no Job the heading of a sweep. A job that is alone has no Sweep.
type JobRow struct {
	Job   *job.Job
	Sweep *Sweep
}

// Jobs returns all that the row stands for.
func (r JobRow) Jobs() []*job.Job {
	switch {
	case r.Job != nil:
		return []*job.Job{r.Job}
	case r.Sweep != nil:
		return r.Sweep.Jobs
	}
	return nil
}

// JobList is the table of submitted jobs, with the user's folds, filter, order and tags.
type JobList struct {
	List[JobRow]
	// The order has no column until the user picks one.
	Choices
	// Table has the columns for Shown, which are the jobs with a row.
	Table Table[*job.Job]
	Shown []*job.Job

	jobs []*job.Job
	// matching are those that the filter lets through.
	matching []*job.Job
	now      time.Time
	// sizes counts each sweep's jobs, and unfolded has every sweep that has been seen.
	sizes    map[sweepKey]int
	unfolded map[sweepKey]bool
}

// Show replaces the jobs. The latest sweep starts unfolded.
func (l *JobList) Show(jobs []job.Job, now time.Time) {
	if l.unfolded == nil {
		l.unfolded = map[sweepKey]bool{}
	}
	l.jobs, l.now = JobRows(jobs), now
	l.sizes = map[sweepKey]int{}
	latest := map[sweepKey]*job.Job{}
	for _, j := range l.jobs {
		key := sweepOf(j)
		if l.sizes[key]++; latest[key] == nil || bySubmission(latest[key], j) < 0 {
			latest[key] = j
		}
	}
	slices.SortFunc(l.jobs, func(a, b *job.Job) int {
		return cmp.Or(bySubmission(latest[sweepOf(b)], latest[sweepOf(a)]), stage(a)-stage(b), a.Place-b.Place, a.ID-b.ID)
	})
	first := true
	for _, j := range l.jobs {
		if key := sweepOf(j); l.sizes[key] > 1 {
			if _, seen := l.unfolded[key]; !seen {
				l.unfolded[key] = first
			}
			first = false
		}
	}
	l.Rebuild()
}

func bySubmission(a, b *job.Job) int { return cmp.Or(a.Submitted.Compare(b.Submitted), a.ID-b.ID) }

// stage puts what runs first, then what has a result, so that a long queue hides neither.
func stage(j *job.Job) int {
	switch {
	case j.State == job.Running:
		return 0
	case j.State.Ended() && j.Attempts > 0:
		return 1
	case !j.State.Ended():
		return 2
	}
	return 3
}

// Rebuild makes the rows anew, after a change of folds, filter or order. The cursor stays with its row.
func (l *JobList) Rebuild() {
	was, hadRows := l.Selected(), len(l.Rows) > 0
	words := l.filterWords()
	for i, word := range words {
		if key, value, _ := strings.Cut(word, "="); key != "" && value != "" {
			words[i] += " " // bs=64 is not bs=640
		}
	}
	l.matching = slices.DeleteFunc(slices.Clone(l.jobs), func(j *job.Job) bool { return !jobMatches(j, words) })
	folded := func(j *job.Job) bool { return l.sizes[sweepOf(j)] > 1 && !l.unfolded[sweepOf(j)] && len(words) == 0 }
	l.Shown = slices.DeleteFunc(slices.Clone(l.matching), folded)
	l.Table = l.columns()
	if l.Order == (Order{Reversed: true}) {
		l.Order.Column = "ID"
	}
	if c := l.Table.Find(l.Order.Column); c != nil {
		c.Sort(l.matching, l.Order.Reversed)
		c.Priority = 0
	}
	var inOrder []*Sweep
	sweeps := map[sweepKey]*Sweep{}
	for _, j := range l.matching {
		key := sweepOf(j)
		if sweeps[key] == nil {
			sweeps[key] = &Sweep{key: key, Folded: folded(j)}
			inOrder = append(inOrder, sweeps[key])
		}
		sweeps[key].Jobs = append(sweeps[key].Jobs, j)
	}
	l.Rows = nil
	for _, s := range inOrder {
		if l.sizes[s.key] == 1 {
			l.Rows = append(l.Rows, JobRow{Job: s.Jobs[0]})
			continue
		}
		l.Rows = append(l.Rows, JobRow{Sweep: s})
		for i := 0; i < len(s.Jobs) && !s.Folded; i++ {
			l.Rows = append(l.Rows, JobRow{s.Jobs[i], s})
		}
	}
	l.Follow(
		func(r JobRow) bool { return was.Job != nil && r.Job != nil && r.Job.ID == was.Job.ID },
		func(r JobRow) bool { return hadRows && r.Sweep != nil && r.Sweep.key == sweepOf(was.Jobs()[0]) },
	)
	if len(l.Shown) > 0 && (!hadRows || len(words) > 0 && was.Job != nil && l.Selected().Job == nil) {
		l.Index = slices.IndexFunc(l.Rows, func(r JobRow) bool { return r.Job != nil })
	}
}

func jobMatches(j *job.Job, words []string) bool {
	if len(words) == 0 {
		return true
	}
	all := []string{strconv.Itoa(j.ID), j.Name, j.State.Words(), j.Node, j.Command, j.Outcome()}
	for key, value := range j.Params {
		all = append(all, key+"="+value)
	}
	return hasWords(append(all, j.Devices...), words)
}

// Fold folds or unfolds the sweep under the cursor.
func (l *JobList) Fold(folded bool) {
	if s := l.Selected().Sweep; s != nil && len(l.filterWords()) == 0 {
		l.unfolded[s.key] = !folded
		l.Rebuild()
	}
}

// Tagged reports whether all the jobs of a row are tagged.
func (l *JobList) Tagged(row JobRow) bool {
	return !slices.ContainsFunc(row.Jobs(), func(j *job.Job) bool { return !l.tags[identity{id: j.ID}] })
}

// ToggleTag tags the jobs of the row under the cursor, or takes their tags away.
func (l *JobList) ToggleTag() {
	tagged := l.Tagged(l.Selected())
	for _, j := range l.Selected().Jobs() {
		l.setTag(identity{id: j.ID}, !tagged)
	}
}

// TaggedJobs leaves out those that the filter hides, so that no key acts on them.
func (l *JobList) TaggedJobs() (tagged []*job.Job) {
	for _, j := range l.matching {
		if l.tags[identity{id: j.ID}] {
			tagged = append(tagged, j)
		}
	}
	return tagged
}
