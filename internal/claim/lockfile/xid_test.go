package lockfile

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/devtop/devtop/internal/host/procinfo"
)

func TestOnlySoundXidNotesOfThisBootCount(t *testing.T) {
	const key = "GPU-a000c0de-5a1d-4e57-8000-000000000000"
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	d := At(filepath.Join(t.TempDir(), "locks"))
	check(d.NoteXid(XidNote{Device: "another", Xid: 79}))
	sample, err := os.ReadFile("testdata/note-v1.xid")
	check(err)
	path := func(name string) string { return filepath.Join(d.Path(), xidDir, name) }
	sound := strings.Replace(string(sample), "BOOT", procinfo.Boot(), 1)
	for name, content := range map[string]string{
		"sound.xid": sound, "rebooted.xid": string(sample), "newer.xid": strings.Replace(sound, `"v":1`, `"v":2`, 1),
		"cut.xid": sound[:40], "huge.xid": strings.Repeat(" ", maxRecordBytes) + sound, "foreign.txt": sound,
	} {
		check(os.WriteFile(path(name), []byte(content), 0o444))
	}
	check(os.Symlink("sound.xid", path("link.xid")))
	check(syscall.Mkfifo(path("pipe.xid"), 0o644))

	notes := d.XidNotes(key)
	if len(notes) != 1 || notes[0].Xid != 119 || notes[0].EnergyJoules != 81250000.5 || !notes[0].Recovery {
		t.Fatalf("notes: %+v", notes)
	}
	if _, err := os.Stat(path("rebooted.xid")); err == nil {
		t.Error("the note of an earlier boot stays")
	}
	check(notes[0].Remove())
	if left, other := d.XidNotes(key), d.XidNotes("another"); len(left) != 0 || len(other) != 1 {
		t.Errorf("after removal: %+v, and for another GPU %+v", left, other)
	}
}
