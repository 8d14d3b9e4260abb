package supervisor

import (
	"slices"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
)

// watchShare tells the job's owner, once, if the job uses more than its share.
func (s *supervision) watchShare(snapshot *devices.Snapshot) {
	if s.hold == nil || s.overShare {
		return
	}
	for _, d := range snapshot.Devices {
		if slices.ContainsFunc(d.Locks, func(c devices.Claim) bool { return c.ID == s.hold.ID && c.OverShare }) {
			s.overShare = true
			s.say("this job uses more than its share of " + units.Size(uint64(s.hold.Share)) + ", so it or another may run out of memory")
			return
		}
	}
}
