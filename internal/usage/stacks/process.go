package stacks

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/host/self"
)

const maxSourceBytes = 4 << 20

// python is one of the user's own Python processes.
type python struct {
	pid       int
	birth     uint64
	started   time.Time
	directory string
}

func proc(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// findPython is false for any other process. Root too reads only its own, as it would otherwise
// run a py-spy that another user chose.
func findPython(pid int) (python, bool) {
	p, found := procinfo.Find(pid)
	if !found || p.UID != os.Geteuid() {
		return python{}, false
	}
	if !strings.HasPrefix(procinfo.Executable(pid), "python") {
		if maps, _ := os.ReadFile(proc(pid, "maps")); !bytes.Contains(maps, []byte("/libpython")) {
			return python{}, false
		}
	}
	return python{pid, p.Birth, p.Started, p.Directory}, true
}

// findPySpy looks beside the process's Python, beside devtop, and on the PATH of each. It returns "" if there is none.
func findPySpy(pid int) string {
	typed := procinfo.Title(pid) // in a virtual environment, that is a link to the real Python
	if directory, _ := os.Readlink(proc(pid, "cwd")); strings.Contains(typed, "/") && !filepath.IsAbs(typed) {
		typed = filepath.Join(directory, typed)
	}
	loaded, _ := os.Readlink(proc(pid, "exe"))
	devtop, _ := self.Path()
	// A container's paths may be anyone's files out here.
	shared := func(dirs ...string) []string {
		return slices.DeleteFunc(dirs, func(dir string) bool {
			here, _ := os.Stat(dir)
			there, _ := os.Stat(proc(pid, "root") + dir)
			return !os.SameFile(here, there)
		})
	}
	for _, dir := range slices.Concat(
		shared(filepath.Dir(typed), filepath.Dir(loaded)), []string{filepath.Dir(devtop)},
		shared(filepath.SplitList(procinfo.Getenv(pid, "PATH"))...), filepath.SplitList(os.Getenv("PATH")),
	) {
		if path, err := exec.LookPath(filepath.Join(dir, "py-spy")); err == nil && filepath.IsAbs(dir) {
			return path
		}
	}
	return ""
}

// source returns a function that gives the text of a line, or "" if the file is newer than the process.
func (p python) source() func(frame) string {
	files := map[string][]string{}
	return func(f frame) string {
		lines, known := files[f.File]
		if !known {
			path := proc(p.pid, "root") + f.File
			if !filepath.IsAbs(f.File) {
				path = proc(p.pid, "cwd/") + f.File
			}
			const clockSlack = 2 * time.Second // a process's start is known only roughly
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= maxSourceBytes && info.ModTime().Before(p.started.Add(clockSlack)) {
				content, _ := os.ReadFile(path)
				lines = strings.Split(string(content), "\n")
			}
			files[f.File] = lines
		}
		if f.Line < 1 || f.Line > len(lines) {
			return ""
		}
		return lines[f.Line-1]
	}
}

// shorten gives a file as the user would type it in the process's directory.
func (p python) shorten(file string) string {
	return strings.TrimPrefix(strings.TrimPrefix(file, p.directory+"/"), "./")
}

// rankNumber returns the number that a launcher gave a process, or -1.
func rankNumber(pid int) int {
	for _, name := range []string{"RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID"} {
		if number, err := strconv.Atoi(procinfo.Getenv(pid, name)); err == nil {
			return number
		}
	}
	return -1
}

// GuessRanks picks the ranks among the processes of a job that no device lists, given parents first.
// They are the topmost Pythons that have a RANK, or else the topmost Pythons.
func GuessRanks(pids []int) []int {
	var pythons, numbered []int
	for _, pid := range pids {
		if _, is := findPython(pid); is {
			if pythons = append(pythons, pid); procinfo.Getenv(pid, "RANK") != "" {
				numbered = append(numbered, pid)
			}
		}
	}
	if len(numbered) > 0 {
		pythons = numbered
	}
	return slices.DeleteFunc(slices.Clone(pythons), func(pid int) bool {
		return slices.ContainsFunc(slices.Collect(procinfo.Ancestors(pid)), func(above int) bool { return slices.Contains(pythons, above) })
	})
}
