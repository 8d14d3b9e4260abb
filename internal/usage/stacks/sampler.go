package stacks

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/devtop/devtop/internal/host/procinfo"
)

const (
	// longestRound is how long one py-spy runs. Workers come and go, so they are looked for again after it.
	longestRound = 4 * time.Second
	// maxProcesses is how many are read at once: the ranks first, and then their workers in turn.
	maxProcesses = 64
)

// Sampler gathers samples of ranks and their workers. The zero value is ready. It is not safe for concurrent use.
type Sampler struct {
	// Supervises says that this process is the job's supervisor, which has nobody to ask.
	Supervises bool

	family procinfo.Family
	ranks  map[int]*rank
}

// process is what has been seen of one.
type process struct {
	python
	threads map[thread]tally
	err     error
}

type rank struct {
	process
	number int
	// workers has only those of the latest round in which any was at work.
	workers []*process
}

// Round samples those of the ranks that are the user's own Pythons, and their workers, for a few
// seconds or until ctx ends. It returns sooner if there is nothing to read.
func (s *Sampler) Round(ctx context.Context, pids []int) {
	ctx, cancel := context.WithTimeout(ctx, longestRound)
	defer cancel()
	ranks := s.find(pids)
	if len(ranks) == 0 {
		return
	}
	var reading sync.WaitGroup
	for _, r := range ranks {
		reading.Go(func() { s.read(ctx, &r.process) })
	}
	_ = s.family.Scan() // the ranks were just found there
	workers := make([][]*process, len(ranks))
	for i, r := range ranks {
		workers[i] = s.workersOf(r, pids, (maxProcesses-len(ranks))/len(ranks))
		for _, w := range workers[i] {
			reading.Go(func() { s.read(ctx, w) })
		}
	}
	reading.Wait()
	for i, r := range ranks {
		if slices.ContainsFunc(workers[i], func(w *process) bool { return w.main().ownSamples() > 0 }) {
			r.workers = workers[i]
		}
	}
}

func (s *Sampler) find(pids []int) (ranks []*rank) {
	if s.ranks == nil {
		s.ranks = map[int]*rank{}
	}
	for _, pid := range pids {
		p, found := findPython(pid)
		if !found || len(ranks) == maxProcesses {
			continue
		}
		if s.ranks[pid] == nil || s.ranks[pid].birth != p.birth {
			s.ranks[pid] = &rank{process: process{python: p}, number: rankNumber(pid)}
		}
		if !slices.Contains(ranks, s.ranks[pid]) {
			ranks = append(ranks, s.ranks[pid])
		}
	}
	return ranks
}

func (s *Sampler) workersOf(r *rank, ranks []int, room int) (workers []*process) {
	s.family.Walk([]int{r.pid}, func(pid int) bool {
		if pid == r.pid {
			return true
		}
		// torch.compile keeps dozens of idle processes, which would leave no room for the loader's.
		found, _ := procinfo.Find(pid)
		if len(workers) == room || slices.Contains(ranks, pid) || containsAny(found.Command, "compile_worker", "resource_tracker") {
			return false
		}
		if i := slices.IndexFunc(r.workers, func(w *process) bool { return w.pid == pid && w.birth == found.Birth }); i >= 0 {
			workers = append(workers, r.workers[i])
		} else if p, is := findPython(pid); is {
			workers = append(workers, &process{python: p})
		}
		return true
	})
	return workers
}

func (s *Sampler) read(ctx context.Context, p *process) {
	var output []byte
	var err error
	switch {
	case mayRead(p.pid):
		output, err = record(ctx, p.pid, s.Supervises && yamaScope() == "1")
	case s.Supervises:
		err = refusal(yamaScope())
	default:
		output, err = askSupervisor(ctx, p.pid)
	}
	var threads map[thread]tally
	if err == nil {
		threads, err = parse(output, p.source())
	}
	p.err = cmp.Or(p.err, err) // a last round that was cut short says less
	if p.threads == nil {
		p.threads = map[thread]tally{}
	}
	for t, counts := range threads {
		if p.threads[t] == nil {
			p.threads[t] = tally{}
		}
		for at, count := range counts {
			at.File = p.shorten(at.File)
			p.threads[t][at] += count
		}
	}
}
