package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/devtop/devtop/internal/host/clock"
)

const (
	// The second user has this many times the third's workers, and would get as many times the grants without turns.
	sweepFactor = 3
	// From this many grants on, the two must be within mostUneven of each other.
	enoughTurns, mostUneven = 100, 1.5
)

// userOf returns the user of a worker. The first of each user's is among the first three.
func userOf(worker int, uids []int) int {
	if turn := worker % (len(uids) + sweepFactor - 1); turn < len(uids) {
		return uids[turn]
	}
	return uids[1%len(uids)]
}

// changeRules rewrites the site's file again and again. Only the first user ever has priority, and
// no limit is so low that it rules a request out.
func (t *trial) changeRules(ctx context.Context) error {
	random := rand.New(rand.NewPCG(t.seed, 1<<32))
	for clock.Sleep(ctx, time.Duration(200+random.IntN(1000))*time.Millisecond) == nil {
		rules := fmt.Sprintf("[limits]\nmax_devices_per_user = %d\nmax_time = '%dh'\n[limits.users.%d]\nmax_devices = %d\npriority = %v\nuntil = %q\n",
			4+random.IntN(t.gpus-3), 1+random.IntN(2), users()[0], 4+random.IntN(t.gpus-3), random.IntN(2) == 0,
			time.Now().Add(time.Duration(random.IntN(3))*time.Second).Format(time.RFC3339))
		if err := writeForAll(t.dir+"/config.toml", rules); err != nil {
			return err
		}
		t.ruleChanges++
	}
	return nil
}

// countTurn counts a waiter's grant, if it came while every worker was still asking.
func (t *trial) countTurn(uid int) {
	if grants, _ := t.witness.counts(); grants < t.grants && uid >= firstUID && uid < firstUID+len(t.turns) {
		t.turns[uid-firstUID].Add(1)
	}
}

func (t *trial) checkTurns() error {
	many, few := t.turns[1].Load(), t.turns[2].Load()
	if many+few >= enoughTurns && float64(max(many, few)) > mostUneven*float64(min(many, few)) {
		return fmt.Errorf("the users without priority did not take turns: %d grants against %d", many, few)
	}
	return nil
}
