package metrics

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
)

// page is one scrape's answer in Prometheus's text format, by metric name. Prometheus's own client
// would link protobuf into every devtop, which then takes 2 MiB more memory.
type page map[string]family

// family is the series of one metric.
type family struct {
	kind, help string
	// values is by the labels as they are written, since Prometheus refuses a series that comes twice.
	values map[string]float64
}

func (p page) String() string {
	var out strings.Builder
	for _, name := range slices.Sorted(maps.Keys(p)) {
		f := p[name]
		fmt.Fprintf(&out, "# HELP %s %s\n# TYPE %s %s\n", name, f.help, name, f.kind)
		for _, labels := range slices.Sorted(maps.Keys(f.values)) {
			fmt.Fprintf(&out, "%s%s %g\n", name, labels, f.values[labels])
		}
	}
	return out.String()
}

// scope is a set of labels under which to add series to a page.
type scope struct {
	page   page
	labels []string
}

// A cleaned text has no newline, which is the only other character to escape.
var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (s scope) with(name, value string) scope {
	return scope{s.page, append(slices.Clip(s.labels), name+`="`+escaper.Replace(text.Clean(value))+`"`)}
}

func (s scope) add(kind, name, help string, value float64) {
	name = "devtop_" + name
	if _, exists := s.page[name]; !exists {
		s.page[name] = family{kind, help, map[string]float64{}}
	}
	labels := ""
	if len(s.labels) > 0 {
		labels = "{" + strings.Join(slices.Sorted(slices.Values(s.labels)), ",") + "}"
	}
	s.page[name].values[labels] = value
}

func (s scope) gauge(name, help string, value float64) { s.add("gauge", name, help, value) }

func (s scope) reading(name, help string, r devices.Reading[float64]) {
	if value, known := r.Get(); known {
		s.gauge(name, help, value)
	}
}

func (s scope) flag(name, help string, set bool) {
	value := 0.0
	if set {
		value = 1
	}
	s.gauge(name, help, value)
}
