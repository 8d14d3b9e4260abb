//go:build linux && cgo

package main

import (
	"errors"
	"math"
	"strings"
	"testing"
)

var withPeers = &lab{programs: []program{{name: "devtop"}, {name: "a"}, {name: "b"}}}

func checkRow(t *testing.T, figures []figure, l limit, want string) {
	t.Helper()
	result := &table{}
	result.compare("x", figures, l)
	if got := strings.TrimSpace(result.String()); got != want || (result.missed() != nil) != strings.Contains(want, "**no**") {
		t.Errorf("got %s (%v), want %s", got, result.missed(), want)
	}
}

func TestVerdicts(t *testing.T) {
	missing, ours := figure{absence: "missing"}, figure{runs: []float64{90, 2, 1}}
	for want, figures := range map[string][]figure{
		"| x | 2 (1–90) | 10 | missing | 0.2 | 0.25 × a, and the least | yes |":      {ours, one(10), missing},
		"| x | 2 (1–90) | 10 | no answer | 0.2 | 0.25 × a, and the least | yes |":    {ours, one(10), one(math.Inf(1))},
		"| x | 2 (1–90) | 5 (4–6) | 9 | 0.4 | 0.25 × a, and the least | **no** |":    {ours, {runs: []float64{4, 6}}, one(9)},
		"| x | 2 (1–90) | 10 | 1.5 | 0.2 | 0.25 × a, and the least | **no** |":       {ours, one(10), one(1.5)},
		"| x | 2 (1–90) | missing | 9 |  | 0.25 × a, and the least | not measured |": {ours, missing, one(9)},
	} {
		checkRow(t, figures, withPeers.ratioTo(1, figures).atMost(0.25).ahead(figures), want)
	}
}

func TestOneBadRunMissesALimitForEachRun(t *testing.T) {
	figures := []figure{{runs: []float64{1, 9, 2}}, {runs: []float64{10, 10, 10}}}
	checkRow(t, figures, withPeers.ratiosTo(1, figures).atMost(0.8), "| x | 2 (1–9) | 10 | 0.2 (0.1–0.9) | 0.8 × a, in each of 3 runs | **no** |")
}

func TestAPeerThatFailsCostsOnlyItsColumn(t *testing.T) {
	l := &lab{programs: []program{{name: "devtop", path: "x"}, {name: "a", path: "x"}, {name: "b", path: "x"}}}
	failingOnce := func(name string) func(program, *figure) error {
		calls := map[string]int{}
		return func(p program, f *figure) error {
			if calls[p.name]++; p.name == name && calls[name] == 2 {
				return errors.New(name + " showed no GPU")
			}
			f.add(5)
			return nil
		}
	}
	figures, err := l.eachProgram(3, failingOnce("a"))
	if err != nil {
		t.Fatal(err)
	}
	checkRow(t, figures, l.ratiosTo(1, figures).atMost(1), "| x | 5 | failed | 5 |  | 1 × a | not measured |")
	if _, err := l.eachProgram(3, failingOnce("devtop")); err == nil {
		t.Error("devtop's own failure was excused")
	}
}
