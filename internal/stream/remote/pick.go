package remote

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/stream"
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
	host     Host
	prospect prospect
	// rank orders equal prospects, lowest first.
	rank      float64
	obstacles []devices.Obstacle
	// mistake is set if the request makes no sense there, as with a device that the host lacks.
	mistake error
}

// Pick returns the host on which to run a request. It stops listening at the first batch with a
// host that has the devices free. If no host will do, the error is a [*devices.BusyError], or
// [devices.ErrNotFound] if every host answered and none has the named devices at all.
func Pick(survey iter.Seq[[]Answer], request devices.Request, skipped func(Answer)) (Host, error) {
	var best offer
	refusal, answered := &devices.BusyError{Summary: "no host has what was asked for"}, false
	var mistake error
	mayExist := false
	for batch := range survey {
		for _, answer := range batch {
			if answer.Err != nil {
				skipped(answer)
				mayExist = true
				continue
			}
			o := assess(answer, request)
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
		return best.host, nil
	case !answered:
		return Host{}, errors.New("no host answered")
	case !mayExist:
		return Host{}, fmt.Errorf("%w: %s", mistake, refusal.Error())
	}
	return Host{}, refusal
}

// assess asks the rule that the host itself applies.
func assess(answer Answer, request devices.Request) offer {
	o, all := offer{host: answer.Host}, answer.Snapshot.Devices
	request.AllowCPU = true // as the host's run does
	choice, err := answer.Snapshot.Choose(request)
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
			o.prospect, o.rank = later, (float64(len(answer.Snapshot.Waiters))+rand.Float64())/float64(max(len(all)-1, 1))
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

// mistakeIn returns the kind of error if the request was at fault rather than the host, or else nil.
func mistakeIn(err error) error {
	for _, kind := range []error{devices.ErrNotFound, devices.ErrInvalid, devices.ErrMalformedName} {
		if errors.Is(err, kind) {
			return kind
		}
	}
	return nil
}

func (o *offer) object(obstacle devices.Obstacle) {
	id := strings.TrimSpace(o.host.Name + " " + stream.InertLine(obstacle.ID))
	o.obstacles = append(o.obstacles, devices.Obstacle{ID: id, State: obstacle.State, Reason: stream.InertLine(obstacle.Reason)})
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
