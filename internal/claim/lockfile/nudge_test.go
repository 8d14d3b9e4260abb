package lockfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNudgesAreRationedAtBothEnds(t *testing.T) {
	d, me := At(filepath.Join(t.TempDir(), "locks")), os.Geteuid()
	for i := range 3 {
		if earlier, err := d.SendNudge(me, "cuda:0", "please"); err != nil || earlier.IsZero() != (i == 0) {
			t.Fatal(i, earlier, err)
		}
	}
	if files, _ := os.ReadDir(d.NudgePath()); len(files) != 1 {
		t.Errorf("three nudges left %d files", len(files))
	}
	told := len(d.TakeNudges("notify"))
	for i := range 50 { // written by hand, in the format's first version
		content := `{"v": 1, "device": "cuda:1", "note": "\u001b[2J` + strings.Repeat("x", 1000) + `"}`
		if err := os.WriteFile(filepath.Join(d.NudgePath(), fmt.Sprint(me, "-", i, ".nudge")), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		told += len(d.TakeNudges("notify"))
	}
	other := d.TakeNudges("command")
	if told != 1 || len(other) != 1 || other[0].From != me || len(other[0].Note) > MaxNudgeNote+8 || strings.Contains(other[0].Note, "\x1b") {
		t.Errorf("notify was run %d times, and a command got %+v", told, other)
	}
}
