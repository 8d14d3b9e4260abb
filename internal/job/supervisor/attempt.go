package supervisor

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/job/launch"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/sweep"
	"github.com/devtop/devtop/internal/job/tree"
	"github.com/devtop/devtop/internal/naming/mask"
	"github.com/devtop/devtop/internal/usage"
)

// Attempt is one run of a submitted job's command.
type Attempt struct {
	ID, Number int
	Submission store.Submission
	Command    store.Command
	// Start names this process as the supervisor.
	Start store.Start
	// Store is the [store.Channel.Identity] of the store that has its start.
	Store string
	// Keys are those of its devices, and Variables confine it to them.
	Keys      []string
	Variables map[string]string
	// RunsInto holds the bookings that it may keep waiting.
	RunsInto []devices.Claim
}

// Resources is what an attempt runs with.
type Resources struct {
	Store store.Store
	// Hold may be nil. Run keeps it fresh, and releases it.
	Hold     *lockfile.Handle
	Open     func(...devices.Option) *devices.System
	Commands <-chan Command
	// Started is told the job's first process. It may block.
	Started func(tree.Process)
	// Exited, unless it is nil, is called when that has ended. The attempt lasts until it returns.
	Exited func()
	// Early brings the time limit forward.
	Early time.Duration
	// Notify returns the user's command for events.
	Notify func() string
}

// Run runs the attempt, and returns how and when it ended. It takes over the process: its
// directory, umask, PATH and orphans. An error means that the command was not tried.
func (a Attempt) Run(r Resources) (store.End, time.Time, error) {
	s := supervision{
		job: tree.Tree{Root: a.Start.Supervisor, Mark: a.Start.Mark()}, hold: r.Hold, commands: r.Commands,
		limit: Limit{Time: a.Submission.TimeLimit, Since: time.Now().Add(-r.Early), Grace: a.Submission.Grace},
	}
	s.reread = func() time.Duration { return a.rereadLimit(r.Store) }
	log, err := r.Store.CreateLog(a.ID, a.Number)
	if err != nil {
		return store.End{}, s.finish(), err
	}
	defer log.Close()
	s.say = func(message string) { fmt.Fprintln(log, "devtop:", message) }
	user := owner{job: fmt.Sprint("job ", a.ID), say: s.say, locks: lockfile.At(string(a.Submission.Want.Locks))}
	user.warnOfBookings(a.RunsInto)
	first, err := a.start(r, log, s.say)
	if err != nil {
		s.say(err.Error())
		return a.orRetry(notStarted(err)), s.finish(), nil
	}
	defer serveStacks(s.job)()
	defer runtime.KeepAlive(first) // and with it the port
	reported := inBackground(func() { r.Started(first.Process) })
	defer func() { <-reported }()
	var window usage.Window
	s.follower = Followed{r.Store.Results(a.ID, a.Number), a.Command.String(), s.limit.Since.Add(r.Early), a.Submission.Slurm != nil}.open().start()
	elsewhere := &strays{keys: a.Keys, owns: a.owns, owner: user}
	saver := a.startStackSaver(r, &s, log)
	s.readings = a.startReadings(r, &window, s.follower, elsewhere.observe, s.watchShare, saver.observe)
	s.upkeep = func() {
		first.collectOrphans()
		saver.watchLimit(s.limit)
		_ = usualLogCap.apply(log) // it is tried again in a second
	}

	why := s.until(first.exited)
	if why == exited && first.status == 0 && s.readings != nil && first.collectOrphans() {
		why = s.until(inBackground(func() { s.awaitLeftovers(a.Keys) }))
	}
	s.limit.Time, s.reread = 0, nil
	// A process that is stuck in the driver outlasts KILL, and still has its devices. A further cancel does not change that.
	for again := true; again; {
		again = s.until(first.exited) != exited
	}
	if r.Exited != nil {
		s.until(inBackground(r.Exited))
	}
	if why == exited && first.status != 0 && first.collectOrphans() {
		s.until(inBackground(func() { _ = s.job.Sweep() })) // or its workers would keep the devices from the next job
	}
	ended := s.finish()
	saver.stop(why)
	end := first.end(a.forcedEnd(why), a.Command.Script != "")
	if info, err := log.Stat(); err == nil {
		end.LogBytes = devices.Known(uint64(info.Size()))
	}
	end.OverShare = s.overShare
	if s.readings != nil && s.readings.count > 0 {
		end.Usage = new(window.Summary(a.Keys...))
		elsewhere.addTo(end.Usage)
	}
	var lastError joblog.Cause
	if end.Results, lastError = s.follower.finish(); end.State == job.Failed && end.Reason == "" {
		end.Reason = explain(end, lastError, r.Store.CheckRoom, func() string { return s.readings.fault(a.Start.Devices) })
	}
	end.Code = finishCode(first.code, s.say)
	return a.orRetry(end), ended, nil
}

