package devices

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
)

// Report describes one device. Its String method gives the readable form.
type Report struct {
	Info
	Health           Health          `json:"health"`
	MemoryTotalBytes Reading[uint64] `json:"memory_total_bytes"`
	MemoryFreeBytes  Reading[uint64] `json:"memory_free_bytes"`
	// Attributes, in a verbose report, come from the compute driver: for CUDA, the number of
	// multiprocessors, the warp size, the threads and shared memory per block, and more.
	Attributes map[string]int64 `json:"attributes,omitempty"`
	// Missing says why some of it is unknown.
	Missing string `json:"missing,omitempty"`
}

// Describe reports on the one device that name means to [System.Find].
// A verbose report loads the compute driver, but creates no context.
func (s *System) Describe(ctx context.Context, name string, verbose bool) (Report, error) {
	var q query
	if verbose {
		q.Detail = Full // which has the properties that choosing a device does not need
	}
	v, items, err := s.readNamed(ctx, q, []string{name})
	if err != nil {
		return Report{}, err
	}
	if len(items) != 1 {
		return Report{}, invalid("%q names %d devices: name one", name, len(items))
	}
	_, d, err := v.resolve(items[0])
	if err != nil {
		return Report{}, err
	}
	r := Report{Info: d.Info, Health: d.Health, MemoryTotalBytes: d.MemoryTotalBytes, MemoryFreeBytes: d.MemoryFreeBytes}
	if d.Health != HealthOK && d.Health != HealthDegraded {
		r.Missing = withNote(string(d.Health), d.HealthNote)
	} else if verbose {
		var attributes map[string]int64
		err := s.pool.do(ctx, d.Info, func(b Backend, device Info) (err error) {
			if describer, ok := b.(Describer); ok {
				attributes, err = describer.Attributes(ctx, device)
			}
			return err
		})
		if err != nil {
			r.Missing = err.Error()
		} else {
			r.Attributes = attributes
		}
	}
	return r, nil
}

// GPUProperties is the brief report on a GPU: its memory, cores and compute capability.
// For the CPU it fails with [ErrInvalid].
func (s *System) GPUProperties(ctx context.Context, d Device) (Report, error) {
	if d.IsCPU() {
		return Report{}, invalid("the CPU has no GPU properties")
	}
	return s.Describe(ctx, s.indexed(d).String(), false)
}

func (r Report) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s  %s\n", text.Clean(r.ID), text.Clean(r.Name))
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	row := func(name, value string) {
		if value != "" {
			fmt.Fprintf(table, "  %s\t%s\n", text.Clean(strings.ReplaceAll(name, "_", " ")), text.Clean(value))
		}
	}
	memory := "unknown"
	if total, ok := r.MemoryTotalBytes.Get(); ok {
		memory = fmt.Sprintf("%d MiB", total/units.MiB)
	}
	if free, ok := r.MemoryFreeBytes.Get(); ok {
		memory += fmt.Sprintf(", %d MiB free", free/units.MiB)
	}
	if r.SharedMemory {
		memory += ", shared with the host"
	}
	row("key", r.Key)
	row("part of", r.Parent)
	row("health", string(r.Health))
	row("memory", memory)
	row("cores", r.Cores.text())
	row("compute capability", r.ComputeCapability)
	row("driver", r.Driver)
	row("PCI address", r.PCIAddress)
	row("NUMA node", r.NUMANode.text())
	row("nearest CPUs", r.CPUAffinity)
	for _, name := range slices.Sorted(maps.Keys(r.Properties)) {
		row(name, r.Properties[name])
	}
	for _, name := range slices.Sorted(maps.Keys(r.Attributes)) {
		row(name, fmt.Sprint(r.Attributes[name]))
	}
	row("missing", r.Missing)
	_ = table.Flush() // a strings.Builder cannot fail
	return b.String()
}

func (r Reading[T]) text() string {
	if !r.known {
		return ""
	}
	return fmt.Sprint(r.value)
}
