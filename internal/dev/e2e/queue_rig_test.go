//go:build linux && cgo

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/dev/testrig"
)

// sweep is queued jobs that each log a label when they start, and end on a line of their shared input.
type sweep struct {
	t                   *testing.T
	input, release, log *os.File
	// binary runs the next jobs, and atExit is the last thing that each does.
	binary, atExit string
	jobs           []*exec.Cmd
	complaints     []*sharedText
}

// sharedText can be read while a process writes to it.
type sharedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *sharedText) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *sharedText) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func idleGPUs(t *testing.T, count int) *testrig.Machine {
	testrig.Race(t)
	return testrig.NewMachine(t, fmt.Sprint("NVML_STANDIN_GPUS=", count), "NVML_STANDIN_IDLE=all").Controlled(t)
}

func newSweep(t *testing.T) *sweep {
	t.Helper()
	s := &sweep{t: t, binary: testrig.Binary(t), atExit: "true"}
	var err error
	s.input, s.release, err = os.Pipe()
	expectNoError(t, err)
	s.log, err = os.OpenFile(t.TempDir()+"/log", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o666)
	expectNoError(t, err)
	t.Cleanup(func() { _, _, _ = s.input.Close(), s.release.Close(), s.log.Close() })
	return s
}

// add starts jobs, and returns once each runs or has said that it waits.
func (s *sweep) add(m *testrig.Machine, label, flags string, count int) {
	s.t.Helper()
	before, first := len(s.started()), len(s.jobs)
	for range count {
		job := m.Program(s.t, s.binary, append(strings.Fields("run --wait "+flags+" -- bash -c"), "echo "+label+"; read -r _; "+s.atExit)...)
		said := &sharedText{}
		job.Stdin, job.Stdout, job.Stderr = s.input, s.log, said
		expectNoError(s.t, job.Start())
		s.jobs, s.complaints = append(s.jobs, job), append(s.complaints, said)
	}
	testrig.Eventually(s.t, "the jobs to start or wait", func() bool {
		settled := len(s.started()) - before
		for _, said := range s.complaints[first:] {
			settled += min(strings.Count(said.String(), "waiting, #"), 1)
		}
		return settled >= count
	})
}

func (s *sweep) started() []string {
	content, _ := os.ReadFile(s.log.Name())
	return strings.Fields(string(content))
}

func (s *sweep) awaitStarted(count int) {
	s.t.Helper()
	testrig.Eventually(s.t, fmt.Sprint(count, " jobs to start"), func() bool { return len(s.started()) >= count })
}

func (s *sweep) endOne() {
	_, err := s.release.WriteString("\n")
	expectNoError(s.t, err)
}

// finish lets every job run through, and fails if one is lost.
func (s *sweep) finish() {
	s.t.Helper()
	expectNoError(s.t, s.release.Close())
	s.awaitStarted(len(s.jobs))
	for i, job := range s.jobs {
		if err := job.Wait(); err != nil {
			s.t.Fatalf("job %d: %v: %s", i, err, s.complaints[i])
		}
	}
}

// queueRow is a holder or a waiter in `queue --json`.
type queueRow struct {
	ShortID        string `json:"short_id"`
	CommandLine    string `json:"command_line"`
	Command, Note  string
	UID, PID       int
	Place          int
	Devices        []string
	ShareBytes     uint64 `json:"share_bytes"`
	Ends           time.Time
	EstimatedStart time.Time `json:"estimated_start"`
}

func readQueue(t *testing.T, m *testrig.Machine) (holders, waiters []queueRow) {
	t.Helper()
	var queue struct{ Holders, Waiters []queueRow }
	expectNoError(t, json.Unmarshal([]byte(expect(t, m, 0, "queue --json")), &queue))
	return queue.Holders, queue.Waiters
}

// traced returns the machine with its driver calls written down, and a function that reads them.
func traced(m *testrig.Machine, name string) (*testrig.Machine, func() string) {
	path := m.Getenv("TMPDIR") + "/" + name
	return m.With("NVML_STANDIN_TRACE=" + path), func() string {
		calls, _ := os.ReadFile(path)
		return string(calls)
	}
}

func driverIsOpen(calls string) bool {
	return strings.Count(calls, "nvmlInit") > strings.Count(calls, "nvmlShutdown")
}
