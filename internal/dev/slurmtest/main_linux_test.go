package slurmtest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/dev/testrig"
)

// dirVariable names the cluster's directory to the copy of this process that is inside the namespaces.
const dirVariable = "DEVTOP_TEST_CLUSTER"

// lacking says why there can be no cluster, or is empty.
var lacking string

// TestMain runs the tests again with a network and PIDs of their own. So Slurm can reach nothing
// else, and the kernel ends every daemon and job with the tests, however those end.
func TestMain(m *testing.M) {
	if os.Getenv(dirVariable) == "" {
		if lacking = whatIsLacking(); lacking == "" {
			os.Exit(runInside())
		}
	}
	testrig.Main(m)
}

var namespaces = []string{"--net", "--pid", "--fork", "--kill-child", "--mount-proc"}

func whatIsLacking() string {
	for _, program := range []string{"slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare"} {
		if _, err := exec.LookPath(program); err != nil {
			return program + " is not installed"
		}
	}
	if os.Getuid() != 0 || exec.Command("unshare", append(namespaces, "true")...).Run() != nil {
		return "a test cluster needs root and namespaces"
	}
	return ""
}

func runInside() int {
	dir, err := os.MkdirTemp("/tmp", "devtop-slurm")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)
	defer removeCgroups(dir)
	// The shell is PID 1, and collects the daemons' orphans.
	cmd := exec.Command("unshare", slices.Concat(namespaces, []string{"sh", "-c", `"$@"; exit $?`, "sh"}, os.Args)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), dirVariable+"="+dir), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // that signal comes when the thread ends
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if err := cmd.Start(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	go func() { <-signals; _ = cmd.Process.Kill() }()
	if cmd.Wait() != nil {
		return 1
	}
	return 0
}

var controllers = []string{"devices", "freezer"}

// cgroupOf returns the cluster's own control group, below which Slurm makes the jobs'.
func cgroupOf(dir, controller string) string {
	return filepath.Join("/sys/fs/cgroup", controller, filepath.Base(dir))
}

func removeCgroups(dir string) {
	deadline := time.Now().Add(10 * time.Second)
	for _, controller := range controllers {
		var groups []string
		_ = filepath.WalkDir(cgroupOf(dir, controller), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				groups = append(groups, path)
			}
			return nil
		})
		for _, group := range slices.Backward(groups) {
			// After an interruption, the kernel may still be ending its processes.
			for errors.Is(os.Remove(group), syscall.EBUSY) && time.Now().Before(deadline) {
				time.Sleep(50 * time.Millisecond)
			}
		}
	}
}
