package joblog_test

import (
	"encoding/json"
	"flag"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/job/joblog"
)

var labelled = flag.String("logs", "", "a folder of real logs with a labels.json, to score the reader on")

// label is what a log should be read as. A null progress must be unknown, unless any is allowed.
type label struct {
	File        string
	Progress    *float64
	AnyProgress bool `json:"progress_any"`
	Metrics     joblog.Metrics
	NoMetrics   bool `json:"no_metrics"`
	Cause       string
}

func TestScoreOnRealLogs(t *testing.T) {
	if *labelled == "" {
		t.Skip("no -logs folder was given")
	}
	var labels []label
	content, err := os.ReadFile(filepath.Join(*labelled, "labels.json"))
	if err == nil {
		err = json.Unmarshal(content, &labels)
	}
	if err != nil {
		t.Fatal(err)
	}
	var right, wrong, missing int
	for _, l := range labels {
		judge := func(what string, isRight, isThere bool, got, want any) {
			switch {
			case isRight:
				right++
			case isThere:
				wrong++
				t.Logf("wrong    %s: %s is %v, want %v", l.File, what, got, want)
			default:
				missing++
				t.Logf("missing  %s: %s, want %v; has %v", l.File, what, want, got)
			}
		}
		log, err := os.ReadFile(filepath.Join(*labelled, l.File))
		if err != nil {
			t.Fatal(err)
		}
		r := joblog.NewReader(time.Time{}, "")
		r.Feed(log, time.Time{})
		r.End()
		got := r.Results(time.Time{})
		switch progress, known := got.Progress.Get(); {
		case l.Progress != nil:
			judge("progress", known && math.Abs(progress-*l.Progress) <= 0.02, known, progress, *l.Progress)
		case !l.AnyProgress:
			judge("progress", !known, known, progress, "none")
		}
		for name, want := range l.Metrics {
			if value, found := got.Metrics[name]; found {
				judge(name, value.String() == want.String(), true, value, want)
			} else {
				judge(name, false, false, got.Metrics, want)
			}
		}
		if l.NoMetrics {
			judge("metrics", len(got.Metrics) == 0, true, got.Metrics, "none")
		}
		if l.Cause != "" {
			judge("cause", strings.Contains(strings.ToLower(r.Cause().Text), strings.ToLower(l.Cause)), r.Cause().Text != "", r.Cause().Text, l.Cause)
		}
	}
	all := right + wrong + missing
	t.Logf("%d logs, %d values: %d right, %d wrong, %d missing", len(labels), all, right, wrong, missing)
	if right*100 < all*80 || wrong*100 >= all*8 {
		t.Error("want 80% right, and under 8% wrong")
	}
}
