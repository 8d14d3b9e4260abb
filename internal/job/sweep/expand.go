package sweep

import (
	"fmt"
	"math/big"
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

	bytes int
}

// Expand returns a job for each command and each combination of the keys' values. The last key changes fastest.
func Expand(r Request) (Plan, error) {
	keys, err := ParseKeys(r.Each)
	if err != nil {
		return Plan{}, err
	}
	var p Plan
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

func (p *Plan) addArgs(argv []string, keys []Key) (err error) {
	patterns, used := make([]pattern, len(argv)), make([]bool, len(keys))
	for i, arg := range argv {
		if patterns[i], err = parsePattern(arg, keys); err != nil {
			return err
		}
		for _, key := range patterns[i].keys {
			used[key] = true
		}
	}
	all, err := combine(keys, used, 1)
	if err != nil {
		return err
	}
	if len(keys) > 0 {
		p.Patterns = []store.Command{{Args: store.Raws(argv)}}
	}
	for _, combination := range all {
		c := store.Command{Params: combination.params}
		for _, arg := range patterns {
			c.Args = append(c.Args, store.Raw(arg.fill(combination.values, asIs)))
		}
		if err := p.add(c); err != nil {
			return err
		}
		if err := CheckDevices(c.Argv()); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) addFile(r Request, keys []Key) error {
	c, err := cut(r.Content, keys, r.Env)
	if err != nil {
		return err
	}
	if line := c.directive(); line > 0 && r.Slurm {
		return job.Invalidf("line %d is for sbatch, which never sees this file: move its flags to --sbatch", line)
	}
	all, err := combine(keys, c.used, len(c.commands))
	if err != nil {
		return err
	}
	if c.once != nil && (len(c.commands)-c.onceFrom)*len(all) > 1 {
		return c.once
	}
	for _, command := range c.commands {
		script, _ := parsePattern(command.Script, keys) // only a comment can still have a near miss
		if len(keys) > 0 {
			command.Pattern, p.Patterns = len(p.Patterns), append(p.Patterns, store.Command{Script: command.Script})
		}
		for _, combination := range all {
			command.Script, command.Params = script.fill(combination.values, text.ShellQuote), combination.params
			if err := p.add(command); err != nil {
				return err
			}
		}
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

func (p *Plan) add(c store.Command) error {
	for _, word := range append([]store.Raw{store.Raw(c.Script)}, c.Args...) {
		if len(word) > maxCommandBytes {
			return job.Invalidf("a command or an argument is %d bytes long, and the limit is %d", len(word), maxCommandBytes)
		}
		p.bytes += len(word)
	}
	for name, value := range c.Params {
		p.bytes += len(name) + len(value)
	}
	if p.bytes > maxTotalBytes {
		return job.Invalidf("the commands are longer than %s together, which is the limit for one submission", units.Size(maxTotalBytes))
	}
	p.Commands = append(p.Commands, c)
	return nil
}

// name gives each job its own name, if the name has keys.
func (p *Plan) name(name string, keys []Key) error {
	named, err := parsePattern(name, keys)
	if err != nil {
		return err
	}
	if rest := strings.Join(named.texts, ""); strings.Contains(rest, "{") && strings.Contains(rest, "}") {
		return job.Invalidf("the name %q has braces that hold no key of --each", text.Clip(name, 80))
	}
	for i := 0; i < len(p.Commands) && len(named.keys) > 0; i++ {
		c := &p.Commands[i]
		c.Name = fill(name, c.Params, asIs)
		if err := job.CheckName(c.Name); err != nil {
			return err
		}
	}
	return nil
}

// combination is a value for each key, in the keys' order and by their names.
type combination struct {
	values []string
	params map[string]string
}

// combine refuses a key that is not used, and too many jobs.
func combine(keys []Key, used []bool, commands int) ([]combination, error) {
	count := big.NewInt(int64(commands))
	for i, key := range keys {
		if !used[i] {
			return nil, job.Invalidf("--each %s is not used: put {%[1]s} in the command", key.name)
		}
		count.Mul(count, big.NewInt(int64(len(key.values))))
	}
	if count.Cmp(big.NewInt(MaxJobs)) > 0 {
		return nil, tooMany(count)
	}
	all := make([]combination, int(count.Int64())/commands)
	for n := 0; n < len(all) && len(keys) > 0; n++ {
		all[n] = combination{make([]string, len(keys)), map[string]string{}}
		for i, rest := len(keys)-1, n; i >= 0; i-- {
			value := keys[i].values[rest%len(keys[i].values)]
			all[n].values[i], all[n].params[keys[i].name] = value, value
			rest /= len(keys[i].values)
		}
	}
	return all, nil
}
