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
	// shares stands in for engines where the kernel gives each one's recent load, and no counter.
	shares map[string]float64
	// display says that it has the card's main node open, which only programs that drive a screen do.
	display bool
}

// parseClient reads the fields of /proc/PID/fdinfo/FD, as the kernel's drm-usage-stats describes them.
func parseClient(fields map[string]string) client {
	if fields["vram mem"] != "" {
		return parseOldAMDClient(fields)
	}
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

// parseOldAMDClient reads what amdgpu wrote from Linux 5.14 to 5.18: "vram mem: 4 kB", and a line
// such as "gfx0: 2.50%" for each ring that was used lately.
func parseOldAMDClient(fields map[string]string) client {
	c := client{id: strings.TrimLeft(fields["pasid"], "0"), regions: map[string]uint64{}, shares: map[string]float64{}}
	for key, value := range fields {
		if region, found := strings.CutSuffix(key, " mem"); found {
			if n, ok := quantity(value); ok {
				c.regions[region] = n
			}
		} else if digits, found := strings.CutSuffix(value, "%"); found && key != "" {
			if percent, err := strconv.ParseFloat(digits, 64); err == nil && percent >= 0 {
				c.shares[key[:len(key)-1]] += min(percent/100, 1)
			}
		}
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
	count := func(name string, busy uint64) {
		switch name {
		case "compute", "ccs":
			computed += busy
		case "copy", "bcs", "dma":
		default:
			drawn += busy
		}
	}
	for name, e := range c.engines {
		count(name, e.busy)
	}
	for name, share := range c.shares {
		count(name, uint64(share*1e9))
	}
	return computed, drawn
}
