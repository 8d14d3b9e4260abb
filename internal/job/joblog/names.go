package joblog

import (
	"cmp"
	"slices"
	"strings"
)

// Goal says which way a metric is better.
type Goal int

// The goals.
const (
	NoGoal Goal = iota
	Lower
	Higher
)

// GoalOf tells from a metric's name which way it is better.
func GoalOf(metric string) Goal {
	switch w := newWord(metric); {
	case !w.isMetric():
		return NoGoal
	case w.is(lossWord | lowerWord):
		return Lower
	}
	return Higher
}

// IsValidation reports whether the name is that of a well-known metric on data that the job does not train on.
func IsValidation(metric string) bool {
	w := newWord(metric)
	return w.isMetric() && w.is(validationWord)
}

// SortNames puts the metrics that matter most first: the loss, then the validation's loss and scores.
func SortNames(metrics []string) {
	words := make([]word, len(metrics))
	for i, name := range metrics {
		words[i] = word{name, newWord(name).sense}
	}
	slices.SortStableFunc(words, compareWords)
	for i, w := range words {
		metrics[i] = w.name
	}
}

// Headline picks up to n of the metrics, to stand for all in a table. It takes one of each kind
// before a second of any, and names that it does not know only if it knows none.
func Headline(metrics []string, n int) []string {
	metrics = slices.Clone(metrics)
	SortNames(metrics)
	var firsts, others []string
	previous := -1
	for _, name := range metrics {
		switch rank := importance(newWord(name)); {
		case rank == unimportant && len(firsts) > 0 && importance(newWord(firsts[0])) != unimportant:
		case rank != previous:
			firsts, previous = append(firsts, name), rank
		default:
			others = append(others, name)
		}
	}
	picked := slices.Concat(firsts, others)
	picked = picked[:min(n, len(picked))]
	SortNames(picked)
	return picked
}

const unimportant = 5

func importance(w word) int {
	switch {
	case !w.isMetric():
		return unimportant
	case w.is(bestWord):
		return 4
	case w.is(lossWord) && !w.is(validationWord):
		return 0
	case w.is(lossWord):
		return 1
	case w.is(validationWord):
		return 2
	}
	return 3
}

// compareWords takes the shorter of two names of one kind for the more general: loss before loss_box.
func compareWords(a, b word) int {
	return cmp.Or(cmp.Compare(importance(a), importance(b)), cmp.Compare(len(a.name), len(b.name)), strings.Compare(a.name, b.name))
}
