package stacks

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/format/text"
)

const (
	samplesPerSecond = 20
	// exitGrace is how long py-spy has to write its samples, once it is told to stop.
	exitGrace      = 2 * time.Second
	maxOutputBytes = 16 << 20
	maxErrorBytes  = 200
)

var (
	errNoPySpy = errors.New("to see the line of Python that it waits on: pip install py-spy")
	errSilent  = errors.New("py-spy gave no answer in time")
)

// record has py-spy sample a process until ctx ends, which must be within [longestRound], and returns its output.
// With relayed, this process reads the memory for it.
func record(ctx context.Context, pid int, relayed bool) ([]byte, error) {
	program := findPySpy(pid)
	if program == "" {
		return nil, errNoPySpy
	}
	samples, sink, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer samples.Close()
	// Without --nonblocking it would stop the process for each sample, and for good if it hung just then.
	cmd := exec.Command(program, "record", "--nonblocking", "--idle", "--full-filenames", "--format", "speedscope", "--output", "/dev/fd/3",
		"--rate", strconv.Itoa(samplesPerSecond), "--duration", strconv.Itoa(int(2*longestRound/time.Second)), "--pid", strconv.Itoa(pid))
	var complaint firstBytes
	cmd.ExtraFiles, cmd.Stderr = []*os.File{sink}, &complaint
	cmd.Dir, cmd.WaitDelay = "/", exitGrace
	exited, err := start(cmd, pid, relayed)
	if _ = sink.Close(); err != nil {
		return nil, fmt.Errorf("cannot run py-spy: %w", err)
	}
	signal := func(s syscall.Signal) { _ = syscall.Kill(-cmd.Process.Pid, s) } // it may have ended
	stop := context.AfterFunc(ctx, func() {
		signal(syscall.SIGINT)
		_ = samples.SetReadDeadline(time.Now().Add(exitGrace))
	})
	output, err := io.ReadAll(io.LimitReader(samples, maxOutputBytes))
	stop()
	select {
	case <-exited:
	default:
		signal(syscall.SIGKILL)
	}
	if len(output) > 0 {
		return output, nil
	} else if err != nil {
		return nil, errSilent
	}
	select {
	case <-exited:
	case <-time.After(exitGrace): // as when it reads from a dead mount
		return nil, errSilent
	}
	cause, _, _ := strings.Cut(strings.TrimSpace(complaint.kept.String()), "\n")
	if cause == "" && ctx.Err() != nil {
		return nil, errSilent
	}
	return nil, fmt.Errorf("py-spy failed: %s", cmp.Or(text.Clean(strings.TrimPrefix(cause, "Error: ")), "it gave no reason"))
}

// firstBytes keeps only the start of what is written to it.
type firstBytes struct{ kept bytes.Buffer }

func (f *firstBytes) Write(p []byte) (int, error) {
	f.kept.Write(p[:min(len(p), maxErrorBytes-f.kept.Len())])
	return len(p), nil
}
