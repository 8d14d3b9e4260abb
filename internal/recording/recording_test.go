package recording

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
)

var epoch = time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)

// lineAt returns the line of a snapshot whose GPU's utilisation is its time in seconds.
func lineAt(second int) string {
	gpu := devices.Status{Sample: devices.Sample{
		Info: devices.Info{ID: "cuda:0", Key: "GPU-0"}, UtilizationPercent: devices.Known(float64(second)),
	}}
	line, _ := json.Marshal(devices.Snapshot{
		Version: 1, Host: "node1", Time: epoch.Add(time.Duration(second) * time.Second), Devices: []devices.Status{gpu},
	})
	return string(line) + "\n"
}

func zipped(s string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(s))
	w.Close()
	return b.String()
}

func fileWith(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "recording")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func indexed(t testing.TB, path string) *Recording {
	t.Helper()
	r, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	testrig.Eventually(t, "the index", func() bool { _, complete := r.Len(); return complete })
	return r
}

func secondsOf(t *testing.T, r *Recording) (seconds []int) {
	t.Helper()
	n, _ := r.Len()
	for i := range n {
		snapshot, err := r.Frame(i)
		if err != nil {
			t.Fatal(err)
		}
		seconds = append(seconds, int(snapshot.Devices[0].UtilizationPercent.Or(-1)))
	}
	return seconds
}

func TestRecordingsAsPeopleSaveThem(t *testing.T) {
	a, b, c := lineAt(1), lineAt(2), lineAt(3)
	clean := a + b + c
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, tc := range map[string]struct {
		content  string
		warnings []string
	}{
		"clean":            {content: clean},
		"CRLF":             {content: strings.ReplaceAll(clean, "\n", "\r\n")},
		"BOM":              {content: "\ufeff" + clean},
		"joined with BOMs": {content: a + "\ufeff" + b + "\ufeff" + c},
		"UTF-16":           {content: utf16},
		"blank lines":      {content: "\n \n" + a + "\r\n" + b + c + "\n\n"},
		"no last newline":  {content: strings.TrimSpace(clean)},
		"reformatted":      {content: strings.ReplaceAll(clean, `":`, `": `)},
		"new fields":       {content: strings.ReplaceAll(clean, `"user":`, `"later":[1],"user":`)},
		"gzip":             {content: zipped(clean)},
		"joined gzip":      {content: zipped("\ufeff"+a) + zipped(b+c)},
		"cut short":        {clean + a[:90], []string{"line 4 is skipped: cut short"}},
		"damaged":          {a + "\n" + b[:90] + "\n" + b + c, []string{"line 3 is skipped: damaged"}},
		"a wrong type":     {a + strings.Replace(b, `"free":false`, `"free":7`, 1) + b + c, []string{"line 2 is skipped: damaged"}},
		"zeros":            {a + strings.Replace(b, "cuda", "\x00\x00", 1) + b + c, []string{"line 2 is skipped: damaged"}},
		"nohup's notice":   {"nohup: ignoring input\n" + clean, []string{"line 1 is skipped: damaged"}},
		"long line":        {a + strings.Repeat("x", 2*MaxLineBytes) + "\n" + b + c, []string{"line 2 is skipped: " + ErrTooLarge.Error()}},
		"newer line":       {a + `{"version":2}` + "\n" + b + c, []string{"line 2 is skipped: " + errNewer(2).Error()}},
		"gzip cut short":   {zipped(clean)[:len(zipped(clean))-4], []string{"the recording stops at line 4: unexpected EOF"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := indexed(t, fileWith(t, tc.content))
			if got := secondsOf(t, r); !slices.Equal(got, []int{1, 2, 3}) {
				t.Errorf("frames %v", got)
			}
			if got := r.Warnings(); !slices.Equal(got, tc.warnings) {
				t.Errorf("warnings %q, want %q", got, tc.warnings)
			}
		})
	}
}

