package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/keeper"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/naming/mask"
)

// orphanCheck is how often a waiting claim looks whether the process that asked is still there.
const orphanCheck = 250 * time.Millisecond

// claimAnswer is what the Python package is told. docs/dev/python.md describes the exchange.
type claimAnswer struct {
	Version int      `json:"version"`
	Devices []string `json:"devices,omitempty"`
	// Environment is what the asking process must change in its own. Null unsets a variable.
	Environment map[string]*string `json:"environment,omitempty"`
	Error       string             `json:"error,omitempty"`
	ExitCode    int                `json:"exit_code,omitempty"`
	// Reasons says, by device, what was in the way of a refused request.
	Reasons map[string]string `json:"reasons,omitempty"`
}

func (a *app) claimCommand() *cobra.Command {
	var request requestFlags
	var onlyNames bool
	cmd := &cobra.Command{
		Use:               "python-claim [DEVICE...]",
		Short:             "Hold devices for the parent process, and answer on the socket that is standard input",
		Hidden:            true,
		PersistentPreRunE: func(cmd *cobra.Command, args []string) error { return a.refuseClaim(a.prepare(cmd, args)) },
		RunE: func(cmd *cobra.Command, args []string) error {
			if onlyNames {
				return a.printIDs(cmd.Context(), args)
			}
			if _, err := unix.Getsockname(int(os.Stdin.Fd())); err != nil {
				return usagef("this command is for devtop's Python package; try devtop run or devtop lock")
			}
			request.Devices = args
			if err := request.check(cmd); err != nil {
				return a.refuseClaim(err)
			}
			return a.refuseClaim(a.claimForParent(cmd.Context(), request))
		},
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return a.refuseClaim(flagError(cmd, err)) })
	request.register(cmd)
	cmd.Flags().IntVar(&request.PID, "pid", 0, "the parent's process number")
	cmd.Flags().BoolVar(&onlyNames, "names", false, "only print the machine's names for the devices")
	return cmd
}

func (a *app) printIDs(ctx context.Context, names []string) error {
	system := a.open()
	defer system.Close()
	found, err := system.Find(ctx, names...)
	if err != nil {
		return err
	}
	answer := claimAnswer{Version: 1}
	for _, d := range found {
		answer.Devices = append(answer.Devices, d.ID)
	}
	return printJSON(a, answer)
}

func (a *app) claimForParent(ctx context.Context, request requestFlags) error {
	parent, found := procinfo.Find(request.PID)
	if !found || request.PID != os.Getppid() {
		return errors.New("cannot watch the process that asked: devtop must be its child, and /proc must be mounted")
	}
	_ = self.KeepDescriptors()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for os.Getppid() == request.PID {
			time.Sleep(orphanCheck)
		}
		stop()
	}()

	system := a.open()
	defer system.Close()
	request.Unstarted, request.AllowCPU, request.Command = true, true, parent.Program()
	lock, err := a.acquire(ctx, request, system.Acquire)
	if err != nil {
		return err
	}
	var rights []byte
	if record := lock.Detach(); record != nil {
		defer record.Close()
		if err := keeper.StartWithLine(record, request.PID, parent.Birth, os.Stdin); err != nil {
			return err
		}
		rights = unix.UnixRights(int(record.Fd())) // as under run, the lock then outlives a killed keeper
	}
	env := inherited()
	maps.Copy(env, lock.Variables)
	return claimAnswer{Devices: chosenIDs(lock.Choice), Environment: changes(mask.ParseEnv(os.Environ()), env, lock.Variables)}.send(rights)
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
func (a *app) refuseClaim(err error) error {
	if _, interrupted := errors.AsType[interruption](err); err == nil || interrupted {
		return err
	}
	answer := claimAnswer{Error: errorText(err), Reasons: map[string]string{}}
	if busy, ok := errors.AsType[*devices.BusyError](err); ok {
		for _, o := range busy.Obstacles {
			answer.Reasons[o.ID] = o.Reason
		}
	}
	answer.ExitCode = (&app{stderr: io.Discard}).exit(err)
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
