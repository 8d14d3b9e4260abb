package lockfile

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const childDirVariable = "LOCKFILE_TEST_CHILD_DIR"

// TestMain also lets the test binary act as another process that takes a hold.
func TestMain(m *testing.M) {
	if path := os.Getenv(childDirVariable); path != "" {
		holdUntilInputEnds(At(path), os.Args[1])
		return
	}
	os.Exit(m.Run())
}

func holdUntilInputEnds(d *Dir, condition string) {
	syscall.Umask(0o077)
	if condition == "no room" {
		_ = unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 10, Max: 10})
	}
	h, err := d.Publish(Record{Kind: Hold, Devices: []string{"GPU-a"}})
	if err == nil {
		defer h.Close()
		err = h.Grant()
	}
	fmt.Println(err)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// startHolder returns a process that has tried to take a hold, and the error that it printed.
func startHolder(t *testing.T, d *Dir, condition string) (*exec.Cmd, string) {
	t.Helper()
	cmd := exec.Command(os.Args[0], condition)
	cmd.Env = append(os.Environ(), childDirVariable+"="+d.Path())
	_, err := cmd.StdinPipe()
	check(t, err)
	output, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	line, err := bufio.NewReader(output).ReadString('\n')
	check(t, err)
	return cmd, strings.TrimSpace(line)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func newDir(t *testing.T) *Dir {
	t.Helper()
	d := At(filepath.Join(t.TempDir(), "locks"))
	check(t, d.Ensure())
	return d
}

func publish(t *testing.T, d *Dir, kind Kind) *Handle {
	t.Helper()
	h, err := d.Publish(Record{Kind: kind, Devices: []string{"GPU-a"}, Count: 1, Expires: time.Now().Add(time.Hour).UnixNano()})
	check(t, err)
	t.Cleanup(func() { _ = h.Close() })
	return h
}

func grantLease(t *testing.T, d *Dir, length time.Duration, keys ...string) {
	t.Helper()
	h, err := d.Publish(Record{Kind: Lease, Devices: keys, Names: keys, Note: "notebook", Expires: time.Now().Add(length).UnixNano()})
	check(t, err)
	check(t, h.Grant())
	check(t, h.Close())
}

// plant writes a file as another program might, with ID replaced by its id, and returns its path.
func plant(t *testing.T, d *Dir, kind Kind, content string, mode os.FileMode, held bool) string {
	t.Helper()
	id := newID()
	path := filepath.Join(d.Path(), id+"."+string(kind))
	check(t, os.WriteFile(path, []byte(strings.ReplaceAll(content, "ID", id)), 0o600))
	if held {
		file, err := os.Open(path)
		check(t, err)
		t.Cleanup(func() { _ = file.Close() })
		check(t, unix.Flock(int(file.Fd()), unix.LOCK_EX))
	}
	check(t, os.Chmod(path, mode))
	return path
}

// wantLive scans for every kind and returns the n records that must be live.
func wantLive(t *testing.T, d *Dir, n int) []Entry {
	t.Helper()
	live, err := d.Scan(Hold, Lease, Wait)
	if err != nil || len(live) != n {
		t.Fatalf("live records: %+v, %v; want %d", live, err, n)
	}
	return live
}

func wantFiles(t *testing.T, path string, n int) {
	t.Helper()
	if files, err := os.ReadDir(path); err != nil || len(files) != n {
		t.Errorf("files: %v, %v; want %d", files, err, n)
	}
}

func backdate(t *testing.T, path string, by time.Duration) {
	t.Helper()
	then := time.Now().Add(-by)
	check(t, os.Chtimes(path, then, then))
}