func TestWhatIsNoRecordingIsRefused(t *testing.T) {
	for path, want := range map[string]string{
		fileWith(t, ""):                                                           "holds no snapshots",
		fileWith(t, "\na,b\n1,2\n"):                                               "line 2 is not a devtop snapshot",
		fileWith(t, `{"version":1}`):                                              "line 1 is not a devtop snapshot",
		fileWith(t, `{"version":1,"reply":{"id":1}}`):                             "line 1 is not a devtop snapshot",
		fileWith(t, `{"devices":"many","version":7}`):                             "newer devtop (format 7",
		fileWith(t, "\x1f\x8bnonsense"):                                           "damaged gzip",
		fileWith(t, strings.Repeat("{}", MaxObjects+1)):                           "over the limit",
		fileWith(t, strings.Replace(lineAt(1), `"free":false`, `"free":"no"`, 1)): "free of type bool",
		"/dev/zero":           "over the limit",
		t.TempDir():           "is a directory",
		t.TempDir() + "/none": "no such file",
	} {
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want the file's name and %q", err, want)
		}
	}
}

func TestSearchOnAClockThatSteppedBack(t *testing.T) {
	r := indexed(t, fileWith(t, lineAt(10)+lineAt(20)+lineAt(5)+lineAt(15)))
	for second, want := range map[int]int{0: 0, 10: 0, 19: 0, 20: 2, 29: 2, 30: 3, 99: 3} {
		if got := r.Search(epoch.Add(time.Duration(second) * time.Second)); got != want {
			t.Errorf("Search(%ds) = %d, want %d", second, got, want)
		}
	}
	if span := r.Time(99).Sub(r.Time(-1)); span != 20*time.Second {
		t.Errorf("it lasts %v", span)
	}
	if got := r.Warnings(); !slices.Equal(got, []string{"line 3 goes back in time by 15s"}) {
		t.Errorf("warnings %q", got)
	}
}

// lead is how many lines farInto returns.
const lead = 1 + decodedBytes>>16

// farInto returns a line, and blank ones up to where the index no longer decodes each.
func farInto(line string) string {
	return line + strings.Repeat(strings.Repeat(" ", 1<<16)+"\n", lead-1)
}

func TestDamageFarIntoARecording(t *testing.T) {
	good := lineAt(1)
	bad := []string{
		good[:strings.Index(good, "}")+1] + "\n",
		good[:90] + good,
		strings.Replace(good, "cuda", "\x00\x00", 1),
		strings.Replace(lineAt(2), `"free":false`, `"free":7`, 1), // the one that looks whole
	}
	withBrace := strings.Replace(lineAt(3), "GPU-0", "GPU-{", 1)
	r := indexed(t, fileWith(t, farInto(good)+strings.Join(bad, "")+withBrace))
	var want []string
	for i := range 3 {
		want = append(want, fmt.Sprintf("line %d is skipped: damaged", lead+1+i))
	}
	if got := r.Warnings(); !slices.Equal(got, want) {
		t.Errorf("warnings %q", got)
	}
	want = append(want, fmt.Sprintf("line %d is skipped: damaged", lead+4))
	for range 2 {
		if _, err := r.Frame(1); err == nil || !slices.Equal(r.Warnings(), want) {
			t.Errorf("got %v and the warnings %q", err, r.Warnings())
		}
	}
	if s, err := r.Frame(2); err != nil || s.Devices[0].Key != "GPU-{" {
		t.Errorf("after the damage: %+v, %v", s, err)
	}
}

func TestTheSampleOfVersionOneStillReads(t *testing.T) {
	r := indexed(t, "testdata/v1.jsonl")
	if n, _ := r.Len(); n != 2 || len(r.Warnings()) > 0 {
		t.Fatalf("%d snapshots, warnings %q", n, r.Warnings())
	}
	s, err := r.Frame(1)
	if err != nil {
		t.Fatal(err)
	}
	busy, leased, lost := testrig.Device(t, s, "cuda:0"), testrig.Device(t, s, "cuda:1"), testrig.Device(t, s, "cuda:2")
	if busy.UtilizationPercent != devices.Known(95.0) || len(busy.Processes) != 1 || busy.Processes[0].MemoryBytes != devices.Known[uint64](8388608000) {
		t.Errorf("cuda:0: %+v", busy)
	}
	if len(leased.Locks) != 1 || leased.Locks[0].Kind != devices.ClaimLease || leased.Locks[0].Note != "eval" || leased.Processes == nil {
		t.Errorf("cuda:1: %+v", leased)
	}
	if _, known := lost.PowerWatts.Get(); known || lost.Health != devices.HealthLost || lost.Processes != nil {
		t.Errorf("cuda:2: %+v", lost)
	}
}

