package drm

import (
	"strconv"
	"strings"

	"github.com/devtop/devtop/devices"
)

// engine is one client's counter for one class of engine.
type engine struct {
	busy     uint64 // nanoseconds, or cycles if total is set
	total    uint64
	capacity uint64
}

// client is one opening of a card, however many descriptors and processes share it.
type client struct {
	id      string
	pid     int
	engines map[string]engine
	regions map[string]uint64
}

// parseClient reads the fields of /proc/PID/fdinfo/FD, as the kernel's drm-usage-stats describes them.
func parseClient(fields map[string]string) client {
	c := client{id: fields["drm-client-id"], engines: map[string]engine{}, regions: map[string]uint64{}}
	for key, value := range fields {
		n, ok := quantity(value)
		if !ok {
			continue
		}
		if name, found := strings.CutPrefix(key, "drm-engine-"); found && !strings.HasPrefix(name, "capacity-") {
			c.engines[name] = engine{busy: n}
		} else if name, found := strings.CutPrefix(key, "drm-cycles-"); found {
			if total, ok := quantity(fields["drm-total-cycles-"+name]); ok && fields["drm-engine-"+name] == "" {
				c.engines[name] = engine{busy: n, total: total}
			}
		} else if name, found := strings.CutPrefix(key, "drm-resident-"); found {
			c.regions[name] = n
		} else if name, found := strings.CutPrefix(key, "drm-memory-"); found && fields["drm-resident-"+name] == "" {
			c.regions[name] = n
		}
	}
	for name, e := range c.engines {
		capacity, _ := quantity(fields["drm-engine-capacity-"+name])
		e.capacity = max(capacity, 1)
		c.engines[name] = e
	}
	return c
}

func quantity(value string) (uint64, bool) {
	digits, unit, _ := strings.Cut(value, " ")
	n, err := strconv.ParseUint(digits, 10, 64)
	switch unit {
	case "", "ns":
		return n, err == nil
	case "KiB", "kB":
		return n << 10, err == nil
	case "MiB":
		return n << 20, err == nil
	}
	return 0, false
}

// memory adds the client's memory on the card, and that in the host if it is shared, to sum.
func (c client) memory(sum devices.Reading[uint64], shared bool) devices.Reading[uint64] {
	for region, bytes := range c.regions {
		kind := strings.TrimRight(region, "0123456789")
		if kind == "vram" || kind == "local" || shared && (kind == "gtt" || kind == "system") {
			sum = devices.Known(sum.Or(0) + bytes)
		}
	}
	return sum
}

// work returns the client's lifetime use of the engines that compute, and of those that draw or
// handle video. Copying serves both.
func (c client) work() (computed, drawn uint64) {
	for name, e := range c.engines {
		switch name {
		case "compute", "ccs":
			computed += e.busy
		case "copy", "bcs", "dma":
		default:
			drawn += e.busy
		}
	}
	return computed, drawn
}
