// Package self starts this same program again, even after an upgrade has removed or replaced its file.
package self

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// running is the file that the kernel loaded, whatever has since become of its name.
const running = "/proc/self/exe"

// Command returns a command that runs this program. The first of args is the name that it sees
// itself called by. If the program cannot be found, starting the command says so.
//
// On Linux the new process is this very version. On macOS it is whatever now has the path.
func Command(args ...string) *exec.Cmd {
	if runtime.GOOS == "linux" {
		return &exec.Cmd{Path: running, Args: args}
	}
	path, err := os.Executable()
	return &exec.Cmd{Path: path, Args: args, Err: err}
}

// Rename gives a process that [Command] started its name in top and ps, where Linux calls it "exe".
func Rename(name string) {
	_ = os.WriteFile("/proc/self/comm", []byte(name), 0) // only the name is at stake
}

// Path returns the name by which to find this program later on: the one that it was started by.
// That is often a link, which outlasts the versioned directory that it points into.
func Path() (string, error) {
	loaded, err := os.Executable()
	if err != nil {
		return "", err
	}
	typed, _ := exec.LookPath(os.Args[0]) // the comparison below rejects a failure
	typed, _ = filepath.Abs(typed)
	a, _ := os.Stat(typed)
	b, _ := os.Stat(loaded)
	if os.SameFile(a, b) {
		return typed, nil
	}
	return loaded, nil
}
