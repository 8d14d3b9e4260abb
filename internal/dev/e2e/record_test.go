//go:build linux && cgo

package e2e

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
)

func recordLines(t testing.TB, output string) (snapshots []devices.Snapshot) {
	t.Helper()
	for line := range strings.Lines(output) {
		var s devices.Snapshot
		if err := json.Unmarshal([]byte(line), &s); err != nil || s.Version != 1 || !strings.HasSuffix(line, "\n") {
			t.Fatalf("%v in %.200q", err, line)
		}
		snapshots = append(snapshots, s)
	}
	return snapshots
}

func TestRecordPrintsFiveLines(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t)
	result := m.Run(t, "record", "--interval", "100ms", "--count", "5")
	got := recordLines(t, result.Stdout)
	if len(got) != 5 || len(got[4].Devices) != 9 || !got[4].Time.After(got[0].Time) || result.Code != 0 || result.Stderr != "" {
		t.Errorf("%d lines, exit code %d, %s", len(got), result.Code, result.Stderr)
	}
	for _, flag := range []string{"--count=0", "--count=-1", "--interval=5", "night.jsonl"} {
		if r := m.Run(t, "record", flag); r.Code != 2 || r.Stdout != "" {
			t.Errorf("%s: %+v", flag, r)
		}
	}
}

func TestRecordFlushesEachLineAndEndsWell(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, "NVML_STANDIN_GPUS=0")
	cmd := m.Command(t, "record", "--interval", "1m")
	out, err := cmd.StdoutPipe()
	abortOn(t, err)
	abortOn(t, cmd.Start())
	line, err := bufio.NewReader(out).ReadString('\n')
	abortOn(t, err)
	recordLines(t, line)
	abortOn(t, cmd.Process.Signal(syscall.SIGTERM))
	abortOn(t, cmd.Wait())

	binary := testrig.Binary(t)
	if r := testrig.Finish(t, m.Program(t, "sh", "-c", `"$0" record --interval 100ms | head -n 1`, binary)); r.Stderr != "" || len(recordLines(t, r.Stdout)) != 1 {
		t.Errorf("into a pipe that closes: %+v", r)
	}
	if r := testrig.Finish(t, m.Program(t, "sh", "-c", `"$0" record >/dev/full`, binary)); r.Code != 1 || !strings.Contains(r.Stderr, "no space left") {
		t.Errorf("onto a full disk: %+v", r)
	}
}

func TestRecordGzipHoldsNothingBack(t *testing.T) {
	t.Parallel()
	cmd := testrig.NewMachine(t).Command(t, "record", "--gzip", "--interval", "1m")
	out, err := cmd.StdoutPipe()
	abortOn(t, err)
	abortOn(t, cmd.Start())
	unpacked, err := gzip.NewReader(out)
	abortOn(t, err)
	lines := bufio.NewReader(unpacked)
	line, err := lines.ReadString('\n')
	abortOn(t, err)
	recordLines(t, line)
	abortOn(t, cmd.Process.Signal(syscall.SIGTERM))
	_, err = io.ReadAll(lines) // checks the trailer
	abortOn(t, err)
	abortOn(t, cmd.Wait())
}

// recordFrames returns real lines, an hour apart, whose hosts are frame1, frame2 and frame3.
func recordFrames(t *testing.T, m *testrig.Machine) (lines []string) {
	s := m.Snapshot(t)
	for i := range 3 {
		s.Host, s.Time = fmt.Sprint("frame", i+1), time.Date(2026, 1, 2, 3+i, 0, 0, 0, time.UTC)
		line, err := json.Marshal(s)
		abortOn(t, err)
		lines = append(lines, string(line)+"\n")
	}
	return lines
}

func TestReplayOfUntidyRecordings(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, "TZ=UTC")
	lines := recordFrames(t, m)
	clean := strings.Join(lines, "")
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	fmt.Fprint(zipper, clean)
	zipper.Close()
	for name, tc := range map[string]struct{ content, warning string }{
		"CRLF, BOM and blank lines": {"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n\r\n"), ""},
		"cut short":                 {clean + lines[2][:500], "line 4"},
		"damaged":                   {lines[0] + lines[1][:500] + "\n" + lines[1] + lines[2], "line 2"},
		"gzip":                      {zipped.String(), ""},
		"standard input":            {zipped.String(), ""},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := m.Command(t, "--replay", putFile(t, m, "night", tc.content))
			if name == "standard input" {
				cmd = m.Command(t, "--replay", "-")
				cmd.Stdin = strings.NewReader(tc.content)
			}
			terminal := testrig.StartTerminal(t, cmd, 120, 30)
			awaitRow(t, terminal, "frame1", "03:00:00")
			terminal.Type(" ")
			awaitRow(t, terminal, "paused", "1/3")
			terminal.WaitFor(t, tc.warning)
			terminal.Type("l")
			for _, step := range []struct{ key, host, clock string }{
				{".", "frame2", "04:00:00"}, {"}", "frame3", "05:00:00"}, {",", "frame2", "04:00:00"}, {"{", "frame1", "03:00:00"},
			} {
				terminal.Type(step.key)
				awaitRow(t, terminal, step.host, step.clock)
			}
			terminal.Type("q")
			if code := terminal.Wait(t); code != 0 {
				t.Errorf("exit code %d", code)
			}
			terminal.Restored(t)
			if locks, _ := os.ReadDir(m.Dir + "/locks"); len(locks) > 0 {
				t.Errorf("a replay took a lock: %v", locks)
			}
		})
	}
}

func TestRecordingsNeverGoThroughATerminal(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t)
	for args, want := range map[string]string{"--replay -": "pipe a recording in", "record --gzip": "redirect it"} {
		terminal := testrig.StartTerminal(t, m.Command(t, strings.Fields(args)...), 120, 30)
		terminal.WaitFor(t, want)
		if terminal.Wait(t) == 0 {
			t.Errorf("%s succeeded", args)
		}
	}
}
