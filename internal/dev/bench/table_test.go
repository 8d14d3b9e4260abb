//go:build linux && cgo

package main

import (
	"errors"
	"math"
	"strings"
	"testing"
)

var withPeers = &lab{programs: []program{{name: "devtop", path: "x"}, {name: "a", path: "x"}, {name: "b", path: "x"}}}

func checkRow(t *testing.T, figures []figure, l limit, want string) {
	t.Helper()
	result := withPeers.peerTable("title")
	result.check("x", l, figures...)
	if got := result.String(); !strings.HasSuffix(got, "\n"+want+"\n") || (result.missed() != nil) != strings.Contains(want, "**") {
		t.Errorf("got %s (%v), want %s", got, result.missed(), want)
	}
}

func TestDevtopMustBeBelowEveryPeerThatHasTheFeature(t *testing.T) {
	t.Parallel()
	ours := figure{runs: []float64{90, 2, 1}}
	for want, figures := range map[string][]figure{
		"| x | 2 (1–90) | 10 | has none | the least | yes |":            {ours, one(10), {absence: lacking}},
		"| x | 2 (1–90) | 10 | no answer | the least | yes |":           {ours, one(10), one(math.Inf(1))},
		"| x | 2 (1–90) | 10 | 2 | the least | **no** |":                {ours, one(10), one(2)},
		"| x | 2 (1–90) | missing | 9 | the least | **not measured** |": {ours, {absence: missing}, one(9)},
	} {
		checkRow(t, figures, least(figures), want)
	}
}

func TestALimitBesideOnePeer(t *testing.T) {
	t.Parallel()
	figures := []figure{one(2), {runs: []float64{4, 6}}, one(9)}
	checkRow(t, figures, withPeers.underPeer(figures, 1, 0.25), "| x | 2 | 5 (4–6) | 9 | under 0.25 × a's | **no** |")
	checkRow(t, figures, withPeers.underPeer(figures, 2, 0.25), "| x | 2 | 5 (4–6) | 9 | under 0.25 × b's | yes |")
	checkRow(t, figures, limit{}, "| x | 2 | 5 (4–6) | 9 |")
}

func TestAPeerThatFailsCostsOnlyItsColumnAndItsLimits(t *testing.T) {
	t.Parallel()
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
	figures, err := withPeers.eachProgram(3, failingOnce("a"))
	if err != nil {
		t.Fatal(err)
	}
	checkRow(t, figures, withPeers.underPeer(figures, 1, 1), "| x | 5 | failed | 5 | under a's | **not measured** |")
	if _, err := withPeers.eachProgram(3, failingOnce("devtop")); err == nil {
		t.Error("devtop's own failure was excused")
	}
}
