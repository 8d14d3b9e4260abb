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
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/naming/devicelist"
	"github.com/devtop/devtop/internal/stream"
)

// prospect is how likely a request is to be granted. A snapshot gives only a forecast:
// the host's own `run` decides, under its lock.
type prospect int

const (
	never  prospect = iota
	later           // after waiting in its queue
	likely          // named but in use, or wanted by a waiter too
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
	// lacksNamed says that the host has no such device as one that was named.
	lacksNamed bool
}

// Pick returns the host on which to run a request. It stops listening at the first batch with a
// host that has the devices free. If no host will do, the error is a [*devices.BusyError], or
// [devices.ErrNotFound] if every host answered and none has the named devices at all.
func Pick(survey iter.Seq[[]Answer], request devices.Request, skipped func(Answer)) (Host, error) {
	named, err := namedIn(request)
	if err != nil {
		return Host{}, err
	}
	var best offer
	refusal, answered := &devices.BusyError{Summary: "no host has what was asked for"}, false
	mayExist := false
	for batch := range survey {
		for _, answer := range batch {
			if answer.Err != nil {
				skipped(answer)
				mayExist = true
				continue
			}
			o := assess(answer, request, named)
			answered, refusal.Obstacles = true, append(refusal.Obstacles, o.obstacles...)
			mayExist = mayExist || !o.lacksNamed
			if o.prospect > best.prospect || o.prospect == best.prospect && o.rank < best.rank {
				best = o
			}
		}
		if best.prospect >= now {
			break
		}
	}
	switch {
	case best.prospect > later, best.prospect == later && request.Wait:
		return best.host, nil
	case !answered:
		return Host{}, errors.New("no host answered")
	case !mayExist:
		return Host{}, fmt.Errorf("%w: %s", devices.ErrNotFound, refusal.Error())
	}
	return Host{}, refusal
}

func namedIn(request devices.Request) ([]devicelist.Item, error) {
	if len(request.Devices) == 0 {
		return nil, nil
	}
	var types []string
	for t := devices.CPU; t <= devices.PrivateUse1; t++ {
		types = append(types, t.String())
	}
	items, err := devicelist.Parse(request.Devices, types)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", devices.ErrInvalid, err)
	}
	return items, nil
}

func assess(answer Answer, request devices.Request, named []devicelist.Item) offer {
	o := offer{host: answer.Host}
	object := func(id string, d devices.Status, reason string) {
		id = strings.TrimSpace(answer.Host.Name + " " + stream.InertLine(id))
		o.obstacles = append(o.obstacles, devices.Obstacle{ID: id, State: d.State, Reason: stream.InertLine(reason)})
	}
	pool, missing := candidates(answer.Snapshot.Devices, named)
	if missing != "" {
		object("", devices.Status{}, "has no "+missing)
		o.lacksNamed = named != nil
		return o
	}
	count := max(request.Count, 1)
	if named != nil {
		count = cmp.Or(request.Count, len(pool))
	}
	exact := named != nil && count == len(pool)

	byType := map[devices.Type][]prospect{}
	for _, d := range pool {
		p, reason := prospectOf(d, request, exact)
		if p <= later {
			object(d.ID, d, reason)
		}
		group := d.Device().Type()
		if exact {
			group = pool[0].Device().Type()
		}
		byType[group] = append(byType[group], p)
	}
	size := 0
	for _, group := range byType {
		slices.SortFunc(group, func(a, b prospect) int { return cmp.Compare(b, a) })
		if len(group) >= count && group[count-1] > o.prospect {
			o.prospect = group[count-1]
			size = len(slices.DeleteFunc(group, func(p prospect) bool { return p < o.prospect }))
		}
	}
	if len(o.obstacles) == 0 {
		object("", devices.Status{}, "has only "+text.Count(len(pool), "GPU")+", and a job's are of one type")
	}
	// Chance, weighted by room, spreads jobs that start together and so see the same snapshots.
	o.rank = rand.ExpFloat64() / float64(max(size, 1))
	if o.prospect == later {
		o.rank = (float64(len(answer.Snapshot.Waiters)) + rand.Float64()) / float64(size)
	}
	return o
}

// candidates returns the devices that a request is about, or what the host lacks.
func candidates(all []devices.Status, named []devicelist.Item) (pool []devices.Status, missing string) {
	automatic := func(d devices.Status) bool {
		return !d.Software && slices.Contains([]devices.Type{devices.CUDA, devices.HIP, devices.XPU, devices.HPU, devices.XLA}, d.Device().Type())
	}
	if named == nil {
		for _, d := range all {
			if !d.Device().IsCPU() && (automatic(d) || d.Default || d.State == devices.StateYours) {
				pool = append(pool, d)
			}
		}
		if pool == nil {
			return nil, "GPU"
		}
	}
	for _, item := range named {
		i := find(all, item)
		if i < 0 {
			return nil, "device " + item.Typed
		}
		if !slices.ContainsFunc(pool, func(d devices.Status) bool { return d.ID == all[i].ID }) {
			pool = append(pool, all[i])
		}
	}
	return pool, ""
}

// find returns the index of the device that item names, or -1. A snapshot lists devices by type,
// so "gpu" means the type of the first one after the CPU.
func find(all []devices.Status, item devicelist.Item) int {
	if item.Type == devicelist.AnyGPU {
		if first := slices.IndexFunc(all, func(d devices.Status) bool { return !d.Device().IsCPU() }); first >= 0 {
			item.Type = all[first].Device().Type().String()
		}
	}
	return slices.IndexFunc(all, func(d devices.Status) bool { return item.Names(d.ID, d.Key, d.PCIAddress, d.Parent) })
}

// prospectOf judges one device. An exact request names it and will take it even if it is in use.
func prospectOf(d devices.Status, request devices.Request, exact bool) (p prospect, reason string) {
	need := max(request.Share, request.MinFree)
	total, free := d.MemoryTotalBytes.Or(need), d.MemoryFreeBytes.Or(0)
	locked := d.State == devices.StateLocked
	switch {
	case d.Excluded, d.Health == devices.HealthLost, d.State == devices.StateMasked, d.State == devices.StateSplit && !exact:
		return never, d.Reason
	case need > total:
		return never, "has only " + units.Size(total) + " in all"
	case locked && !hasRoomToShare(d, request.Share):
		return later, d.Reason
	case request.MinFree > free:
		return later, "has only " + units.Size(free) + " free"
	case d.Free && d.State == devices.StateYours:
		return leased, ""
	case (d.Free || locked || d.State == devices.StateHost) && d.Waiting == 0:
		return now, ""
	case d.Free || locked || exact || d.State == devices.StateYours:
		return likely, ""
	}
	return later, d.Reason
}

func hasRoomToShare(d devices.Status, share uint64) bool {
	room := d.MemoryTotalBytes.Or(0)
	for _, claim := range d.Locks {
		if claim.ShareBytes == 0 {
			return false
		}
		room -= min(room, claim.ShareBytes)
	}
	return share > 0 && share <= room
}
