package cli

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/machine/local"
	"github.com/devtop/devtop/internal/naming/mask"
)

// claimAnswer is what the Python package is told. docs/dev/python.md describes the exchange.
type claimAnswer struct {
	Version int      `json:"version"`
	Devices []string `json:"devices,omitempty"`
	// Environment is what the asking process must change in its own. Null unsets a variable.
	Environment map[string]*string `json:"environment,omitempty"`
	Error       string             `json:"error,omitempty"`
	ExitCode    int                `json:"exit_code,omitempty"`
	// Notebook is Python that makes IPython's cells show nudges.
	Notebook string `json:"notebook,omitempty"`
	// Reasons says, by device, what was in the way of a refused request.
	Reasons map[string]string `json:"reasons,omitempty"`
}

func claimCommand(p *program) *cobra.Command {
	var r machine.LockRequest
	var onlyNames bool
	cmd := &cobra.Command{
		Use:         "python-claim [DEVICE...]",
		Short:       "Hold devices for the parent process, and answer on the socket that is standard input",
		Hidden:      true,
		Annotations: startsQuietly,
		RunE: handler(func(ctx context.Context, names []string) error {
			if err := p.checkStart(); err != nil {
				return refuseClaim(err)
			} else if r.Devices = names; onlyNames {
				return printIDs(ctx, p, names)
			}
			return refuseClaim(claim(ctx, p, r))
		}).runE,
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return refuseClaim(flagError(cmd, err)) })
	addLockFlags(cmd.Flags(), &r)
	cmd.Flags().IntVar(&r.PID, "pid", 0, "the parent's process number")
	cmd.Flags().BoolVar(&onlyNames, "names", false, "only print the machine's names for the devices")
	return cmd
}

func printIDs(ctx context.Context, p *program, names []string) error {
	system := p.here.System()
	found, err := system.Find(ctx, names...)
	if err != nil {
		return err
	}
	answer := claimAnswer{Version: 1}
	for _, d := range found {
		answer.Devices = append(answer.Devices, d.ID)
	}
	return printJSON(p.stdout, answer)
}

func claim(ctx context.Context, p *program, r machine.LockRequest) error {
	if _, err := unix.Getsockname(int(os.Stdin.Fd())); err != nil {
		return usagef("this command is for devtop's Python package; try devtop run or devtop lock")
	}
	return untilSignal(ctx, func(ctx context.Context) error {
		line := newWaitLine(p)
		choice, record, err := p.here.ClaimForParent(ctx, r, os.Stdin, line.show)
		defer record.Close()
		if line.end(); err != nil {
			return err
		}
		p.warn(choice.Warnings...)
		var rights []byte
		if record != nil {
			rights = unix.UnixRights(int(record.Fd())) // as under run, the lock then outlives a killed supervisor
		}
		env := local.Inherited()
		maps.Copy(env, choice.Variables)
		return claimAnswer{Notebook: nudgeCode(p), Devices: chosenIDs(choice), Environment: changes(mask.ParseEnv(os.Environ()), env, choice.Variables)}.send(rights)
	})
}

// changes returns what turns one environment into another, and always the variables of the choice.
func changes(from, to, chosen mask.Env) map[string]*string {
	changed := map[string]*string{}
	for name := range from {
		if _, stays := to[name]; !stays {
			changed[name] = nil
		}
	}
	for name, value := range to {
		if _, isChosen := chosen[name]; isChosen || from[name] != value {
			changed[name] = &value
		}
	}
	return changed
}

// refuseClaim passes an error on as the answer, and returns one that only ends devtop.
func refuseClaim(err error) error {
	if _, interrupted := errors.AsType[interruption](err); err == nil || interrupted {
		return err
	}
	answer := claimAnswer{Error: errorText(err), Reasons: map[string]string{}}
	if busy, ok := errors.AsType[*devices.BusyError](err); ok {
		for _, o := range busy.Obstacles {
			answer.Reasons[o.ID] = o.Reason
		}
	}
	answer.ExitCode = machine.ExitCode(err)
	if answer.send(nil) != nil {
		return err
	}
	return exitStatus(answer.ExitCode)
}

func (c claimAnswer) send(rights []byte) error {
	c.Version = 1
	line, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return unix.Sendmsg(int(os.Stdin.Fd()), append(line, '\n'), rights, nil, 0)
}
