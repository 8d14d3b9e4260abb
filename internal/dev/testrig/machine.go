package testrig

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
)

// Machine is an environment with its own homes, locks and /sys, whose only GPUs are the stand-in's.
type Machine struct {
	// Dir holds home, locks, system, sys and tmp. It is the working directory of commands.
	Dir string
	// Env is the whole environment of commands.
	Env []string

	user *syscall.Credential
}

// Result is how a command ended. Code is 128 plus the number of the signal, if one ended it.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// NewMachine returns a machine with eight busy, frozen GPUs, changed by env's NAME=value entries.
// Where the stand-in cannot be loaded, it has none.
func NewMachine(t testing.TB, env ...string) *Machine {
	t.Helper()
	dir, err := openDir()
	must(t, err)
	t.Cleanup(func() {
		// Left in place, the locks would be put back by their keepers, which would then outlive the test.
		_ = os.Rename(dir, dir+"~")
		_ = os.RemoveAll(dir + "~")
	})
	for name, mode := range map[string]os.FileMode{"system": 0o755, "sys": 0o755, "sys/devices": 0o755, "tmp": 0o777 | os.ModeSticky, "locks": 0o777 | os.ModeSticky} {
		must(t, os.MkdirAll(filepath.Join(dir, name), 0o755))
		must(t, os.Chmod(filepath.Join(dir, name), mode))
	}
	for _, name := range []string{"fs", "devices/system"} { // cgroups and CPUs stay real
		must(t, os.Symlink("/sys/"+name, filepath.Join(dir, "sys", name)))
	}
	m := &Machine{Dir: dir, Env: []string{
		"PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "TERM=xterm-256color", "TMPDIR=" + dir + "/tmp",
		"DEVTOP_LOCK_DIR=" + dir + "/locks", "DEVTOP_SYSTEM_DIR=" + dir + "/system",
		"HOST_SYS=" + dir + "/sys", "HOST_DEV=" + scratchDir(t), raceOptions(t),
		"OCL_ICD_VENDORS=" + dir + "/sys/devices", "VK_ICD_FILENAMES=" + dir + "/none", "VK_DRIVER_FILES=" + dir + "/none",
	}}
	if canLoadDriver() {
		m = m.With("LD_LIBRARY_PATH="+NVML(t), "NVML_STANDIN_FROZEN=1")
	}
	return m.withHome(t, "home").With(env...)
}

func (m *Machine) withHome(t testing.TB, name string) *Machine {
	t.Helper()
	home := filepath.Join(m.Dir, name)
	must(t, os.MkdirAll(home, 0o700))
	return m.With("HOME="+home, "XDG_CONFIG_HOME="+home+"/.config", "XDG_STATE_HOME="+home+"/.local/state", "XDG_CACHE_HOME="+home+"/.cache")
}

// With returns the same machine with NAME=value entries set, and bare NAMEs unset.
func (m *Machine) With(env ...string) *Machine {
	changed := *m
	changed.Env = slices.Clone(m.Env)
	for _, entry := range env {
		name, _, set := strings.Cut(entry, "=")
		changed.Env = slices.DeleteFunc(changed.Env, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		if set {
			changed.Env = append(changed.Env, entry)
		}
	}
	return &changed
}

// Getenv returns the value of one of the machine's variables.
func (m *Machine) Getenv(name string) string {
	for _, entry := range m.Env {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// Command prepares devtop. If it is still running when the test ends, it is killed.
func (m *Machine) Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	return m.Program(t, Binary(t), args...)
}

// Program is Command for another program, such as a shell.
func (m *Machine) Program(t testing.TB, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = m.Dir, slices.Clone(m.Env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: m.user}
	t.Cleanup(func() {
		if cmd.Process != nil {
			_ = cmd.Process.Kill()
		}
	})
	return cmd
}

// Run runs devtop to its end.
func (m *Machine) Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Finish(t, m.Command(t, args...))
}

// Finish runs a prepared command to its end, and fails the test if it does not get there.
func Finish(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, waitTimeout
	must(t, cmd.Start())
	watchdog := time.AfterFunc(2*waitTimeout, func() { _ = cmd.Process.Kill() })
	err := cmd.Wait()
	if !watchdog.Stop() || errors.Is(err, exec.ErrWaitDelay) {
		t.Fatalf("%q did not end or left its output open\n%s%s", cmd.Args, &stdout, &stderr)
	}
	return Result{stdout.String(), stderr.String(), exitCode(cmd.ProcessState)}
}

func exitCode(state *os.ProcessState) int {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// Snapshot returns what `devtop list --json` prints.
func (m *Machine) Snapshot(t testing.TB) devices.Snapshot {
	t.Helper()
	result := m.Run(t, "list", "--json")
	var snapshot devices.Snapshot
	if err := json.Unmarshal([]byte(result.Stdout), &snapshot); err != nil || result.Code != 0 {
		t.Fatalf("list --json: %v\n%+v", err, result)
	}
	return snapshot
}

// Device returns the device of a snapshot that has that ID.
func Device(t testing.TB, snapshot devices.Snapshot, id string) devices.Status {
	t.Helper()
	i := slices.IndexFunc(snapshot.Devices, func(d devices.Status) bool { return d.ID == id })
	if i < 0 {
		t.Fatalf("no %s among %d devices; problems: %+v", id, len(snapshot.Devices), snapshot.Problems)
	}
	return snapshot.Devices[i]
}
