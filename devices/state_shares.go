package devices

import (
	"slices"

	"github.com/devtop/devtop/internal/claim/queue"
)

// measureShares tells the queue whose each device's memory is. It needs the locks and the waiters.
func (v *machineState) measureShares(threshold uint64) {
	uids := map[string]int{v.User: v.uid}
	for _, w := range v.Waiters {
		uids[w.User] = w.UID
	}
	for slot := range v.Devices {
		for _, c := range v.Devices[slot].Locks {
			uids[c.User] = c.UID
		}
	}
	for slot := range v.Devices {
		v.machine.Slots[slot].Use = v.measure(slot, uids, threshold)
	}
}

func (v *machineState) measure(slot int, uids map[string]int, threshold uint64) queue.Use {
	d := &v.Devices[slot]
	u := queue.Use{Free: v.freeForShares(slot)}
	if d.ID == cpuID || v.uses[slot].state == StateFree && len(d.Locks) == 0 {
		u.FreeAfterJobs = u.Free
		return u
	}
	u.ByHold, u.ByUser = map[string]uint64{}, map[int]uint64{}
	lockless := map[int][]Process{}
	var lasting uint64
	for _, p := range d.Processes {
		user, identified := p.User.Get()
		if !identified || p.Graphics || p.isMPSServer() {
			continue
		}
		uid, known := uids[user]
		if !known {
			uid = queue.Nobody
		}
		bytes := p.MemoryBytes.Or(0)
		u.ByUser[uid] += bytes
		switch {
		case p.Hold != "" && !v.holdsElsewhere(p.Hold, slot):
			u.ByHold[p.Hold] += bytes
		case !slices.ContainsFunc(d.Locks, func(c Claim) bool { return c.UID == uid && (c.Kind == ClaimLease || c.ShareBytes == 0) }):
			lockless[uid], lasting = append(lockless[uid], p), lasting+bytes
		}
	}
	for uid, processes := range lockless {
		// Without a load of its own, a process is not to blame for that of a share beside it.
		sum := sumProcesses(&Sample{Processes: processes, UtilizationPercent: Known(0.0)})
		if sum.working || sum.computeBytes >= threshold || sum.unmeasured || d.exclusive() {
			u.Unlocked = append(u.Unlocked, uid)
		}
	}
	if len(d.Locks) == 0 && v.usedByNobody(slot, lasting, threshold) {
		u.Unlocked = append(u.Unlocked, queue.Nobody)
	}
	u.FreeAfterJobs = d.capacity() - min(d.capacity(), lasting)
	hidden := d.hiddenBytes(len(lockless) == 0)
	for _, c := range d.Locks {
		if hidden > 0 && c.Kind == ClaimHold && u.ByHold[c.ID] == 0 {
			u.ByHold[c.ID] = min(hidden, c.ShareBytes)
			hidden -= u.ByHold[c.ID]
		}
	}
	return u
}

// holdsElsewhere reports whether a hold is only for other devices than the slot.
func (v *machineState) holdsElsewhere(id string, slot int) bool {
	return slices.ContainsFunc(v.machine.Claims, func(c queue.Claim) bool { return c.ID == id && !v.machine.Overlaps(c, slot) })
}

// hiddenBytes returns the memory of the processes that cannot be told apart, as in a container or
// under WSL2. No first share starts beside such a process, so that memory is taken to be the shares'.
func (s *Sample) hiddenBytes(allLocked bool) (hidden uint64) {
	if sum := sumProcesses(s); allLocked && (s.Processes == nil || sum.unmeasured) {
		used := s.capacity() - min(s.capacity(), s.MemoryFreeBytes.Or(s.capacity()))
		return used - min(used, sum.computeBytes+sum.graphicsBytes)
	}
	for _, p := range s.Processes {
		if !p.User.known && !p.Graphics {
			hidden += p.MemoryBytes.Or(0)
		}
	}
	return hidden
}

// usedByNobody reports whether the processes that have a user, and their bytes, leave a device's use unexplained.
func (v *machineState) usedByNobody(slot int, explained, threshold uint64) bool {
	d := &v.Devices[slot]
	sum := sumProcesses(&d.Sample)
	used := sum.computeBytes
	if !d.SharedMemory && !d.ForeignMemory {
		used = max(used, d.MemoryUsedBytes.Or(0)-min(d.MemoryUsedBytes.Or(0), sum.graphicsBytes))
	}
	return v.uses[slot].state == StateUnknown || len(computeUsers(d.Sample)) == 0 || used >= explained+threshold ||
		slices.ContainsFunc(d.Processes, func(p Process) bool { return !p.User.known && p.UtilizationPercent.Or(0) > 0 })
}

// capacity is a device's memory without what its driver keeps.
func (s *Sample) capacity() uint64 {
	total := s.MemoryTotalBytes.Or(0)
	if !s.MemoryUsedBytes.known || !s.MemoryFreeBytes.known {
		return total
	}
	return min(total, s.MemoryUsedBytes.value+s.MemoryFreeBytes.value)
}

func (v *machineState) freeForShares(slot int) uint64 {
	d := &v.Devices[slot]
	sum := sumProcesses(&d.Sample)
	// The processes are read after the memory, and may have grown in between.
	unlisted := d.capacity() - min(d.capacity(), sum.computeBytes+sum.graphicsBytes)
	switch free, known := d.MemoryFreeBytes.Get(); {
	case known && (!d.ForeignMemory || sum.unmeasured):
		return min(free, unlisted)
	case v.uses[slot].state == StateFree, d.Processes != nil && sum.computing && !sum.unmeasured:
		return unlisted
	case d.NoMemoryReading && v.machine.Shared(slot):
		return unlisted // the promises alone decide
	}
	return 0
}

// flagShares marks the locks whose processes use more than their share.
func (v *machineState) flagShares() {
	over := map[string]bool{}
	for slot := range v.Devices {
		use, locks := v.machine.Slots[slot].Use, v.Devices[slot].Locks
		for _, c := range locks {
			used := use.ByHold[c.ID]
			if c.Kind == ClaimLease { // its user's holds answer for themselves
				used = use.ByUser[c.UID]
				for _, hold := range locks {
					if hold.UID == c.UID {
						used -= min(used, use.ByHold[hold.ID])
					}
				}
			}
			if c.ShareBytes > 0 && used > c.ShareBytes {
				over[c.ID] = true
			}
		}
	}
	for slot := 0; len(over) > 0 && slot < len(v.Devices); slot++ {
		for i := range v.Devices[slot].Locks {
			c := &v.Devices[slot].Locks[i]
			c.OverShare = over[c.ID]
		}
	}
}

// forgetEndedShares counts the memory of the shares that have ended since the readings as free.
func (v *machineState) forgetEndedShares(slot int) {
	use := &v.machine.Slots[slot].Use
	for id, bytes := range use.ByHold {
		if _, lives := v.records[id]; !lives {
			use.Free += bytes
			v.machine.Slots[slot].FreeMemory += bytes
		}
	}
}
