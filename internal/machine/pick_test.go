package machine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
)

// still is a host that gives the same snapshot each time. With none it is down, and "dead" never answers.
type still struct {
	Service
	Snapshot devices.Snapshot
}

func (s still) Snapshots(ctx context.Context, _ devices.View) ([]devices.Snapshot, error) {
	if s.Snapshot.Host == "dead" {
		<-ctx.Done()
		return nil, ctx.Err()
	} else if s.Snapshot.Devices == nil {
		return nil, errors.New("down")
	}
	return []devices.Snapshot{s.Snapshot}, nil
}

func fleetOf(members ...Member) *Fleet { return &Fleet{Members: members, Warn: func(string) {}} }

// hostWith draws a host with one letter a GPU: free, in use, locked, shared, yours, excluded,
// m for your lease with your share on it, and w for each waiter.
func hostWith(name, gpus string) Member {
	var a still
	a.Snapshot.Devices = []devices.Status{{Sample: devices.Sample{Info: devices.Info{ID: "cpu", Key: "cpu"}, Health: devices.HealthOK}, State: devices.StateHost}}
	a.Snapshot.User = "usera"
	a.Snapshot.Waiters = make([]devices.Waiter, strings.Count(gpus, "w"))
	for i := range a.Snapshot.Waiters {
		a.Snapshot.Waiters[i].ID = fmt.Sprint("waiter", i)
	}
	for i, letter := range strings.TrimRight(gpus, "w") {
		d := map[rune]devices.Status{
			'f': {State: devices.StateFree, Free: true},
			'u': {State: devices.StateInUse, Reason: "in use\x1b"},
			'l': {State: devices.StateLocked, Locks: []devices.Claim{{User: "userb", UID: 2}}},
			's': {State: devices.StateLocked, Locks: []devices.Claim{{User: "userb", UID: 2, Kind: devices.ClaimHold, ShareBytes: 50 * units.GiB}}},
			'y': {State: devices.StateYours, Free: true, Locks: []devices.Claim{{User: "usera", UID: 1, Kind: devices.ClaimLease}}},
			'm': {State: devices.StateLocked, Locks: []devices.Claim{
				{User: "usera", UID: 1, Kind: devices.ClaimLease}, {User: "usera", UID: 1, ShareBytes: 20 * units.GiB},
			}},
			'x': {State: devices.StateExcluded, Excluded: true, Reason: "excluded"},
		}[letter]
		d.ID, d.Key = fmt.Sprint("cuda:", i), fmt.Sprintf("GPU-%s000%d", name, i)
		d.Health = devices.HealthOK
		for j := range d.Locks {
			d.Locks[j].ID, d.Locks[j].Devices = fmt.Sprint(i, "-", j), []string{d.ID}
		}
		d.MemoryTotalBytes, d.MemoryFreeBytes = devices.Known[uint64](80*units.GiB), devices.Known[uint64](60*units.GiB)
		a.Snapshot.Devices = append(a.Snapshot.Devices, d)
	}
	return Member{name, a}
}

func pickAmong(request devices.Request, a, b string) (string, error) {
	fleet := fleetOf(hostWith("a", a), hostWith("b", b))
	i, err := fleet.Pick(context.Background(), request, false)
	if err != nil {
		return "", err
	}
	return fleet.Members[i].Name, nil
}

