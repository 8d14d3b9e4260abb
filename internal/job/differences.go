package job

import (
	"fmt"
	"slices"
	"strings"
)

// Differences returns each job's command without the flags that it shares with all the jobs like it:
// those of its name, or its sweep, or its program. It is "" for a job that differs from no other.
func Differences(jobs []Job) []string {
	sizes := map[int]int{}
	for i := range jobs {
		sizes[jobs[i].Submission]++
	}
	groups := map[string][]int{}
	for i := range jobs {
		j := &jobs[i]
		key := strings.ToLower(j.Name) + " " + j.Program()
		if j.Name == "" && sizes[j.Submission] > 1 {
			key = fmt.Sprint(j.Submission, key)
		}
		groups[key] = append(groups[key], i)
	}
	differences := make([]string, len(jobs))
	for _, group := range groups {
		settings, having := make([][]string, len(group)), map[string]int{}
		for n, i := range group {
			settings[n] = settingsOf(jobs[i].Command[len(jobs[i].Program()):])
			for _, setting := range slices.Compact(slices.Sorted(slices.Values(settings[n]))) {
				having[setting]++
			}
		}
		for n, i := range group {
			words, differs := []string{jobs[i].Program()}, false
			for _, setting := range settings[n] {
				if having[setting] < len(group) {
					words, differs = append(words, setting), true
				} else if words[len(words)-1] != "..." {
					words = append(words, "...")
				}
			}
			if differs {
				differences[i] = strings.Join(words, " ")
			}
		}
	}
	return differences
}

// settingsOf splits arguments into words, but keeps a flag together with its value.
func settingsOf(arguments string) (settings []string) {
	open := false
	for word := range strings.FieldsSeq(arguments) {
		isFlag := len(word) > 1 && word[0] == '-' && (word[1] < '0' || word[1] > '9')
		if open && !isFlag {
			settings[len(settings)-1] += " " + word
		} else {
			settings = append(settings, word)
		}
		open = isFlag && !strings.Contains(word, "=")
	}
	return settings
}
