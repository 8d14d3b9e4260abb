//go:build linux && cgo

package nvidia

/*
static int get_metrics(void *function, void *query) { return ((int (*)(void *))function)(query); }
*/
import "C"

import (
	"reflect"
	"unsafe"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// metricsQuery is nvmlGpmMetricsGet_t. go-nvml's wrapper makes a new one of 20 KiB at each call,
// which would be a large part of all that the monitor allocates.
type metricsQuery struct {
	version, count uint32
	older, newer   unsafe.Pointer
	metrics        [len(nvml.GpmMetricsGetType{}.Metrics)]nvml.GpmMetric
}

// ask fills in q.metrics, in the order of gpmMetrics.
func (q *metricsQuery) ask(function unsafe.Pointer, older, newer nvml.GpmSample) nvml.Return {
	handle := func(sample nvml.GpmSample) unsafe.Pointer {
		return reflect.ValueOf(sample).FieldByName("Handle").UnsafePointer()
	}
	q.version, q.count, q.older, q.newer = nvml.GPM_METRICS_GET_VERSION, uint32(len(gpmMetrics)), handle(older), handle(newer)
	for i, metric := range gpmMetrics {
		q.metrics[i] = nvml.GpmMetric{MetricId: uint32(metric.id)}
	}
	return nvml.Return(C.get_metrics(function, unsafe.Pointer(q)))
}