func TestPick(t *testing.T) {
	type r = devices.Request
	for name, tc := range map[string]struct {
		request    r
		a, b, want string
	}{
		"a free GPU":                   {r{}, "ulx", "uf", "b"},
		"the user's lease first":       {r{}, "ffff", "uy", "b"},
		"enough on one host":           {r{Count: 3}, "ffu", "fuff", "b"},
		"never a host without GPUs":    {r{Wait: true}, "", "l", "b"},
		"a named GPU that is free":     {r{Devices: []string{"CUDA:1"}}, "fu", "uf", "b"},
		"a named GPU merely in use":    {r{Devices: []string{"0-1"}}, "fl", "uu", "b"},
		"one among the named":          {r{Devices: []string{"0,1"}, Count: 1}, "uuf", "lf", "b"},
		"a UUID":                       {r{Devices: []string{"b0000"}}, "f", "f", "b"},
		"room for a share":             {r{Share: 30 * units.GiB}, "l", "s", "b"},
		"a second share on your lease": {r{Share: 20 * units.GiB}, "l", "m", "b"},
		"the shortest queue":           {r{Wait: true}, "llww", "llw", "b"},
		"a queue that can serve it":    {r{Wait: true, Count: 2}, "fx", "llwww", "b"},
		"nothing free":                 {r{}, "u", "l", "a cuda:0: in use?\n  b cuda:0: held by userb"},
		"no room for a share":          {r{Share: 31 * units.GiB}, "l", "s", "b cuda:0: no room for 31.0G"},
		"too little free":              {r{MinFree: 70 * units.GiB}, "f", "", "a cuda:0: has only 60.0G free\n  b: has no GPU"},
		"too large even after waiting": {r{Wait: true, MinFree: units.TiB}, "f", "f", "has only 80.0G in all"},
		"too many":                     {r{Wait: true, Count: 3}, "ff", "f", "a: need 3 devices, but this machine has only 2"},
		"a name that one host lacks":   {r{Devices: []string{"gpu:1"}}, "fl", "f", "b: there is no cuda:1"},
	} {
		t.Run(name, func(t *testing.T) {
			for range 50 { // the answer must not depend on the tie-break's chance
				host, err := pickAmong(tc.request, tc.a, tc.b)
				if host != tc.want && (len(tc.want) == 1 || !errors.Is(err, devices.ErrBusy) || !strings.Contains(err.Error(), tc.want)) {
					t.Fatalf("got %q, %v", host, err)
				}
			}
		})
	}
}

func TestANameThatNoHostHasIsAMistakeNotABusyFleet(t *testing.T) {
	request := devices.Request{Devices: []string{"hip:0"}}
	if _, err := pickAmong(request, "f", "f"); !errors.Is(err, devices.ErrNotFound) || errors.Is(err, devices.ErrBusy) {
		t.Errorf("got %v", err)
	}
	oneDown := fleetOf(hostWith("a", "f"), Member{"b", still{}})
	if _, err := oneDown.Pick(t.Context(), request, false); !errors.Is(err, devices.ErrBusy) {
		t.Errorf("with a host that may have it down: %v", err)
	}
}

func TestJobsThatStartTogetherSpreadOut(t *testing.T) {
	picked := map[string]bool{}
	for range 200 {
		host, _ := pickAmong(devices.Request{}, "ffff", "fff")
		picked[host] = true
	}
	if !picked["a"] || !picked["b"] {
		t.Errorf("picked %v", picked)
	}
}

func TestSurveyDoesNotWaitForADeadHost(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var order []string
	for batch := range fleetOf(Member{"dead", still{Snapshot: devices.Snapshot{Host: "dead"}}}, hostWith("alpha", "f")).Survey(ctx, devices.View{}) {
		for _, answer := range batch {
			order = append(order, fmt.Sprint(answer.Host, " ", answer.Err))
		}
		cancel()
	}
	if !slices.Equal(order, []string{"alpha <nil>", "dead dead: context canceled"}) {
		t.Errorf("got %q", order)
	}
}

func TestAFleetKeepsWhatItsOtherHostsSaid(t *testing.T) {
	fleet := fleetOf(hostWith("a", "f"), Member{"b", still{}}, hostWith("c", "ff"))
	all, err := fleet.Snapshots(t.Context(), devices.View{})
	if len(all) != 2 || all[0].Host != "a" || all[1].Host != "c" || fmt.Sprint(err) != "b: down" || ExitCode(err) != ExitFailed {
		t.Errorf("got %d snapshots and %v", len(all), err)
	}
	if _, err := fleet.Bump(t.Context(), job.WithID(1)); ExitCode(err) != ExitUsage {
		t.Errorf("one id on three hosts: %v", err)
	}
}
