package devices

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	closeTimeout = 200 * time.Millisecond
	// callTimeout bounds a call that the user asked for, such as emptying a cache.
	callTimeout = 15 * time.Second
	// A call that takes longer than slowCall is logged.
	slowCall = 100 * time.Millisecond
	// Cards slow down for a moment in normal work. For longer, it is a fault of power or cooling.
	lastingSlowdown = 10 * time.Second
)

// pool makes driver calls in goroutines of its own, because a cgo call cannot be cancelled.
// Callers wait for as long as they care to; a call that hangs costs one thread.
type pool struct {
	ctx    context.Context
	cancel context.CancelFunc
	logger *slog.Logger

	mu      sync.Mutex
	changed chan struct{} // closed and replaced whenever a call returns
	drivers []*driver
	paths   map[[2]string]*path
	watched bool // a live look has been made
}

// driver is the state of one back end.
type driver struct {
	name          string
	backend       Backend
	started       time.Time // when Probe was last called
	probing       bool
	probed        bool // Probe has returned at least once
	err           error
	sensors       []*sensor
	inFlight      int
	closeWhenIdle bool // the pool was closed during one of its calls

	firstContact progress // of its devices' first samples
	announced    bool     // the user has been told that it is slow to start
}

// sensor is the state of one device.
type sensor struct {
	info            Info // as Probe gave it
	id              string
	latest          Sample
	detail          Detail
	asked, answered time.Time
	busy            bool
	hung            bool      // the call in flight is past its deadline
	slowSince       time.Time // when its present slowdown was first seen
}

func newPool(backends map[string]Backend, logger *slog.Logger) *pool {
	p := &pool{logger: logger, changed: make(chan struct{}), paths: map[[2]string]*path{}}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	for _, name := range slices.Sorted(maps.Keys(backends)) {
		p.drivers = append(p.drivers, &driver{name: name, backend: backends[name]})
	}
	return p
}

// call runs work without the lock, then finish with it. The caller holds the lock.
func (p *pool) call(d *driver, what string, work func() error, finish func(error)) {
	d.inFlight++
	go func() {
		began := time.Now()
		err := recovering(work)
		if took := time.Since(began); took >= slowCall {
			p.logger.Debug("slow driver call", "driver", d.name, "call", what, "took", took.Round(time.Millisecond))
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		d.inFlight--
		finish(err)
		if d.closeWhenIdle && d.inFlight == 0 && d.loaded() {
			d.closeWhenIdle = false
			p.call(d, "close", d.backend.Close, func(error) {}) // nobody is left to tell
		}
		close(p.changed)
		p.changed = make(chan struct{})
	}()
}

func recovering(work func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("the back end panicked: %v", r)
		}
	}()
	return work()
}

// sleep releases the lock until a call returns, the deadline passes or ctx ends.
func (p *pool) sleep(ctx context.Context, deadline time.Time) {
	changed := p.changed
	p.mu.Unlock()
	defer p.mu.Lock()
	select {
	case <-changed:
	case <-time.After(time.Until(deadline)):
	case <-ctx.Done():
	}
}

// await sleeps until done, and reports whether that came about in time.
func (p *pool) await(ctx context.Context, deadline time.Time, done func() bool) bool {
	for !done() {
		if ctx.Err() != nil || !time.Now().Before(deadline) {
			return false
		}
		p.sleep(ctx, deadline)
	}
	return true
}

// dueForRetry reports whether to ask again a back end that found nothing. Other people's back ends
// are promised a single Probe, and a secondary one is costly to start.
func (d *driver) dueForRetry(now time.Time) bool {
	if d.probing || d.err == nil || len(d.sensors) > 0 {
		return false
	}
	interval := brokenRetryInterval
	if errors.Is(d.err, ErrAbsent) {
		interval = absentRetryInterval
	}
	return now.Sub(d.started) >= interval && slices.ContainsFunc(automaticTypes, func(t Type) bool { return backendNames[t] == d.name })
}

func (p *pool) probe(d *driver) {
	d.started, d.probing = time.Now(), true
	var found []Info
	p.call(d, "start", func() (err error) {
		found, err = d.backend.Probe(p.ctx)
		return err
	}, func(err error) {
		if !d.probed || len(found) > 0 {
			p.logger.Debug("looked for devices", "driver", d.name, "found", len(found), "error", err)
		}
		d.probing = false
		d.probed = true
		d.err = err
		for _, info := range found {
			s := &sensor{info: info, id: p.unusedID(info)}
			s.latest = s.complete(d, Sample{Info: info})
			d.sensors = append(d.sensors, s)
		}
	})
}

// unusedID moves a device up if another back end has taken its number.
func (p *pool) unusedID(info Info) string {
	taken := func(id string) bool {
		return slices.ContainsFunc(p.drivers, func(d *driver) bool {
			return slices.ContainsFunc(d.sensors, func(s *sensor) bool { return s.id == id })
		})
	}
	id := info.ID
	for index := 0; taken(id); index++ {
		id = fmt.Sprintf("%v:%d", info.Device().Type(), index)
	}
	return id
}