func TestWarningsAreCapped(t *testing.T) {
	got := indexed(t, fileWith(t, lineAt(1)+strings.Repeat("x\n", maxWarnings+7))).Warnings()
	if len(got) != maxWarnings+1 || got[maxWarnings] != "and 7 more lines" {
		t.Errorf("%d warnings, ending in %q", len(got), got[len(got)-1])
	}
}

func TestAPipePlaysWhileItGrowsAndLeavesNoFile(t *testing.T) {
	spools := t.TempDir()
	t.Setenv("TMPDIR", spools)
	out, in, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func(old *os.File) { os.Stdin = old }(os.Stdin)
	os.Stdin = out
	fmt.Fprint(in, lineAt(1))
	r, err := Open("-")
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if n, complete := r.Len(); n != 1 || complete {
		t.Errorf("Len() = %d, %v with the pipe still open", n, complete)
	}
	fmt.Fprint(in, lineAt(2))
	in.Close()
	testrig.Eventually(t, "the index", func() bool { _, complete := r.Len(); return complete })
	if got := secondsOf(t, r); !slices.Equal(got, []int{1, 2}) {
		t.Errorf("frames %v", got)
	}
	if left, _ := os.ReadDir(spools); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

// crashed returns what `record --gzip` has written after each line, had it been killed then.
func crashed(lines ...string) (files []string) {
	var b bytes.Buffer
	out := flushing{gzip.NewWriter(&b)}
	for _, line := range lines {
		_, _ = out.Write([]byte(line))
		files = append(files, b.String())
	}
	return files
}

func TestWhatIsAppendedAfterACrashPlays(t *testing.T) {
	before, later := crashed(lineAt(1), lineAt(2)), zipped(lineAt(3)+lineAt(4))
	play := func(content string) ([]int, []string) {
		r := indexed(t, fileWith(t, content))
		return secondsOf(t, r), r.Warnings()
	}
	for cut := len(before[0]); cut <= len(before[1]); cut++ {
		for _, zeros := range []string{"", strings.Repeat("\x00", 512)} {
			if got, _ := play(before[1][:cut] + zeros + later); len(got) < 3 || got[0] != 1 || !slices.Equal(got[len(got)-2:], []int{3, 4}) {
				t.Fatalf("cut at %d, with %d zeros: frames %v", cut, len(zeros), got)
			}
		}
	}
	byGzipItself := strings.Replace(later, ownHeader, gzipMagic+"\x00\x01\x02\x03\x04\x00\x03", 1)
	for name, c := range map[string]struct {
		content  string
		warnings int
	}{
		"two crashes":       {before[0] + crashed(lineAt(2))[0] + later, 0},
		"one before a line": {before[1] + ownHeader + later, 0},
		"text in between":   {zipped(lineAt(1)+lineAt(2)) + "nohup: ignoring input\n" + byGzipItself, 1},
	} {
		if got, warnings := play(c.content); !slices.Equal(got, []int{1, 2, 3, 4}) || len(warnings) != c.warnings {
			t.Errorf("%s: frames %v, warnings %q", name, got, warnings)
		}
	}
}

func TestALoneBraceDoesNotMakeTheIndexDecodeEveryLine(t *testing.T) {
	good := strings.Replace(lineAt(1), "GPU-0", "awk {", 1)
	onlyDecodingWouldTell := strings.Replace(good, `"free":false`, `"free":7`, 1)
	runOn := good[:40] + lineAt(1)
	r := indexed(t, fileWith(t, farInto(good)+onlyDecodingWouldTell+runOn))
	if got := r.Warnings(); !slices.Equal(got, []string{fmt.Sprintf("line %d is skipped: damaged", lead+2)}) {
		t.Errorf("warnings %q", got)
	}
}
