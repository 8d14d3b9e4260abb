//go:build linux && cgo

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

var errNotInstalled = errors.New("not installed")

// spooler is a queue of jobs with a home of its own.
type spooler interface {
	// submit queues a command count times, in the quickest way that the program has.
	submit(count int, command ...string) error
	// wait fails unless count jobs have succeeded when all have ended.
	wait(count int) error
	close() error
}

// spoolerProgram is a program in a new home.
type spoolerProgram struct {
	lab        *lab
	path, home string
	env        []string
}

func newSpoolerProgram(l *lab, name string) (p spoolerProgram, err error) {
	if p.path, err = exec.LookPath(name); err != nil {
		return p, errNotInstalled
	}
	p.lab = l
	p.home, err = os.MkdirTemp(l.dir, "home")
	p.env = []string{"HOME=" + p.home, "TMPDIR=" + p.home, "XDG_RUNTIME_DIR=" + p.home, "NVML_STANDIN_IDLE=all"}
	return p, err
}

func (p spoolerProgram) run(args ...string) (string, error) {
	cmd := p.lab.command(p.env, p.path, args...)
	cmd.Dir, cmd.WaitDelay = p.home, time.Second
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%v ended with %w and printed %.300q", cmd.Args, err, out)
	}
	return string(out), err
}

func (p spoolerProgram) repeat(count int, args ...string) (err error) {
	for ; count > 0 && err == nil; count-- {
		_, err = p.run(args...)
	}
	return err
}

// expect runs the program, and wants a word count times in its output.
func (p spoolerProgram) expect(count int, word string, args ...string) error {
	out, err := p.run(args...)
	if found := strings.Count(out, word); err == nil && found != count {
		return fmt.Errorf("%s %v printed %q %d times, and not %d", p.path, args, word, found, count)
	}
	return err
}

type devtopJobs struct{ spoolerProgram }

func openDevtopJobs(l *lab) (spooler, error) {
	p, err := newSpoolerProgram(l, l.devtop().path)
	return devtopJobs{p}, err
}

func (d devtopJobs) submit(count int, command ...string) error {
	if count == 1 {
		return d.repeat(1, append([]string{"submit", "--"}, command...)...)
	}
	if err := os.WriteFile(d.home+"/sweep", []byte(strings.Repeat(strings.Join(command, " ")+"\n", count)), 0o600); err != nil {
		return err
	}
	return d.expect(count, "\n", "submit", "-f", "sweep")
}

func (d devtopJobs) wait(count int) error { return d.expect(1, strconv.Itoa(count)+" done", "wait") }
func (d devtopJobs) close() error         { return d.repeat(1, "cancel", "--all") }

// taskSpooler has one process for each job, and its server takes under 1,000 of them unless it is
// built for more. Beyond that a call would block, so those jobs go to further servers.
type taskSpooler struct {
	spoolerProgram
	servers, queued int
}

const taskSpoolerJobs = 900

func openTaskSpooler(l *lab) (spooler, error) {
	p, err := newSpoolerProgram(l, "tsp")
	t := &taskSpooler{spoolerProgram: p}
	if err == nil {
		err = t.addServer()
	}
	return t, err
}

func (t *taskSpooler) use(server int) {
	t.env = append(t.env, fmt.Sprintf("TS_SOCKET=%s/socket%d", t.home, server))
}

func (t *taskSpooler) addServer() error {
	t.use(t.servers)
	t.servers, t.queued = t.servers+1, 0
	return t.repeat(1, "-S", strconv.Itoa(jobSlots))
}

func (t *taskSpooler) submit(count int, command ...string) error {
	for ; count > 0; count-- {
		if t.queued++; t.queued > taskSpoolerJobs {
			if err := t.addServer(); err != nil {
				return err
			}
		}
		// With no pipe, which its process for the job would keep open.
		if err := t.lab.command(t.env, t.path, command...).Run(); err != nil {
			return err
		}
	}
	return nil
}

func (t *taskSpooler) wait(count int) error {
	for id := max(count-jobSlots, 0); id < count; id++ {
		if err := t.repeat(1, "-w", strconv.Itoa(id)); err != nil {
			return err
		}
	}
	return t.expect(count, " finished ", "-l")
}

// close ends the servers, and then the jobs that they had started.
func (t *taskSpooler) close() (err error) {
	for server := range t.servers {
		t.use(server)
		var jobs []int
		for id := range jobSlots {
			if state, _ := t.run("-s", strconv.Itoa(id)); strings.TrimSpace(state) == "running" {
				out, _ := t.run("-p", strconv.Itoa(id))
				if pid, _ := strconv.Atoi(strings.TrimSpace(out)); pid > 1 {
					jobs = append(jobs, pid)
				}
			}
		}
		err = errors.Join(err, t.repeat(1, "-K"))
		for _, pid := range jobs {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	return err
}

type pueue struct {
	spoolerProgram
	daemon *exec.Cmd
}

func openPueue(l *lab) (spooler, error) {
	p, err := newSpoolerProgram(l, "pueue")
	if err != nil {
		return nil, err
	}
	daemon := l.command(p.env, p.path+"d")
	if err := daemon.Start(); err != nil {
		return nil, err
	}
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		if err = p.repeat(1, "parallel", strconv.Itoa(jobSlots)); err == nil {
			return pueue{p, daemon}, nil
		} else if time.Since(began) > 10*time.Second {
			kill(daemon)
			return nil, err
		}
	}
}

func (p pueue) submit(count int, command ...string) error {
	return p.repeat(count, append([]string{"add", "--"}, command...)...)
}

func (p pueue) wait(count int) error {
	if err := p.repeat(1, "wait", "--quiet"); err != nil {
		return err
	}
	return p.expect(count, `"result":"Success"`, "status", "--json")
}

func (p pueue) close() error {
	err := p.repeat(1, "shutdown") // which kills its jobs
	defer time.AfterFunc(10*time.Second, func() { _ = p.daemon.Process.Kill() }).Stop()
	_ = p.daemon.Wait()
	return err
}
