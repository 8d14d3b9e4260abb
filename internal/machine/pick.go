package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/recording"
)

// prospect is how likely a request is to be granted. A snapshot gives only a forecast:
// the host's own `run` decides, under its lock.
type prospect int

const (
	never       prospect = iota
	later                // after waiting in its queue
	withWarning          // now, but in use, slowed, of a later type or not the default
	now
	leased // now, on the user's own lease
)

// offer is what one host can do for a request.
type offer struct {
	Answer[devices.Snapshot]
	prospect prospect
	// rank orders equal prospects, lowest first.
	rank      float64
	obstacles []devices.Obstacle
	// mistake is set if the request makes no sense there, as with a device that the host lacks.
	mistake error
}

// Pick returns the place of the host on which to make a request: a lease, or else a job. It stops listening at the first batch with a
// host that has the devices free. If no host will do, the error is a [*devices.BusyError], or
// [devices.ErrNotFound] if every host answered and none has the named devices at all.
func (f *Fleet) Pick(ctx context.Context, request devices.Request, forLease bool) (int, error) {
	var best offer
	refusal, answered := &devices.BusyError{Summary: "no host has what was asked for"}, false
	var mistake error
	mayExist := false
	for batch := range f.Survey(ctx, devices.View{}) {
		for _, answer := range batch {
			if answer.Err != nil {
				if ctx.Err() != nil {
					return 0, context.Cause(ctx)
				}
				f.Warn(answer.Err.Error())
				mayExist = true
				continue
			}
			if forLease && request.Lease == 0 { // the usual length, which each host cuts to its own limit
				answer.Value.Limits.MaxLeaseSeconds = 0
			}
			o := assess(answer, request, forLease)
			answered, refusal.Obstacles = true, append(refusal.Obstacles, o.obstacles...)
			mayExist, mistake = mayExist || o.mistake == nil, cmp.Or(mistake, o.mistake)
			if o.prospect > best.prospect || o.prospect == best.prospect && o.rank < best.rank {
				best = o
			}
		}
		if best.prospect >= now {
			break
		}
	}
	switch {
	case best.prospect > never:
		return best.Index, nil
	case !answered:
		return 0, errors.New("no host answered")
	case !mayExist:
		return 0, fmt.Errorf("%w: %s", mistake, refusal.Error())
	}
	return 0, refusal
}

// assess asks the rule that the host itself applies.
func assess(answer Answer[devices.Snapshot], request devices.Request, forLease bool) offer {
	o, all := offer{Answer: answer}, answer.Value.Devices
	if request.AllowCPU = !forLease; forLease {
		request.Lease = cmp.Or(request.Lease, time.Hour) // only the host knows its user's usual length
	}
	choice, err := answer.Value.Choose(request)
	busy, isBusy := errors.AsType[*devices.BusyError](err)
	switch {
	case isBusy:
		for _, obstacle := range busy.Obstacles {
			o.object(obstacle)
		}
		if len(busy.Obstacles) == 0 {
			o.object(devices.Obstacle{Reason: busy.Summary})
		}
		if busy.Place > 0 {
			o.prospect, o.rank = later, (float64(len(answer.Value.Waiters))+rand.Float64())/float64(max(len(all)-1, 1))
		}
	case err != nil:
		o.object(devices.Obstacle{Reason: err.Error()})
		o.mistake = mistakeIn(err)
	case choice.Devices[0].Device().IsCPU() && len(request.Devices) == 0 && !all[0].Default:
		o.object(devices.Obstacle{Reason: "has no GPU"})
	default:
		o.weigh(choice, all)
	}
	return o
}

func (o *offer) object(obstacle devices.Obstacle) {
	id := strings.TrimSpace(o.Host + " " + recording.InertLine(obstacle.ID))
	o.obstacles = append(o.obstacles, devices.Obstacle{ID: id, State: obstacle.State, Reason: recording.InertLine(obstacle.Reason)})
}

// weigh rates a host that would grant the request.
func (o *offer) weigh(choice devices.Choice, all []devices.Status) {
	o.prospect = leased
	room := 0
	for _, d := range all {
		if d.Free && d.Device().Is(choice.Devices[0].Device().Type()) {
			room++
		}
		chosen := slices.ContainsFunc(choice.Devices, func(c devices.Info) bool { return c.ID == d.ID })
		if chosen && (d.State != devices.StateYours || !d.Free) {
			o.prospect = now
		}
	}
	if len(choice.Warnings) > 0 {
		o.prospect = withWarning
	}
	// Chance, weighted by room, spreads jobs that start together and so see the same snapshots.
	o.rank = rand.ExpFloat64() / float64(max(room, 1))
}
