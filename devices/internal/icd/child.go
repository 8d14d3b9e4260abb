package icd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/naming/mask"
)

const (
	answerFD       = 3 // drivers print to standard output
	maxAnswerBytes = 4 << 20
	reapTimeout    = 200 * time.Millisecond // a process that is stuck in the kernel outlasts SIGKILL
)

type answer struct {
	Listing
	Absence, Failure string
}

func childName(api API) string { return "devtop-list-" + api.Type.String() }

func serveIfChild(api API) {
	if len(os.Args) != 1 || os.Args[0] != childName(api) {
		return
	}
	go func() { // standard input closes with the parent, however that ends
		_, _ = io.Copy(io.Discard, os.Stdin)
		syscall.Exit(1)
	}()
	self.Rename(childName(api))
	syscall.CloseOnExec(answerFD)
	_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{})

	var a answer
	if library, err := load(api); err != nil {
		a.Absence = err.Error()
	} else if a.Listing, err = api.Enumerate(library); err != nil {
		a.Failure = err.Error()
	}
	_ = json.NewEncoder(os.NewFile(answerFD, "answer")).Encode(a) // the parent reports a lost answer
	syscall.Exit(0)
}

// child is one enumeration. Its other fields may be read once done is closed.
type child struct {
	done    chan struct{}
	listing Listing
	err     error // completes "the driver ..."
}

// start lists the devices of one driver, or of all if that is "", until ctx ends.
func start(ctx context.Context, api API, driver string) *child {
	c := &child{done: make(chan struct{})}
	go func() {
		defer close(c.done)
		c.listing, c.err = run(ctx, api, driver)
	}()
	return c
}

func run(ctx context.Context, api API, driver string) (Listing, error) {
	var env []string
	if driver != "" {
		scratch, err := os.MkdirTemp("", "devtop-icd")
		if err == nil {
			defer os.RemoveAll(scratch)
			env, err = api.Isolate(driver, scratch)
		}
		if err != nil {
			return Listing{}, fmt.Errorf("could not be tried: %w", err)
		}
	}
	cmd, answers, err := spawn(api, env)
	if err != nil {
		return Listing{}, fmt.Errorf("could not be tried: %w", err)
	}
	defer answers.Close()
	defer context.AfterFunc(ctx, func() { _ = answers.SetReadDeadline(time.Now()) })()
	var a answer
	err = json.NewDecoder(io.LimitReader(answers, maxAnswerBytes)).Decode(&a)
	end(cmd)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return Listing{}, context.Cause(ctx)
	case err != nil:
		return Listing{}, errors.New("crashed")
	case a.Absence != "":
		return Listing{}, fmt.Errorf("%w: %s", devices.ErrAbsent, a.Absence)
	case a.Failure != "":
		return a.Listing, errors.New("failed: " + a.Failure)
	}
	return a.Listing, nil
}

func spawn(api API, env []string) (cmd *exec.Cmd, answers *os.File, err error) {
	if err := checkBuildMode(); err != nil {
		return nil, nil, err
	}
	answers, childEnd, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer childEnd.Close()
	cmd = self.Command(childName(api))
	cmd.Env, cmd.ExtraFiles = append(unmasked(os.Environ()), env...), []*os.File{childEnd}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if _, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, nil, errors.Join(err, answers.Close())
	}
	return cmd, answers, nil
}

// checkBuildMode refuses where this code is a library of some other program, such as an interpreter.
func checkBuildMode() error {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "-buildmode" && setting.Value != "exe" && setting.Value != "pie" {
				return fmt.Errorf("a build with -buildmode=%s cannot start a copy of itself", setting.Value)
			}
		}
	}
	return nil
}

// unmasked keeps the numbers the machine's own, whatever the caller's visibility masks say.
func unmasked(environ []string) []string {
	return slices.DeleteFunc(environ, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(mask.Variables(), name)
	})
}

// end kills the child and whatever its drivers started.
func end(cmd *exec.Cmd) {
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // it is not reaped yet, so the id is still its own
	reaped := make(chan struct{})
	go func() { _ = cmd.Wait(); close(reaped) }()
	select {
	case <-reaped:
	case <-time.After(reapTimeout):
	}
}
