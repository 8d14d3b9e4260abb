package supervisor

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/tree"
	"github.com/devtop/devtop/internal/usage/stacks"
)

const (
	pollInterval = 100 * time.Millisecond
	// A job that has waited for its turn should not be lost to a brief shortage of processes or memory.
	startAttempts = 10
	startPause    = 500 * time.Millisecond
)

// Beside is a process that is not its supervisor's child. Its hold ends with it, whatever it does
// with its own descriptors and children.
type Beside struct {
	// Job needs no mark if it has a hold.
	Job   tree.Tree
	Limit Limit
	// EndsWorkers ends what the process leaves on its devices if it fails.
	EndsWorkers bool
	// A submitted job has the attempt that its first supervisor ran, and the Args of its [Setting].
	Attempt *Attempt
	Args    []string
	// Followed is set for a submitted job whose own supervisor has gone.
	Followed *Followed
	// These say which files the supervisor was given. Start sets them.
	Locks           string
	Listens, Marked bool
}

// Start starts the supervisor. It gets the hold's open record and a pipe for commands, and either may be nil.
func (b Beside) Start(record, commands *os.File) (err error) {
	var markers *os.File
	if b.Listens = commands != nil; record != nil {
		b.Locks = filepath.Dir(record.Name())
		hold, err := lockfile.At(b.Locks).Inherit(record)
		if err != nil {
			return err
		}
		defer hold.Detach()
		markers = hold.Markers()
		b.Marked = markers != nil
	}
	order, err := json.Marshal(Order{Beside: &b})
	if err != nil {
		return err
	}
	for attempt := range startAttempts {
		if attempt > 0 {
			time.Sleep(startPause)
		}
		cmd := self.Supervisor.Command(strconv.Itoa(b.Job.Root.PID))
		if b.Attempt != nil {
			cmd = self.Supervisor.Command(b.Args...)
		}
		cmd.Stdin, cmd.ExtraFiles = bytes.NewReader(order), []*os.File{commands, record, markers}
		var printed bytes.Buffer
		cmd.Stdout = &printed
		if err = self.Detach(cmd); err == nil {
			if pid, _ := strconv.Atoi(printed.String()); b.Job.Root.PID == os.Getpid() {
				stacks.Permit(pid)
			}
			return nil
		}
	}
	return fmt.Errorf("cannot start the job's supervisor: %w", err)
}

func (b Beside) supervise(commands chan Command) (why cause, err error) {
	signal.Reset() // a signal to the supervisor is not meant for a process that it only watches
	s := supervision{job: b.Job, limit: b.Limit, commands: commands, upkeep: func() {}, say: b.say}
	if b.Attempt != nil {
		s.reread = func() time.Duration { return b.Attempt.rereadLimit(store.Channel(b.Args[0]).Store()) }
	}
	if b.Listens {
		go readCommands(self.File(commandsFile), commands)
	}
	if b.Locks != "" {
		if s.hold, err = inheritHold(b.Locks); err != nil {
			return why, err
		}
		if b.Marked {
			_ = self.File(markersFile).Close()
		}
		s.limit.Time = cmp.Or(s.limit.Time, s.hold.TimeLimit) // the machine's max_time
		s.job.Mark = cmp.Or(s.job.Mark, mark(s.hold.ID))
		locks := lockfile.At(b.Locks)
		s.readings = rareReadings(locks).start(locks, s.hold, b.strays(s.hold.Record).observe, s.watchShare)
	}
	if b.Followed != nil {
		s.follower = b.Followed.resume().start()
		defer s.follower.finishUnseen()
	}
	defer serveStacks(s.job)()
	from, failed := originOf(b.Job.Root.PID), watchFailure(b.Job.Root.PID)
	why = s.until(inBackground(func() {
		if awaitExit(b.Job.Root); b.EndsWorkers && s.hold != nil && failed() {
			s.endWorkers(from)
		}
	}))
	s.finish()
	return why, nil
}

func (b Beside) strays(hold lockfile.Record) *strays {
	title := fmt.Sprintf("your %s (pid %d)", hold.Command, b.Job.Root.PID)
	// An adopted process had no mask to keep to, and may go on to hold more.
	owns := func(p devices.Process) bool { return p.Hold == hold.ID && !hold.Adopted }
	return &strays{keys: hold.Devices, owns: owns, owner: owner{job: title, say: b.say, locks: lockfile.At(b.Locks)}}
}

func awaitExit(p tree.Process) {
	exited, err := watchExit(p.PID)
	if err != nil { // an old kernel, or a process that has already gone
		exited = func(time.Duration) bool {
			time.Sleep(pollInterval)
			return false
		}
	}
	// Checked once the watch is set, since the PID could have passed on before.
	for alive := p.Running(); alive; {
		alive = !exited(time.Hour) && p.Running()
	}
}

// say writes to the job's standard error if that is a terminal or a pipe. In a file, the job
// would write over it.
func (b Beside) say(message string) {
	stderr, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/2", b.Job.Root.PID), os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return
	}
	defer stderr.Close()
	if info, err := stderr.Stat(); err == nil && info.Mode()&(fs.ModeCharDevice|fs.ModeNamedPipe) != 0 {
		_ = stderr.SetWriteDeadline(time.Now().Add(pollInterval))
		_, _ = stderr.WriteString("devtop: " + message + "\n")
	}
}
