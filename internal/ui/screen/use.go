package screen

import (
	"strings"

	"github.com/devtop/devtop/internal/usage"
)

// Use words a verdict on how well a device is used. It is empty if the verdict is unknown.
func Use(verdict usage.Verdict) Phrase {
	words := strings.ReplaceAll(string(verdict), "_", " ")
	switch verdict {
	case usage.Unknown, "":
		return Phrase{}
	case usage.Working:
		return Phrase{words, Good}
	case usage.Idle, usage.MemoryBound:
		return Phrase{words, Muted}
	case usage.Stuck:
		return Phrase{words, Danger}
	}
	return Phrase{words, Warning}
}
