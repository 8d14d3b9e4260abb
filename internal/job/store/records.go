package store

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/code"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/job/launch"
	"github.com/devtop/devtop/internal/job/tree"
	"github.com/devtop/devtop/internal/usage"
)

// Raw is a path or an argument, which need not be UTF-8. One that is not is stored in base 64.
type Raw string

type encodedRaw struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON implements json.Marshaler.
func (r Raw) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(r)) {
		return json.Marshal(string(r))
	}
	return json.Marshal(encodedRaw{[]byte(r)})
}

// UnmarshalJSON implements json.Unmarshaler.
func (r *Raw) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(r))
	}
	var encoded encodedRaw
	err := json.Unmarshal(data, &encoded)
	*r = Raw(encoded.Base64)
	return err
}

// Strings returns raw arguments as a program takes them.
func Strings(args []Raw) []string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = string(arg)
	}
	return words
}

// Raws is the reverse of [Strings].
func Raws(words []string) []Raw {
	args := make([]Raw, len(words))
	for i, word := range words {
		args[i] = Raw(word)
	}
	return args
}

// Command is what one job runs: a program with its arguments, a command of a file, or a line for sh.
type Command struct {
	Line Raw   `json:"line,omitempty"`
	Args []Raw `json:"args,omitempty"`
	// Script starts in FileLine of its submission's file, and runs after the first Setup steps of that.
	Script   string `json:"script,omitempty"`
	FileLine int    `json:"file_line,omitempty"`
	Setup    int    `json:"setup,omitempty"`
	// Stage counts the wait lines above it.
	Stage int `json:"stage,omitempty"`
	// Params holds its values of --each.
	Params map[string]string `json:"params,omitempty"`
	// Pattern is the position, in its submission's Patterns, of what it was made from.
	Pattern int `json:"pattern,omitempty"`
	// Name is set if its submission's has keys.
	Name string `json:"name,omitempty"`
}

// Argv returns the program and its arguments.
func (c Command) Argv() []string {
	if len(c.Args) == 0 {
		return []string{"/bin/sh", "-c", string(c.Line)}
	}
	return Strings(c.Args)
}

// String returns the command as one would type it.
func (c Command) String() string {
	if len(c.Args) == 0 {
		return cmp.Or(c.Script, string(c.Line))
	}
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./=:,+@%"
	words := c.Argv()
	for i, word := range words {
		if word == "" || strings.Trim(word, plain) != "" {
			words[i] = text.ShellQuote(word)
		}
	}
	return strings.Join(words, " ")
}

// Barriers returns the positions of the commands that are the first below a wait.
func Barriers(commands []Command) (barriers []int) {
	for i := 1; i < len(commands); i++ {
		if commands[i].Stage != commands[i-1].Stage {
			barriers = append(barriers, i)
		}
	}
	return barriers
}

// File is what the jobs of a file of commands share.
type File struct {
	Path  Raw    `json:"path"`
	Setup []Step `json:"setup,omitempty"`
}

// Step is shell code that starts in a line of a file.
type Step struct {
	Line   int    `json:"line"`
	Script string `json:"script"`
}

// Want is the devices that a job asks for.
type Want struct {
	Devices []string `json:"devices,omitempty"`
	Count   int      `json:"count,omitempty"`
	Share   uint64   `json:"share,omitempty"`
	MinFree uint64   `json:"min_free,omitempty"`
	Model   string   `json:"model,omitempty"`
	// CPU says that the job takes no device.
	CPU bool `json:"cpu,omitempty"`
	// Masks holds, as NAME=value, the submission's variables that bound or number its devices.
	Masks []string `json:"masks,omitempty"`
	// Locks is the lock directory.
	Locks Raw `json:"locks"`
}

// WantOf returns what the store keeps of a request.
func WantOf(r devices.Request, locks string) Want {
	return Want{Devices: r.Devices, Count: r.Count, Share: r.Share, MinFree: r.MinFree, Model: r.Model, Locks: Raw(locks)}
}

// Equal reports whether two wants are for the same devices.
func (w Want) Equal(other Want) bool {
	return w.CPU == other.CPU && w.Count == other.Count && w.Share == other.Share && w.MinFree == other.MinFree &&
		w.Model == other.Model && w.Locks == other.Locks && slices.Equal(w.Devices, other.Devices) && slices.Equal(w.Masks, other.Masks)
}

// Options returns what makes a [devices.System] see the machine as the submission did.
func (w Want) Options() []devices.Option {
	return []devices.Option{devices.WithEnviron(w.Masks), devices.WithLockDir(string(w.Locks))}
}

// Request returns the want as the library takes it.
func (w Want) Request() devices.Request {
	if w.CPU {
		return devices.Request{Devices: []string{"cpu"}, AllowCPU: true}
	}
	return devices.Request{Devices: w.Devices, Count: w.Count, Share: w.Share, MinFree: w.MinFree, Model: w.Model}
}

