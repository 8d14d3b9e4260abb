package queue

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// TestMain fixes the seed. -rapid.seed=0 -rapid.checks=100000 explores further.
func TestMain(m *testing.M) {
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "1000")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func drawSlots(t *rapid.T) []Slot {
	var slots []Slot
	sometimes := rapid.SampledFrom([]bool{false, false, false, false, true})
	for range rapid.IntRange(1, 6).Draw(t, "devices") {
		slots = append(slots, Slot{
			Group: rapid.SampledFrom([]string{"cuda", "cuda", "cuda", "hip"}).Draw(t, "group"), Parent: -1,
			Memory: 80, FreeMemory: rapid.SampledFrom([]uint64{80, 80, 30}).Draw(t, "free"),
			InUse: sometimes.Draw(t, "in use"), Unusable: sometimes.Draw(t, "unusable"),
		})
	}
	if sometimes.Draw(t, "MIG") {
		for i := range 2 {
			slots = append(slots, Slot{Group: fmt.Sprint("instance", i), Parent: 0, Memory: 40, FreeMemory: 40})
		}
	}
	for i := range slots {
		s := &slots[i]
		if s.Use = (Use{Free: s.FreeMemory, FreeAfterJobs: s.FreeMemory}); s.InUse {
			s.Use.Unlocked = []int{Nobody}
		}
	}
	return slots
}

func drawWants(t *rapid.T, prefix string, slots int) []Want {
	wants := make([]Want, rapid.IntRange(0, 8).Draw(t, prefix+"s"))
	for i := range wants {
		accepted := rapid.SliceOfNDistinct(rapid.IntRange(0, slots-1), 1, slots, rapid.ID).Draw(t, "slots")
		wants[i] = Want{
			ID: fmt.Sprint(prefix, i), UID: rapid.IntRange(userA, userC).Draw(t, "user"), Ticket: rapid.Int64Range(1, 9).Draw(t, "ticket"),
			Slots: accepted, Count: rapid.IntRange(1, len(accepted)).Draw(t, "count"),
			Named: rapid.Bool().Draw(t, "named"), Lease: rapid.IntRange(0, 4).Draw(t, "lease") == 4,
			Share:   rapid.SampledFrom([]uint64{0, 0, 20, 30, 50}).Draw(t, "share"),
			MinFree: rapid.SampledFrom([]uint64{0, 0, 0, 40}).Draw(t, "min free"),
		}
		wants[i].Priority = rapid.IntRange(0, 4).Draw(t, "priority") == 4
	}
	return wants
}

// drawQueue returns a machine with lawful claims on it, and some waiters.
func drawQueue(t *rapid.T) (Machine, []Want) {
	m := Machine{Slots: drawSlots(t)}
	for _, w := range drawWants(t, "holder", len(m.Slots)) {
		if with := granted(m, w, w.Slots[:w.Count], w.Ticket); breach(with) == "" {
			m = with
		}
	}
	return m, drawWants(t, "waiter", len(m.Slots))
}

func granted(m Machine, w Want, slots []int, now int64) Machine {
	c := Claim{ID: w.ID, UID: w.UID, Lease: w.Lease, Granted: true, Slots: slots, Share: w.Share, Since: now}
	return Machine{Slots: m.Slots, Claims: append(slices.Clone(m.Claims), c)}
}

// breach states the rules of exclusion afresh, and describes the first that m breaks.
func breach(m Machine) string {
	for slot, device := range m.Slots {
		var jobs, leases [userC + 1]uint64
		for i, a := range m.Claims {
			if !slices.Contains(a.Slots, slot) {
				continue
			}
			if a.Lease {
				leases[a.UID] = max(leases[a.UID], a.Share)
			} else {
				jobs[a.UID] += a.Share
			}
			for j, b := range m.Claims {
				if i == j || a.UID == b.UID && (a.Lease || b.Lease) {
					continue
				}
				if slices.Contains(b.Slots, device.Parent) || slices.Contains(b.Slots, slot) && (a.Share == 0 || b.Share == 0) {
					return fmt.Sprintf("%s and %s both have slot %d", a.ID, b.ID, slot)
				}
			}
		}
		var promised uint64
		for uid := range jobs {
			promised += max(jobs[uid], leases[uid])
		}
		if promised > device.Memory {
			return fmt.Sprintf("slot %d is promised %d of %d", slot, promised, device.Memory)
		}
	}
	return ""
}

