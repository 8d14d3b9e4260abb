package slurmtest

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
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

func TestMain(m *testing.M) { testrig.Main(m) }

var namespaces = []string{"--net", "--pid", "--fork", "--kill-child", "--mount-proc"}

// inside runs the calling test again with a network and PIDs of its own, and reports whether this
// is that process. So each test has a cluster to itself, Slurm can reach nothing else, and the
// kernel ends every daemon and job with the test, however that ends.
func inside(t *testing.T) bool {
	t.Helper()
	if os.Getenv(dirVariable) != "" {
		return true
	}
	testrig.Slow(t)
	t.Parallel()
	for _, program := range []string{"slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare"} {
		testrig.Need(t, program)
	}
	if os.Getuid() != 0 || exec.Command("unshare", append(namespaces, "true")...).Run() != nil {
		testrig.Missing(t, "a test cluster needs root and namespaces")
	}
	dir := testrig.NewMachine(t).Dir
	defer removeCgroups(dir)
	// The shell is PID 1, and collects the daemons' orphans.
	firstProcess := []string{"sh", "-c", `"$@"; exit $?`, "sh"}
	cmd := exec.Command("unshare", slices.Concat(namespaces, firstProcess, testrig.Again(t), []string{"-idle", idle.String()})...)
	cmd.Env = slices.Concat(os.Environ(), testrig.Built(t), []string{dirVariable + "=" + dir})
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // that signal comes when the thread ends
	defer runtime.UnlockOSThread()
	out, err := cmd.CombinedOutput()
	testrig.Adopt(t, string(out), err == nil)
	return false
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