// Submission is what the jobs of one submit share.
type Submission struct {
	Name      string `json:"name,omitempty"`
	Note      string `json:"note,omitempty"`
	Directory Raw    `json:"directory"`
	Umask     int    `json:"umask"`
	// Allowance is the submitter's. It is nil where Slurm passes that on.
	Allowance *launch.Allowance `json:"allowance,omitempty"`
	// Env names the file that holds the environment.
	Env     string `json:"env"`
	Want    Want   `json:"want"`
	Threads int    `json:"threads,omitempty"`
	// Code is nil if none was saved.
	Code *code.Saved `json:"code,omitempty"`
	// After holds the jobs that must be done first, as ranges of ids with both ends included.
	After       [][2]int `json:"after,omitempty"`
	MaxParallel int      `json:"max_parallel,omitempty"`
	// Group, if set, replaces the submission as what MaxParallel counts the jobs of.
	Group       int           `json:"group,omitempty"`
	MaxFailures int           `json:"max_failures,omitempty"`
	Retries     int           `json:"retries,omitempty"`
	TimeLimit   time.Duration `json:"time_limit,omitempty"`
	// Grace is its time to save its work when it is ended. Zero means the usual.
	Grace time.Duration `json:"grace,omitempty"`
	// Timeout is how long a job may wait to start.
	Timeout time.Duration `json:"timeout,omitempty"`
	// File is nil unless the commands are from one. Barriers is what [Barriers] gives for them.
	File     *File `json:"file,omitempty"`
	Barriers []int `json:"barriers,omitempty"`
	// Patterns holds the commands as they were typed, if they have keys of --each.
	Patterns []Command `json:"patterns,omitempty"`
	// Sweep is, for a retry of jobs of a sweep, the first id of that sweep.
	Sweep int `json:"sweep,omitempty"`
	// Slurm is nil unless Slurm runs the jobs.
	Slurm *Slurm `json:"slurm,omitempty"`
}

// With returns the submission with the changes.
func (s Submission) With(c job.Changes) Submission {
	if c.MaxParallel > 0 {
		s.MaxParallel, s.Group = c.MaxParallel, c.Group
	}
	if c.Share > 0 || c.Whole {
		s.Want.Share = c.Share
	}
	s.TimeLimit, s.Want.Count = cmp.Or(c.TimeLimit, s.TimeLimit), cmp.Or(c.Count, s.Want.Count)
	return s
}

// TimedOut returns the end of a job that has reached the time limit.
func (s *Submission) TimedOut() End {
	return End{State: job.TimedOut, Reason: "it reached its time limit of " + units.Typed(s.TimeLimit)}
}

// Start is the start of an attempt.
type Start struct {
	// Key is random. It names the attempt's pipe, and marks its processes.
	Key        string       `json:"key"`
	Supervisor tree.Process `json:"parent"`
	Devices    []string     `json:"devices"`
	// Claim is the id of its hold, which the CPU does not have.
	Claim string `json:"claim,omitempty"`
	// TimeLimit is the one that it started with, which may be the site's max_time.
	TimeLimit time.Duration `json:"time_limit,omitempty"`
	// Rereads says that its supervisor takes the command to read its time limit again.
	Rereads bool `json:"rereads,omitempty"`
	// Code is set if the job was given other code than its submission's.
	Code *code.Saved `json:"code,omitempty"`
	// Node is set for a job on Slurm.
	Node string `json:"node,omitempty"`
}

// Mark returns the variable that the attempt's processes start with.
func (s Start) Mark() string { return KeyVariable + "=" + s.Key }

// The variables that a job gets, besides those of its devices.
const (
	IDVariable      = "DEVTOP_JOB_ID"
	AttemptVariable = "DEVTOP_JOB_ATTEMPT"
	KeyVariable     = "DEVTOP_JOB_KEY"
)

// End is the end of an attempt, or of a job that never started.
type End struct {
	// State is [job.Queued] if another attempt follows.
	State    job.State               `json:"-"`
	ExitCode devices.Reading[int]    `json:"exit_code,omitzero"`
	Signal   string                  `json:"signal,omitempty"`
	Reason   string                  `json:"reason,omitempty"`
	LogBytes devices.Reading[uint64] `json:"log_bytes,omitzero"`
	Usage    *usage.Summary          `json:"usage,omitempty"`
	Results  joblog.Results          `json:"results,omitzero"`
	Code     code.Outcome            `json:"code,omitzero"`
	// OverShare says that it was seen to use more memory than its share.
	OverShare bool `json:"over_share,omitempty"`
}

// Seen reports whether the end is from the job's supervisor, and so has its results.
func (e End) Seen() bool {
	_, exited := e.ExitCode.Get()
	return exited || e.Signal != ""
}
