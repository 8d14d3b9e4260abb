package job

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/usage"
)

// Diverged is the kind of finding for a loss that became NaN or infinite, and stayed so.
const Diverged usage.Kind = "diverged"

// MaxHistories is how many jobs one request for histories may name.
const MaxHistories = 100

// History is the metrics of one job's latest attempt over time.
type History struct {
	Version int `json:"version"`
	ID      int `json:"id"`
	// Series has the metrics that matter most first.
	Series []joblog.Series `json:"series"`
}

// SetResults gives the job what its log has said.
func (j *Job) SetResults(r joblog.Results) {
	j.Progress, j.EstimatedEnd = r.Progress, r.EstimatedEnd
	j.Metrics, j.Diverged = r.Metrics, r.Diverged
	if j.Metrics == nil {
		j.Metrics = joblog.Metrics{}
	}
	if d := r.Diverged; d != nil {
		j.Findings = append(j.Findings, usage.Finding{
			Kind: Diverged, Evidence: fmt.Sprintf("%s %s, and is %s", d.Metric, d, r.Metrics[d.Metric]),
			Advice: "try a lower learning rate, or clip the gradients",
		})
	}
}

// Program returns the start of the command, such as "python train.py": the words before its first flag, and at most three.
func (j Job) Program() string {
	end := 0
	for n, word := 0, ""; n < 3 && end < len(j.Command); n++ {
		word, _, _ = strings.Cut(j.Command[end:], " ")
		if n > 0 && strings.HasPrefix(word, "-") && word != "-m" && word != "-u" {
			break
		}
		if end += len(word) + 1; strings.HasSuffix(word, ".py") || strings.HasSuffix(word, ".sh") {
			break
		}
	}
	return j.Command[:max(end-1, 0)]
}

// OneSweep reports whether the jobs can be compared: they were submitted together or under one
// name, or have no name and run one program.
func OneSweep(jobs []Job) bool {
	together, alike := true, true
	for i := range jobs {
		j, first := &jobs[i], &jobs[0]
		together = together && j.Submission == first.Submission
		alike = alike && strings.EqualFold(j.Name, first.Name) && (j.Name != "" || j.Directory == first.Directory && j.Program() == first.Program())
	}
	return together || alike
}

// ParamNames returns the jobs' keys of --each, in the order in which the commands use them.
func ParamNames(jobs []Job) []string {
	place := map[string]int{}
	for i := range jobs {
		for name := range jobs[i].Params {
			if _, found := place[name]; !found {
				place[name] = placeOf(name, &jobs[i])
			}
		}
	}
	return slices.SortedFunc(maps.Keys(place), func(a, b string) int { return cmp.Or(place[a]-place[b], strings.Compare(a, b)) })
}

func placeOf(param string, j *Job) int {
	value := j.Params[param]
	for _, use := range []string{param + " " + value, param + "=" + value, " " + value, value} {
		if at := strings.Index(j.Command, use); at >= 0 {
			return at
		}
	}
	return len(j.Command)
}

// ParamWords returns "lr=0.1 seed=3", or "".
func (j Job) ParamWords() string {
	words := ParamNames([]Job{j})
	for i, name := range words {
		words[i] += "=" + j.Params[name]
	}
	return strings.Join(words, " ")
}

// MetricNames returns the jobs' metrics, with those that matter most first.
func MetricNames(jobs []Job) []string {
	seen := map[string]bool{}
	for i := range jobs {
		for name := range jobs[i].Metrics {
			seen[name] = true
		}
	}
	names := slices.Collect(maps.Keys(seen))
	joblog.SortNames(names)
	return names
}

// findBest finds the job of a sweep that did best on its first validation metric. It is nil unless
// that is clear: two or more are done and have the metric, and none has as good a value.
func findBest(jobs []Job) (best *Job, metric string) {
	names := MetricNames(jobs)
	at := slices.IndexFunc(names, joblog.IsValidation)
	if at < 0 || !OneSweep(jobs) {
		return nil, ""
	}
	metric = names[at]
	sign := joblog.Value(1)
	if joblog.GoalOf(metric) == joblog.Higher {
		sign = -1
	}
	compared, tied := 0, false
	for i := range jobs {
		j := &jobs[i]
		value, found := j.Metrics[metric]
		if !found || j.State != Done || j.RetriedAs.Or(0) > 0 {
			continue
		}
		switch compared++; {
		case !value.Finite() || j.Diverged != nil:
		case best == nil || sign*value < sign*best.Metrics[metric]:
			best, tied = j, false
		case value == best.Metrics[metric]:
			tied = true
		}
	}
	if best == nil || compared < 2 || tied {
		return nil, ""
	}
	return best, metric
}

// BestWords returns "best: job 53 (lr=0.01), with val_loss 0.021", or "" if no job is clearly the best.
func BestWords(jobs []Job) string {
	best, metric := findBest(jobs)
	if best == nil {
		return ""
	}
	title := fmt.Sprint("job ", best.ID)
	if params := best.ParamWords(); params != "" {
		title += " (" + params + ")"
	}
	return fmt.Sprintf("best: %s, with %s %s", title, metric, best.Metrics[metric].Short())
}