// ask starts the call that reads s. An overview serves only at brief detail.
func (p *pool) ask(d *driver, s *sensor, detail Detail, overview bool) {
	s.busy, s.asked = true, time.Now()
	var sample Sample
	work := func() (err error) {
		if backend, can := d.backend.(overviewSampler); can && overview && detail == Brief {
			sample, err = backend.SampleOverview(p.ctx, s.info)
		} else {
			sample, err = d.backend.Sample(p.ctx, s.info, detail)
		}
		return err
	}
	p.call(d, "sample "+s.id, work, func(err error) {
		if s.answered.IsZero() {
			defer d.firstContact.add(s)
		}
		s.busy = false
		s.hung = false
		s.answered = time.Now()
		s.detail = detail
		if err != nil {
			s.latest = s.stale(err.Error())
			return
		}
		if sample.ID == "" {
			sample.Info = s.info
		}
		sample.ReadAt, sample.ReadTook = s.answered, s.answered.Sub(s.asked)
		s.latest = s.complete(d, sample)
		s.watchSlowdown()
	})
}

// watchSlowdown makes the latest sample degraded if the device has been slowed in every one for a while.
func (s *sensor) watchSlowdown() {
	switch {
	case s.latest.Slowdown == "":
		s.slowSince = time.Time{}
	case s.slowSince.IsZero():
		s.slowSince = s.answered
	case s.answered.Sub(s.slowSince) >= lastingSlowdown && s.latest.Health == HealthOK:
		degrade := func(sample *Sample) { sample.Health, sample.HealthNote = HealthDegraded, s.latest.Slowdown }
		degrade(&s.latest)
		for i := range s.latest.Parts {
			degrade(&s.latest.Parts[i])
		}
	}
}

// stale returns what is still true of a device that gives no answer.
func (s *sensor) stale(cause string) Sample {
	return Sample{Info: s.latest.Info, MemoryTotalBytes: s.latest.MemoryTotalBytes, Health: HealthStale, HealthNote: cause, ReadAt: s.latest.ReadAt}
}

func (s *sensor) complete(d *driver, sample Sample) Sample {
	sample.ID = s.id
	sample.derive(d.name)
	sample.Parts = slices.Clone(sample.Parts)
	for i := range sample.Parts {
		sample.Parts[i].Parent, sample.Parts[i].ReadAt = sample.Key, sample.ReadAt
		sample.Parts[i].derive(d.name)
	}
	return sample
}

// derive fills in what a back end may leave out.
func (s *Sample) derive(backend string) {
	s.Backend = backend
	s.Key = cmp.Or(s.Key, s.PCIAddress, s.ID)
	s.Health = cmp.Or(s.Health, HealthOK)
	if used, total := s.MemoryUsedBytes, s.MemoryTotalBytes; !s.MemoryFreeBytes.known && used.known && total.known {
		s.MemoryFreeBytes = Known(total.value - min(used.value, total.value))
	}
}

func (p *pool) driver(name string) *driver {
	return p.drivers[slices.IndexFunc(p.drivers, func(d *driver) bool { return d.name == name })]
}

// do runs one call on a device's back end, and gives up on it when ctx ends or the driver is too slow.
func (p *pool) do(ctx context.Context, device Info, work func(Backend, Info) error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return ErrClosed
	}
	d, done := p.driver(device.Backend), false
	device = d.ownInfo(device)
	var result error
	p.call(d, "request "+device.ID, func() error { return work(d.backend, device) }, func(err error) { done, result = true, err })
	if !p.await(ctx, time.Now().Add(callTimeout), func() bool { return done }) {
		result = cmp.Or(ctx.Err(), errors.New("the driver is not answering"))
	}
	if result != nil {
		return &BackendError{d.name, result}
	}
	return nil
}

func (d *driver) loaded() bool { return d.probed && (d.err == nil || len(d.sensors) > 0) }

// ownInfo gives a device back the ID that its back end knows it by.
func (d *driver) ownInfo(device Info) Info {
	for _, s := range d.sensors {
		if s.id == device.ID {
			device.ID = s.info.ID
			break
		}
	}
	return device
}

func (p *pool) close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return nil
	}
	p.cancel()
	var errs []error
	deadline := time.Now().Add(closeTimeout)
	for _, d := range p.drivers {
		idle := func() bool { return d.inFlight == 0 }
		hung := slices.ContainsFunc(d.sensors, func(s *sensor) bool { return s.hung })
		d.closeWhenIdle = hung || !p.await(context.Background(), deadline, idle)
		if d.closeWhenIdle || !d.loaded() {
			continue
		}
		p.call(d, "close", d.backend.Close, func(err error) { errs = append(errs, err) })
		p.await(context.Background(), time.Now().Add(answerTimeout), idle)
	}
	return errors.Join(errs...)
}
