package joblog_test

import (
	"bytes"
	"encoding/json"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job/joblog"
)

// FuzzReader checks the limits, that all text is safe to draw, and that it does not matter how the bytes arrive.
func FuzzReader(f *testing.F) {
	for _, seed := range []string{
		bar("Epoch 1", 3, 9, ", loss=0.5") + below(bar("", 1, 2, "")) + traceback("[rank0]: ", "KeyError:\nx"),
		"max_epochs=3\nFold 1/2\nEpoch: [0][5/10] Loss 2.1 (2.3)\nstep 1e999 loss -inf\n",
		"Epoch  loss  acc(%)\n 1/3  nan  4\n|  score | 1.5 |\n",
		"slurmstepd: error: oom\nfailed (exitcode: -9)\n what(): é\x1b[3A\x1b[1K\b\xe2\x94",
	} {
		f.Add([]byte(seed), uint8(3))
	}
	f.Fuzz(func(t *testing.T, log []byte, size uint8) {
		whole, pieces := read("", string(log)), joblog.NewReader(start, "")
		var shown []string
		screen := joblog.NewScreen(func(line string) { shown = append(shown, line) })
		timed, now := joblog.NewReader(start, string(log)), start
		for piece := range slices.Chunk(log, int(size)+1) {
			pieces.Feed(piece, start)
			_, _ = screen.Write(piece)
			now = now.Add(time.Second)
			timed.Feed(piece, now)
			timed.CaughtUp()
		}
		pieces.End()
		if a, b := all(t, whole, start), all(t, pieces, start); a != b {
			t.Errorf("at once: %s\nin pieces: %s", a, b)
		}
		all(t, timed, now)
		if shown = append(shown, screen.Rest()...); !slices.Equal(shown, shownLines(log)) {
			t.Errorf("at once: %q\nin pieces: %q", shownLines(log), shown)
		}
		for _, line := range shown {
			checkText(t, line, 4*(joblog.MaxLineBytes+8))
		}
	})
}

func all(t *testing.T, r *joblog.Reader, now time.Time) string {
	results := r.Results(now)
	if p := results.Progress.Or(0); !(p >= 0 && p <= 1) || len(results.Metrics) > joblog.MaxMetrics {
		t.Errorf("out of bounds: %+v", results)
	}
	for name := range results.Metrics {
		checkText(t, name, joblog.MaxNameBytes)
	}
	checkText(t, r.Cause().Text, joblog.MaxCauseBytes)
	encoded, err := json.Marshal([]any{results, r.History(), r.Cause().Text})
	if err != nil {
		t.Error(err)
	}
	return string(encoded)
}

func checkText(t *testing.T, s string, limit int) {
	if text.Clean(s) != s || len(s) > limit {
		t.Errorf("%q is not safe, or is too long", s)
	}
}

func TestAHugeLineTakesLittleMemory(t *testing.T) { // not parallel: it counts the process's allocations
	chunk := bytes.Repeat([]byte("loss=0.5 \xff1/2 "), 1<<16)
	r, screen := joblog.NewReader(start, ""), joblog.NewScreen(func(string) {})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range 64 {
		r.Feed(chunk, start)
		_, _ = screen.Write(chunk)
	}
	r.Feed([]byte("\nval_loss 0.25\n"), start)
	runtime.ReadMemStats(&after)
	if took := after.TotalAlloc - before.TotalAlloc; took > 8<<20 || r.Results(start).Metrics["val_loss"] != 0.25 {
		t.Errorf("it took %d bytes, and found %v", took, r.Results(start).Metrics)
	}
}
