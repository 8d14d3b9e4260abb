package manage

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job/runner"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/naming/mask"
)

const (
	checkedNote = "checked"
	// checkLifetime spares a loop of submits the opening of the driver, which can take seconds.
	checkLifetime = time.Minute
)

// masksIn returns the masks, and the vendors' variables that change what they mean.
// The frameworks' limits are among them, since a share must not replace the user's own.
func masksIn(env mask.Env) []string {
	names := slices.Concat(mask.Variables(), mask.MemoryVariables(), []string{"CUDA_DEVICE_ORDER", "CUDA_MPS_PIPE_DIRECTORY", "NVIDIA_VISIBLE_DEVICES"})
	return slices.DeleteFunc(env.List(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(names, name) && !strings.HasPrefix(name, "ZE_")
	})
}

// checked is a want that this machine was found able to serve.
type checked struct {
	Asked store.Want `json:"asked"`
	// Context is the rest of what the answer depended on.
	Context  string     `json:"context"`
	Time     time.Time  `json:"time"`
	Want     store.Want `json:"want"`
	Warnings []string   `json:"warnings"`

	isNew bool // not from the note
}

// check refuses a want that no waiting would serve. It settles whether the jobs are for the CPU,
// so that a driver which fails later does not send them there.
func (j *Jobs) check(ctx context.Context, systems *runner.Systems, o *Order) (checked, error) {
	c := checked{Asked: o.Want, Context: o.Selection + o.Note + o.TimeLimit.String(), Time: time.Now(), Want: o.Want, isNew: true}
	if last := store.ReadNote[checked](j.host.Channel, checkedNote); last.Asked.Equal(c.Asked) && last.Context == c.Context && time.Since(last.Time).Abs() < checkLifetime {
		return last, nil
	}
	system := systems.For(o.Want)
	request := o.Want.Request()
	request.AllowCPU, request.Note = true, o.Note
	request.TimeLimit = o.TimeLimit
	choice, err := system.Choose(ctx, request)
	if busy, ok := errors.AsType[*devices.BusyError](err); err != nil && (!ok || busy.Impossible) {
		return c, err
	}
	if c.Want.CPU = len(choice.Devices) == 1 && choice.Devices[0].Device().IsCPU(); c.Want.CPU {
		c.Warnings = choice.Warnings
	} else if len(o.Want.Devices) > 0 {
		named, err := system.Find(ctx, o.Want.Devices...)
		if err != nil {
			return c, err
		}
		c.Want.Devices = nil
		for _, d := range named {
			c.Want.Devices = append(c.Want.Devices, d.ID)
		}
	}
	return c, nil
}
