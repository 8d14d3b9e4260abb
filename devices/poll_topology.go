package devices

import (
	"context"
	"time"
)

const (
	sameNodeDistance  = 40
	otherNodeDistance = 50
	linkRetryInterval = 10 * time.Second
)

// path is the latest Link call made for a pair of devices.
type path struct {
	asked time.Time
	link  Reading[Link]
	done  bool
}

func (p *path) dueForRetry() bool {
	return p.done && !p.link.known && time.Since(p.asked) >= linkRetryInterval
}

// pathBetween starts the call for a pair if need be. It returns nil if there is none to make.
func (p *pool) pathBetween(a, b Status) *path {
	if a.Key > b.Key {
		a, b = b, a
	}
	if known, asked := p.paths[[2]string{a.Key, b.Key}]; asked && !known.dueForRetry() {
		return known
	}
	answers := func(s Status) bool { return s.Parent == "" && (s.Health == HealthOK || s.Health == HealthDegraded) }
	d := p.driver(a.Backend)
	linker, ok := d.backend.(Linker)
	if !ok || a.Key == b.Key || a.Backend != b.Backend || !answers(a) || !answers(b) || p.ctx.Err() != nil {
		return nil
	}
	found := &path{asked: time.Now()}
	from := d.ownInfo(a.Info)
	to := d.ownInfo(b.Info)
	p.paths[[2]string{a.Key, b.Key}] = found
	var link Link
	p.call(d, "link "+a.ID+" "+b.ID, func() (err error) {
		link, err = linker.Link(p.ctx, from, to)
		return err
	}, func(err error) { found.link, found.done = KnownIf(link, err == nil), true })
	return found
}

// links returns the known paths from one device to the others.
func (p *pool) links(ctx context.Context, from Status, others []Status, live bool) []Link {
	p.mu.Lock()
	defer p.mu.Unlock()
	timeout := stragglerTimeout
	if live {
		timeout = liveStragglerTimeout
	}
	paths := make([]*path, len(others))
	for i, to := range others {
		paths[i] = p.pathBetween(from, to)
	}
	var links []Link
	for i, found := range paths {
		if found != nil && p.await(ctx, found.asked.Add(timeout), func() bool { return found.done }) && found.link.known {
			link := found.link.value
			link.To = others[i].ID
			links = append(links, link)
		}
	}
	return links
}

// distances measures between the given slots, going by NUMA nodes where the back end cannot say.
func (s *System) distances(ctx context.Context, all []Status, slots []int) func(a, b int) int {
	var candidates []Status
	for _, slot := range slots {
		candidates = append(candidates, all[slot])
	}
	known := map[[2]string]int{}
	for _, from := range candidates {
		for _, link := range s.pool.links(ctx, from, candidates, false) {
			known[[2]string{from.ID, link.To}] = link.Distance
		}
	}
	return func(a, b int) int {
		if distance, ok := known[[2]string{all[a].ID, all[b].ID}]; ok {
			return distance
		}
		if all[a].NUMANode == all[b].NUMANode {
			return sameNodeDistance
		}
		return otherNodeDistance
	}
}