func TestNoDeviceIsGivenTwice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, wants := drawQueue(t)
		for _, turn := range m.Plan(wants) {
			if turn.Open == nil {
				continue
			}
			// A claimant may prefer any of its open slots, so each must be lawful.
			for _, slot := range turn.Open {
				s := m.Slots[slot]
				if !slices.Contains(turn.Slots, slot) || s.Unusable || s.FreeMemory < turn.MinFree || !turn.Lease && s.FreeMemory < turn.Share || !turn.Named && s.Group != m.Slots[turn.Open[0]].Group {
					t.Fatalf("%+v is offered slot %d: %+v", turn, slot, s)
				}
			}
			if fault := breach(granted(m, turn.Want, turn.Open, 10)); fault != "" {
				t.Fatal(fault)
			}
			m = granted(m, turn.Want, turn.Open[:turn.Count], 10)
		}
	})
}

func TestPlanDoesNotDependOnListingOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, wants := drawQueue(t)
		shuffled := Machine{Slots: m.Slots, Claims: rapid.Permutation(m.Claims).Draw(t, "claims")}
		if a, b := m.Plan(wants), shuffled.Plan(rapid.Permutation(wants).Draw(t, "wants")); !reflect.DeepEqual(a, b) {
			t.Fatalf("the plans differ:\n%+v\n%+v", a, b)
		}
	})
}

// canEverFit reports whether w fits once every job has ended and only the leases are left.
func canEverFit(m Machine, w Want) bool {
	m.Claims = slices.DeleteFunc(slices.Clone(m.Claims), func(c Claim) bool { return !c.Lease })
	inGroup := map[string]int{}
	for _, slot := range w.Slots {
		s := m.Slots[slot]
		if !s.Unusable && (!s.InUse || w.Named && w.Share == 0) && w.MinFree <= s.FreeMemory && breach(granted(m, w, []int{slot}, 0)) == "" {
			if inGroup[s.Group]++; inGroup[s.Group] == w.Count {
				return true
			}
		}
	}
	return false
}

// Jobs end one at a time, oldest first, while a new small job arrives at every step.
func TestEveryWaiterThatCanEverFitIsServed(t *testing.T) {
	const steps = 60
	rapid.Check(t, func(t *rapid.T) {
		m, waiting := drawQueue(t)
		streamer := rapid.IntRange(userA, userC).Draw(t, "streaming user")
		share := rapid.SampledFrom([]uint64{0, 20}).Draw(t, "streaming share")
		everywhere := make([]int, len(m.Slots))
		for i := range everywhere {
			everywhere[i] = i
			// The plan takes missing memory for the jobs' own, which comes back when they end.
			m.Slots[i].FreeMemory = m.Slots[i].Memory
			m.Slots[i].Use.Free, m.Slots[i].Use.FreeAfterJobs = m.Slots[i].Memory, m.Slots[i].Memory
		}
		for now := int64(10); now < 10+steps && slices.ContainsFunc(waiting, func(w Want) bool { return canEverFit(m, w) }); now++ {
			// A leaseholder rightly goes first on a card leased in part, so the stream keeps off those.
			slots := slices.DeleteFunc(slices.Clone(everywhere), func(s int) bool {
				return slices.ContainsFunc(m.Claims, func(c Claim) bool { return c.Lease && c.Share > 0 && c.UID == streamer && m.Overlaps(c, s) })
			})
			newcomer := Want{ID: fmt.Sprint("stream", now), UID: streamer, Ticket: now, Slots: slots, Count: 1, Share: share}
			for _, turn := range m.Plan(append(slices.Clone(waiting), newcomer)) {
				if turn.Open != nil {
					m = granted(m, turn.Want, turn.Open[:turn.Count], now)
					waiting = slices.DeleteFunc(waiting, func(w Want) bool { return w.ID == turn.ID })
				}
			}
			if oldest := slices.IndexFunc(m.Claims, func(c Claim) bool { return !c.Lease && c.Since < now-2 }); oldest >= 0 {
				m.Claims = slices.Delete(m.Claims, oldest, oldest+1)
			}
		}
		for _, w := range waiting {
			if canEverFit(m, w) {
				t.Fatalf("%+v starves on %+v", w, m)
			}
		}
	})
}