// rereadLimit takes over the time limit that the journal has now.
func (a *Attempt) rereadLimit(jobs store.Store) time.Duration {
	_ = jobs.Visit(a.ID, func(e *store.Entry) { a.Submission.TimeLimit = cmp.Or(e.TimeLimit(), a.Submission.TimeLimit) })
	return a.Submission.TimeLimit
}

// forcedEnd returns the end that holds whatever the job's exit code, which may be 0 after TERM.
func (a Attempt) forcedEnd(why cause) store.End {
	switch why {
	case timedOut:
		return a.Submission.TimedOut()
	case cancelled:
		return store.End{State: job.Cancelled, Reason: "cancelled while running"}
	case terminated:
		return store.End{State: job.Failed, Reason: "its supervisor was told to end it"}
	}
	return store.End{}
}

func (a Attempt) orRetry(end store.End) store.End {
	if end.State.WentWrong() && a.Number <= a.Submission.Retries {
		end.State = job.Queued
	}
	return end
}

// startReadings returns nil for a job on the CPU.
func (a Attempt) startReadings(r Resources, window *usage.Window, f *follower, more ...func(*devices.Snapshot)) *readings {
	want := a.Submission.Want
	if want.CPU {
		return nil
	}
	if r.Hold != nil || want.Share > 0 { // on Slurm, all that runs on its devices is its own
		window.Owns = a.processesOf(time.Now())
	}
	readings := closeReadings(r.Open(want.Options()...)) // never closed: the process ends soon after the job
	return readings.start(lockfile.At(string(want.Locks)), r.Hold, append(more, func(s *devices.Snapshot) {
		window.Add(s)
		f.use.Store(new(window.Summary(a.Keys...)))
	})...)
}

// processesOf returns a test for the processes that count as the attempt's in its figures.
func (a Attempt) processesOf(started time.Time) func(devices.Process) bool {
	self, _ := procinfo.Find(os.Getpid())
	return func(p devices.Process) bool {
		// Docker's daemon starts a container's processes, so they have neither descent nor mark.
		inNewContainer := p.Container != "" && p.Container != self.Container && p.Hold == "" && p.Started.After(started.Add(-time.Second))
		return a.owns(p) || inNewContainer && a.Submission.Want.Share == 0
	}
}

// owns reports whether the process is surely the attempt's.
func (a Attempt) owns(p devices.Process) bool {
	if a.Start.Claim != "" && p.Hold != "" {
		return p.Hold == a.Start.Claim
	}
	return p.Birth != 0 && procinfo.StartedWith(p.PID, a.Start.Mark())
}

func (a Attempt) start(r Resources, log *os.File, say func(string)) (*child, error) {
	stored, err := r.Store.Env(a.Submission.Env)
	if err != nil {
		return nil, fmt.Errorf("cannot read its environment: %w", err)
	}
	directory := string(a.Submission.Directory)
	if err := os.Chdir(directory); err != nil {
		return nil, fmt.Errorf("cannot enter its directory: %w", err)
	}
	defer func() { _ = os.Chdir("/") }()
	env := mask.ParseEnv(stored)
	env["PWD"], env[store.KeyVariable] = directory, a.Start.Key
	env[store.IDVariable], env[store.AttemptVariable] = strconv.Itoa(a.ID), strconv.Itoa(a.Number)
	if err := os.Setenv("PATH", env["PATH"]); err != nil {
		return nil, err
	}
	process, err := sweep.ProcessOf(a.Submission.File, a.Command, env)
	if err != nil {
		return nil, err
	}
	run, err := a.prepareCode(r.Store, &process, env, say)
	if err != nil {
		return nil, err
	}
	command, err := launch.Find(process.Argv)
	if err != nil {
		return nil, err
	}
	launched := launch.Job{Command: command, Env: run.Env, Variables: a.Variables, Allowance: a.Submission.Allowance, Input: process.Input}
	if r.Hold != nil {
		launched.Record = r.Hold.File()
	}
	if wanted := a.Submission.Allowance; wanted != nil {
		if lacking := launch.OwnAllowance().Lacks(*wanted); lacking != nil {
			say("this job runs without the " + strings.Join(lacking, ", ") + " that it was submitted with, as the runner of your jobs lacks that")
		}
	}
	var port net.PacketConn
	if a.Submission.Slurm == nil {
		port = givePort(run.Env, a.Command.String()+"\n"+process.Input)
	}
	syscall.Umask(a.Submission.Umask)
	first, err := startChild(launched, log)
	if err == nil {
		first.port, first.code = port, run
	}
	return first, err
}
