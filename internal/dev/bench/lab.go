//go:build linux && cgo

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/load"

	"github.com/devtop/devtop/internal/dev/testrig/standin"
)

// lab is a directory with the stand-in driver, and a home and locks that are nobody else's.
type lab struct {
	dir  string
	runs int
	// programs starts with devtop and gpustat.
	programs []program
}

func newLab(binary string, runs int) (*lab, error) {
	dir, err := os.MkdirTemp("", "devtop-bench")
	if err != nil {
		return nil, err
	}
	l := &lab{dir: dir, runs: runs}
	if err := l.prepare(binary); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *lab) prepare(binary string) (err error) {
	if binary == "" {
		binary = filepath.Join(l.dir, "devtop")
		if out, err := exec.Command("go", "build", "-o", binary, "github.com/devtop/devtop").CombinedOutput(); err != nil {
			return fmt.Errorf("building devtop: %w\n%s", err, out)
		}
	} else if binary, err = exec.LookPath(binary); err != nil {
		return err
	}
	l.programs = findPrograms(binary)
	return standin.Build(l.dir)
}

func (l *lab) close() { _ = os.RemoveAll(l.dir) }

func (l *lab) devtop() program { return l.programs[0] }

func (l *lab) describe() string {
	processor := runtime.GOARCH
	if found, err := cpu.Info(); err == nil && len(found) > 0 {
		processor = found[0].ModelName
	}
	description := fmt.Sprintf("Machine: %s, %d cores", processor, runtime.NumCPU())
	if average, err := load.Avg(); err == nil {
		description += fmt.Sprintf(", load average %.1f at the start", average.Load1)
	}
	var peers []string
	for _, p := range l.programs[1:] {
		peers = append(peers, p.name+" "+p.version())
	}
	return fmt.Sprintf("%s, %s. Driver: the stand-in.\nPeers: %s.", description, runtime.Version(), strings.Join(peers, ", "))
}

// command prepares a program on the stand-in. Later entries of env replace earlier ones.
func (l *lab) command(env []string, path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Env = slices.Concat([]string{
		"PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "TERM=xterm-256color", "HOME=" + l.dir, "HOST_DEV=" + l.dir,
		"DEVTOP_LOCK_DIR=" + l.dir + "/locks", "DEVTOP_SYSTEM_DIR=" + l.dir + "/system",
		"LD_LIBRARY_PATH=" + l.dir, "NVML_STANDIN_LATENCY=1",
	}, env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func kill(commands ...*exec.Cmd) {
	for _, cmd := range commands {
		_ = cmd.Process.Kill()
	}
	for _, cmd := range commands {
		_ = cmd.Wait()
	}
}

// crowd is real processes that do nothing.
type crowd struct {
	jobs []*exec.Cmd
	// Each is a shell that waits for its script. In a container, devtop wants it to have a device file open.
	script, silence, node *os.File
}

func (l *lab) startCrowd(size int) (c *crowd, err error) {
	c = &crowd{jobs: make([]*exec.Cmd, 0, size)}
	if c.script, c.silence, err = os.Pipe(); err == nil {
		c.node, err = os.Create(filepath.Join(l.dir, "nvidiactl"))
	}
	for err == nil && len(c.jobs) < size {
		var job *exec.Cmd
		if job, err = c.start(len(c.jobs)); err == nil {
			c.jobs = append(c.jobs, job)
		}
	}
	if err != nil {
		c.close()
		return nil, fmt.Errorf("starting %d processes: %w", size, err)
	}
	return c, nil
}

func (c *crowd) start(rank int) (*exec.Cmd, error) {
	job := &exec.Cmd{
		Path: "/bin/sh", Args: []string{fmt.Sprintf("python train.py --config large.yaml --rank %d", rank)},
		Stdin: c.script, ExtraFiles: []*os.File{c.node},
	}
	return job, job.Start()
}

// on returns the variables that deal the crowd to so many GPUs.
func (c *crowd) on(gpus int, env ...string) []string {
	pids := make([]string, len(c.jobs))
	for i, job := range c.jobs {
		pids[i] = strconv.Itoa(job.Process.Pid)
	}
	return append([]string{"NVML_STANDIN_GPUS=" + strconv.Itoa(gpus), "NVML_STANDIN_PIDS=" + strings.Join(pids, ",")}, env...)
}

func (c *crowd) close() {
	kill(c.jobs...)
	c.script.Close()
	c.silence.Close()
	c.node.Close()
}
