//go:build linux && cgo

package main

import (
	"math"
	"strings"
	"testing"
)

func TestVerdicts(t *testing.T) {
	missing, ours := figure{absence: "missing"}, figure{runs: []float64{90, 2, 1}}
	for want, figures := range map[string][]figure{
		"| x | 2 | 10 | missing | 0.2 | 0.25, and the least | yes |":      {ours, one(10), missing},
		"| x | 2 | 10 | no answer | 0.2 | 0.25, and the least | yes |":    {ours, one(10), one(math.Inf(1))},
		"| x | 2 | 5 | 9 | 0.4 | 0.25, and the least | **no** |":          {ours, {runs: []float64{4, 6}}, one(9)},
		"| x | 2 | 10 | 1.5 | 0.2 | 0.25, and the least | **no** |":       {ours, one(10), one(1.5)},
		"| x | 2 | missing | 9 |  | 0.25, and the least | not measured |": {ours, missing, one(9)},
	} {
		result := &table{}
		result.compare("x", atMost(overGpustat(figures), 0.25).ahead(figures), figures)
		if got := strings.TrimSpace(result.String()); got != want || (result.missed() != nil) != strings.Contains(want, "**no**") {
			t.Errorf("got %s (%v), want %s", got, result.missed(), want)
		}
	}
}
