package manage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/job/runner"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/sweep"
	"github.com/devtop/devtop/internal/naming/mask"
)

// ofTheTerminal matches the variables that differ between any two logins, and mean nothing to a job.
const ofTheTerminal = `^(_.*|(OLD)?PWD|SHLVL|LINES|COLUMNS|STY|DISPLAY|XAUTHORITY|GPG_TTY|KRB5CCNAME|PS[0-4]|PROMPT_COMMAND|` +
	`INVOCATION_ID|JOURNAL_STREAM|MOTD_SHOWN|LS_?COLORS|COLOR.*|TERM.*|HIST.*|WINDOW.*|TMUX.*|ZELLIJ.*|BASH_FUNC_.*|` +
	`(SSH|XDG|DBUS|VSCODE|ITERM|KITTY|WEZTERM|ALACRITTY|KONSOLE|GNOME|VTE|WT|WAYLAND|SYSTEMD|STARSHIP|DIRENV|DEVTOP|SLURM)_.*)$`

// Retry says which of the named jobs to queue again, and what to change in them.
type Retry struct {
	OnlyFailed, SameCode bool
	// Values replace those of --each, Env is added to the jobs' environment, and After to what they wait for.
	Values map[string]string
	Env    mask.Env
	After  []string
	// Edit changes the rest.
	Edit func(*store.Submission) error
	// Now is the environment of whoever asks. The jobs do not get it.
	Now mask.Env
}

// Retry queues ended jobs again, and returns the new ids. One that was retried before stands for its replacement.
func (j *Jobs) Retry(ctx context.Context, named []string, r Retry) (ids []int, err error) {
	var orders []*Order
	err = j.read(named, func(picked []*store.Entry) (err error) {
		if picked, err = retriable(picked, r.OnlyFailed); err == nil {
			orders, err = j.ordersOf(picked, r.SameCode)
		}
		return err
	})
	if len(orders) == 0 {
		return nil, err
	}
	systems := runner.Systems{Open: j.host.Open}
	defer systems.Close()
	for _, o := range orders {
		if err := j.amend(ctx, &systems, o, r); err != nil {
			return nil, fmt.Errorf("nothing was queued: job %d: %w", o.from[0], err)
		}
	}
	if err := j.findCode(ctx, orders...); err != nil {
		return nil, fmt.Errorf("nothing was queued: %w", err)
	}
	err = j.change(nil, func(w *store.Writer, _ []*store.Entry) (err error) {
		ids, err = j.queue(ctx, w, orders...)
		return err
	})
	if err == nil {
		j.warnOfIgnored(orders, r)
	}
	return ids, err
}

func retriable(all []*store.Entry, onlyFailed bool) ([]*store.Entry, error) {
	picked := store.Where(all, func(e *store.Entry) bool {
		return e.RetriedAs == 0 && e.State.Ended() && (e.State.WentWrong() || !onlyFailed)
	})
	if len(picked) > 0 || onlyFailed {
		return picked, nil
	}
	for _, e := range all { // they stand for their replacements, or the error says why not
		switch latest := e.Latest(); {
		case latest.State.Ended():
			picked = append(picked, latest)
		case latest != e:
			return nil, fmt.Errorf("job %d was retried as job %d, which %s; see devtop jobs %[2]d", e.ID, latest.ID, latest.State.Past())
		default:
			return nil, notNow(e, "retry")
		}
	}
	return store.Ordered(picked), nil
}

// ordersOf returns orders that would submit the jobs again, with their own code or else with today's.
// Neighbours stay together if they have one batch, and are to have the same code.
func (j *Jobs) ordersOf(entries []*store.Entry, sameCode bool) (orders []*Order, err error) {
	envs := map[string]mask.Env{}
	var o *Order
	var start, stageStart int // where in entries the present submission and its present stage begin
	for i, e := range entries {
		s, submissionErr := e.Batch.Submission()
		command, commandErr := e.Command()
		own, codeErr := s.Code, error(nil)
		if sameCode {
			own, codeErr = e.Code()
		}
		if err := cmp.Or(submissionErr, commandErr, codeErr); err != nil {
			return nil, fmt.Errorf("job %d: %w", e.ID, err)
		} else if own == nil && sameCode {
			return nil, noCode(e.ID)
		}
		if envs[s.Env] == nil {
			stored, err := j.store.Env(s.Env)
			if envs[s.Env] = mask.ParseEnv(stored); err != nil {
				return nil, fmt.Errorf("job %d: %w", e.ID, err)
			}
		}
		if i > 0 && e.Batch.First != entries[i-1].Batch.First {
			start, stageStart = i, i
		} else if i > 0 && command.Stage != o.Commands[len(o.Commands)-1].Stage {
			stageStart = i
		}
		if i == 0 || e.Batch != entries[i-1].Batch || sameCode && !reflect.DeepEqual(own, o.Code) || i == stageStart && o.follows > 0 {
			o = &Order{Submission: *s, Env: envs[s.Env], Live: own == nil, follows: i - start, aboveWait: stageStart - start}
			if o.Code = own; e.Batch.Size > 1 {
				o.Sweep = cmp.Or(s.Sweep, e.Batch.First)
			}
			orders = append(orders, o)
		}
		o.Commands, o.from = append(o.Commands, command), append(o.from, e.ID)
	}
	return orders, nil
}

// amend makes a retry's changes in an order, and checks them.
func (j *Jobs) amend(ctx context.Context, systems *runner.Systems, o *Order, r Retry) (err error) {
	old := o.Submission
	if err := r.Edit(&o.Submission); err != nil {
		return err
	}
	o.After, o.Live = r.After, o.Code == nil || r.SameCode
	maps.Copy(o.Env, r.Env)
	if j.slurm == nil {
		if o.Want.Masks = masksIn(o.Env); !o.Want.Equal(old.Want) || o.TimeLimit != old.TimeLimit || o.Note != old.Note {
			o.Want.CPU = false
			checked, err := j.check(ctx, systems, o)
			if o.Want = checked.Want; err != nil {
				return err
			}
		}
	}
	for i := 0; i < len(o.Commands) && err == nil; i++ {
		o.Commands[i], err = sweep.Again(&o.Submission, o.Commands[i], r.Values)
	}
	return err
}

// warnOfIgnored names the variables that are set now, and that a job has otherwise although nobody asked for that.
// It gives no value, as one may be a token.
func (j *Jobs) warnOfIgnored(orders []*Order, r Retry) {
	var names []string
	harmless := regexp.MustCompile(ofTheTerminal)
	for name, value := range jobEnv(r.Now) {
		differs := func(o *Order) bool { had, has := o.Env[name]; return !has || had != value }
		if _, asked := r.Env[name]; !asked && !harmless.MatchString(name) && slices.ContainsFunc(orders, differs) {
			names = append(names, name)
		}
	}
	if slices.Sort(names); len(names) > 8 {
		names = append(names[:7], names[7]+" and more")
	}
	if names != nil {
		j.warn("a retry keeps its job's environment, so it does not get your present " + strings.Join(names, ", ") + "; to pass one on, retry with --env " + names[0])
	}
}
