package remote

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job/supervisor"
)

const (
	maxHosts     = 256
	maxNameBytes = 255
)

// Host is a machine that ssh can reach.
type Host struct {
	// Name is the destination as ssh takes it: an alias, user@host or an ssh:// address.
	Name string
	// Program is devtop's path there. Empty means "devtop" on its PATH.
	Program string
	// Demo asks for its simulated GPUs.
	Demo bool
	// Dir is where devtop starts there: absolute, or relative to the home. Empty means the home.
	Dir string
	// Step, if set, reaches it through Slurm. Program is then a whole path.
	Step *Step

	token string // marks a run, for ending it
}

// HostNames reads lists of hosts, parted by commas or spaces, and drops repeats.
// The word "all" stands for the configured hosts.
func HostNames(lists, configured []string) ([]string, error) {
	var names []string
	for _, word := range splitList(lists) {
		group := []string{word}
		if strings.EqualFold(word, "all") {
			if group = splitList(configured); len(group) == 0 {
				return nil, errors.New(`"all" means the hosts in the settings file, and it lists none`)
			}
		}
		for _, name := range group {
			if err := checkName(name); err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(names, func(seen string) bool { return strings.EqualFold(seen, name) }) {
				names = append(names, name)
			}
			if len(names) > maxHosts {
				return nil, fmt.Errorf("more than %d hosts: for a fleet, use devtop serve and Prometheus", maxHosts)
			}
		}
	}
	if len(names) == 0 {
		return nil, errors.New("no host is named: try node1,node2")
	}
	return names, nil
}

func splitList(lists []string) []string {
	return strings.FieldsFunc(strings.Join(lists, ","), func(r rune) bool {
		return r == ',' || r == '\ufeff' || unicode.IsSpace(r)
	})
}

// checkName admits no shell syntax, because ssh pastes the name into a ProxyCommand unquoted.
func checkName(name string) error {
	foreign := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-@:%+/[]", r)
	}
	likeOption := strings.HasPrefix(name, "-") || strings.Contains(name, "@-") || strings.Contains(name, "/-")
	if likeOption || len(name) > maxNameBytes || strings.ContainsFunc(name, foreign) {
		return fmt.Errorf("%q is not a host name: try node1, user@node1 or ssh://node1:2222", text.Clip(name, 80))
	}
	return nil
}

func (h Host) program() string {
	if h.Program == "" {
		return "devtop"
	}
	// A quoted tilde would not expand, but the remote shell starts in the home directory.
	if rest, ok := strings.CutPrefix(h.Program, "~/"); ok {
		return "./" + rest
	}
	return h.Program
}

// enterScript runs a program in the directory $1. It is for sh, so that any login shell and any
// version of devtop will do there.
const enterScript = `dir=$1 program=$2; shift 2; case $program in [!/]*/*) program=$PWD/$program;; esac; ` +
	`case $dir in /*) to=$dir;; *) to=$HOME/$dir;; esac; ` +
	`cd "$to" 2>/dev/null || { printf 'cannot enter %s there\n' "$dir" >&2; exit 1; }; exec "$program" "$@"`

// sshArgs returns ssh's arguments for running a devtop subcommand on h.
func (h Host) sshArgs(options []string, subcommand string, args ...string) []string {
	words := []string{h.program(), subcommand}
	if h.Demo {
		words = append(words, "--demo")
	}
	words = append(words, args...)
	if h.Dir != "" {
		words = append([]string{"sh", "-c", enterScript, "sh", h.Dir}, words...)
	}
	if h.token != "" {
		words = append([]string{"env", supervisor.TokenVariable + "=" + h.token}, words...)
	}
	for i, word := range words {
		words[i] = text.ShellQuote(word)
	}
	always := []string{"-o", "BatchMode=yes", "-o", "RemoteCommand=none", "-e", "none"}
	return slices.Concat(always, options, []string{"--", h.Name, strings.Join(words, " ")})
}
