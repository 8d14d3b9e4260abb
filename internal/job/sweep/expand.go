package sweep

import (
	"fmt"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/naming/mask"
)

// Request is what a user submits: a program with its arguments, or else a file of commands.
type Request struct {
	Argv []string
	// Path is the file's name as it was typed, which is its $0.
	Path    string
	Content []byte
	// Each holds the values of --each, and Name that of --name.
	Each []string
	Name string
	// Env is the environment that the jobs will get.
	Env   mask.Env
	Slurm bool
}

// Plan is the jobs of a request, in their order.
type Plan struct {
	Commands []store.Command
	// File is what the jobs of a file share, or nil.
	File *store.File
	// Patterns holds the commands with their keys, if they have any.
	Patterns []store.Command
	// Notes tell the user how the file was understood.
	Notes []string
}

// Expand returns a job for each command and each combination of the keys' values. The last key changes fastest.
func Expand(r Request) (p Plan, err error) {
	keys, err := parseKeys(r.Each)
	if err != nil {
		return p, err
	}
	if len(r.Argv) > 0 {
		err = p.addArgs(r.Argv, keys)
	} else if err = p.addFile(r, keys); err != nil {
		err = fmt.Errorf("%s: %w", text.Clean(r.Path), err)
	}
	if err == nil {
		err = p.name(r.Name, keys)
	}
	return p, err
}

func (p *Plan) addArgs(argv []string, keys []key) error {
	used, err := keysIn(keys, argv...)
	if err != nil {
		return err
	}
	return p.add([]store.Command{{Args: store.Raws(argv)}}, keys, used)
}

func (p *Plan) addFile(r Request, keys []key) error {
	c, err := cut(r.Content, keys, r.Env)
	if err != nil {
		return err
	}
	if at := strings.Index("\n"+c.text, "\n#SBATCH "); at >= 0 && r.Slurm {
		return c.refuse(at, "is for sbatch, which never sees this file: move its flags to --sbatch")
	}
	if err := p.add(c.commands, keys, c.seen[:c.used]); err != nil {
		return err
	}
	if each := len(p.Commands) / len(c.commands); c.once != nil && (len(c.commands)-c.onceFrom)*each > 1 {
		return c.once
	}
	p.File = &store.File{Path: store.Raw(r.Path), Setup: c.setup[:c.commands[len(c.commands)-1].Setup]}
	if len(c.commands) > 1 {
		p.Notes = append(p.Notes, c.note(len(p.File.Setup)))
	}
	return nil
}

func (c *cutter) note(steps int) string {
	note := fmt.Sprintf("the file's %d commands are independent jobs: they may run at once, and one that fails stops no other. ", len(c.commands))
	if steps > 0 {
		note += fmt.Sprintf("Each starts with the set-up above it (%s). ", text.Count(steps, "line"))
	}
	if c.stage > 0 {
		return note + "Those below a wait start when all above it have ended"
	}
	return note + "To keep an order, use && or a line with wait"
}

// add makes the jobs of the commands as they were typed. It refuses a key that is not used, and too many jobs.
func (p *Plan) add(typed []store.Command, keys []key, used []string) error {
	count := float64(len(typed)) // which cannot overflow
	for _, k := range keys {
		if !slices.Contains(used, k.name) {
			return job.Invalidf("--each %s is not used: put {%[1]s} in the command", k.name)
		}
		count *= float64(len(k.values))
	}
	if count > maxJobs {
		return tooMany(count)
	}
	all, total := combinations(keys, int(count)/len(typed)), 0
	for i, pattern := range typed {
		if len(keys) > 0 {
			pattern.Pattern, p.Patterns = i, append(p.Patterns, store.Command{Args: pattern.Args, Script: pattern.Script})
		}
		for _, params := range all {
			c, err := withValues(pattern, params)
			if err != nil {
				return err
			}
			for _, word := range append([]store.Raw{store.Raw(c.Script)}, c.Args...) {
				if total += len(word); len(word) > maxCommandBytes {
					return job.Invalidf("a command or an argument is %d bytes long, and the limit is %d", len(word), maxCommandBytes)
				}
			}
			for name, value := range params {
				total += len(name) + len(value)
			}
			if total > maxTotalBytes {
				return job.Invalidf("the commands are longer than %s together, which is the limit for one submission", units.Size(maxTotalBytes))
			}
			p.Commands = append(p.Commands, c)
		}
	}
	return nil
}

func combinations(keys []key, count int) []map[string]string {
	all := make([]map[string]string, count)
	for n := 0; n < count && len(keys) > 0; n++ {
		all[n] = map[string]string{}
		rest := n
		for _, k := range slices.Backward(keys) {
			all[n][k.name] = k.values[rest%len(k.values)]
			rest /= len(k.values)
		}
	}
	return all
}

// withValues returns a command with values in place of its keys.
func withValues(c store.Command, params map[string]string) (store.Command, error) {
	c.Script, c.Params = fill(c.Script, params, true), params
	c.Args = slices.Clone(c.Args)
	for i, arg := range c.Args {
		c.Args[i] = store.Raw(fill(string(arg), params, false))
	}
	return c, CheckDevices(store.Strings(c.Args))
}

// name gives each job its own name, if the name has keys.
func (p *Plan) name(name string, keys []key) error {
	used, err := keysIn(keys, name)
	if err != nil {
		return err
	}
	if strings.Count(name, "{") > len(used) && strings.Count(name, "}") > len(used) {
		return job.Invalidf("the name %q has braces that hold no key of --each", text.Clip(name, 80))
	}
	for i := 0; i < len(p.Commands) && len(used) > 0; i++ {
		c := &p.Commands[i]
		c.Name = fill(name, c.Params, false)
		if err := job.CheckName(c.Name); err != nil {
			return err
		}
	}
	return nil
}
