package launch

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/host/self"
)

// Allowance is what a process passes on to its children, besides its environment and its umask.
type Allowance struct {
	Nice int `json:"nice"`
	// Cores is a list such as 0-3,8, or "" where that is not known.
	Cores string `json:"cores,omitempty"`
	// Groups has the primary group first.
	Groups []int `json:"groups"`
	// Limits has the soft and the hard value of each ulimit that is not unlimited.
	Limits map[string][2]uint64 `json:"limits,omitempty"`
}

func resources() map[string]int {
	return map[string]int{
		"address space": unix.RLIMIT_AS, "core size": unix.RLIMIT_CORE, "CPU time": unix.RLIMIT_CPU, "data": unix.RLIMIT_DATA,
		"file size": unix.RLIMIT_FSIZE, "locked memory": unix.RLIMIT_MEMLOCK, "open files": unix.RLIMIT_NOFILE,
		"processes": unix.RLIMIT_NPROC, "stack": unix.RLIMIT_STACK,
	}
}

// OwnAllowance returns what a child of this process would get.
var OwnAllowance = sync.OnceValue(func() Allowance {
	a := Allowance{Nice: niceness(), Cores: cores(), Limits: map[string][2]uint64{}}
	others, _ := os.Getgroups()
	a.Groups = append([]int{os.Getegid()}, slices.Sorted(slices.Values(others))...)
	for name, resource := range resources() {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) != nil {
			continue
		}
		if resource == unix.RLIMIT_NOFILE { // Go raises this for itself, and gives the old value only to children
			out, _ := exec.Command("/bin/sh", "-c", "ulimit -Sn").Output()
			_, _ = fmt.Sscan(string(out), &limit.Cur)
		}
		if limit.Cur != unix.RLIM_INFINITY {
			a.Limits[name] = [2]uint64{limit.Cur, limit.Max}
		}
	}
	return a
})

func (a Allowance) limit(name string) (soft, hard uint64) {
	if limit, set := a.Limits[name]; set {
		return limit[0], limit[1]
	}
	return unix.RLIM_INFINITY, unix.RLIM_INFINITY
}

// Lacks names what a process with this allowance cannot give to a child that wants the other.
func (a Allowance) Lacks(wanted Allowance) (lacking []string) {
	if a.Nice > wanted.Nice {
		lacking = append(lacking, "nice "+strconv.Itoa(wanted.Nice))
	}
	for i, group := range wanted.Groups {
		if !slices.Contains(a.Groups, group) || i == 0 && a.Groups[0] != group {
			lacking = append(lacking, "group "+strconv.Itoa(group))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(resources())) {
		_, most := a.limit(name)
		if _, hard := wanted.limit(name); hard > most {
			lacking = append(lacking, "ulimit of "+name)
		}
	}
	return slices.Compact(lacking)
}

// under returns a command that runs c with the allowance, as far as this process can give it.
// A helper does that between fork and exec, since the limits would otherwise bind this process too.
func (c Command) under(a *Allowance) Command {
	if a == nil || reflect.DeepEqual(*a, OwnAllowance()) {
		return c
	}
	encoded, _ := json.Marshal(a) // it has only plain values
	cmd := self.Limiter.Command(append([]string{string(encoded), c.Path}, c.Args...)...)
	return Command{cmd.Path, cmd.Args}
}

// Limit is the [self.Limiter]'s work. It returns only an error.
func Limit(args []string) error {
	var a Allowance
	if err := json.Unmarshal([]byte(args[0]), &a); err != nil {
		return err
	}
	runtime.LockOSThread() // on Linux, niceness and cores are the thread's
	setCores(a.Cores)
	_ = unix.Setpriority(unix.PRIO_PROCESS, 0, a.Nice) // the supervisor has said what cannot be given
	env := os.Environ()
	debug.SetGCPercent(-1) // a limit on memory may leave this program none to grow in
	for name, resource := range resources() {
		var now unix.Rlimit
		if soft, hard := a.limit(name); unix.Getrlimit(resource, &now) == nil && unix.Setrlimit(resource, &unix.Rlimit{Cur: soft, Max: hard}) != nil {
			_ = unix.Setrlimit(resource, &unix.Rlimit{Cur: min(soft, now.Max), Max: now.Max})
		}
	}
	return Command{args[1], args[2:]}.try(func(c Command) error { return syscall.Exec(c.Path, c.Args, env) })
}
