//go:build linux && cgo

package nvidia

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/naming"
)

const (
	uncorrectedErrors = "ecc_uncorrected_errors"
	resetAdvice       = "run `sudo nvidia-smi --gpu-reset` or reboot"
)

// throttleNames names the bits of the clock event reasons, lowest first. Being idle is no throttle.
var throttleNames = [...]string{
	"", "application clocks", "power cap", "hardware slowdown", "sync boost", "software thermal",
	"hardware thermal", "power brake", "display clocks", "board limit", "reliability",
}

// recoveryAction is what the driver says that a GPU needs.
type recoveryAction struct {
	name, advice string
	isReset      bool
}

// recoveryActions is in the order of nvmlDeviceGpuRecoveryAction_t.
var recoveryActions = [...]recoveryAction{
	{name: "none"},
	{"reset", "the driver asks for a reset: " + resetAdvice, true},
	{"reboot", "the driver asks for a reboot", false},
	{"drain", "the driver asks to drain it: stop the jobs that use it with other GPUs", false},
	{"drain and reset", "the driver asks to drain and reset it: let its jobs end, then " + resetAdvice, true},
	{"recover IMEX domain", "the driver asks to recover the IMEX domain: see the nvidia-imex service", false},
	{"bus reset", "the driver asks for a reset of its PCIe bus, or a reboot", true},
	{"system reboot", "the driver asks for a reboot of the whole system", false},
}

func (g *gpu) readThrottle(s *devices.Sample) {
	reasons, ok := ask(g.calls, "nvmlDeviceGetCurrentClocksEventReasons", g.device.GetCurrentClocksEventReasons)
	if !ok {
		reasons, ok = ask(g.calls, "nvmlDeviceGetCurrentClocksThrottleReasons", g.device.GetCurrentClocksThrottleReasons)
	}
	if ok {
		s.Labels["throttle_reasons"], s.Slowdown = describeThrottle(reasons), describeSlowdown(reasons)
	}
}

// describeSlowdown leaves out software thermal slowdown, which some cool laptops always report.
func describeSlowdown(reasons uint64) string {
	switch {
	case reasons&nvml.ClocksThrottleReasonHwPowerBrakeSlowdown != 0:
		return "power brake"
	case reasons&nvml.ClocksThrottleReasonHwThermalSlowdown != 0:
		return "thermal throttling"
	case reasons&nvml.ClocksThrottleReasonHwSlowdown != 0:
		return "hardware slowdown"
	}
	return ""
}

func describeThrottle(reasons uint64) string {
	var names []string
	for bit, name := range throttleNames {
		if reasons&(1<<bit) != 0 && name != "" {
			names = append(names, name)
		}
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// judgeHealth needs the sample's fields and settings.
func (g *gpu) judgeHealth(s *devices.Sample) {
	var faults []string
	if n := int(s.Extra[uncorrectedErrors]); n > 0 {
		faults = append(faults, text.Count(n, "uncorrected ECC error"))
	}
	remapping, recovery := g.readRemapping(s), g.readRecovery(s)
	xid, xidNeedsReset := g.xids.judge(s, recovery.advice != "")
	g.needsReset = recovery.isReset || xidNeedsReset
	faults = append(faults, remapping, fabricFaults[s.Labels[naming.Fabric]], recovery.advice, xid)
	if faults = slices.DeleteFunc(faults, func(fault string) bool { return fault == "" }); len(faults) > 0 {
		s.Health, s.HealthNote = devices.HealthDegraded, strings.Join(faults, "; ")
		if s.Slowdown != "" { // no fault by itself, but part of the picture
			s.HealthNote = s.Slowdown + ", " + s.HealthNote
		}
	}
}

// readRemapping reports on the spare rows that take the place of faulty memory.
func (g *gpu) readRemapping(s *devices.Sample) (fault string) {
	failure, known := g.fields.value(nvml.FI_DEV_REMAPPED_FAILURE).Get()
	failed, pending := failure != 0, g.fields.value(nvml.FI_DEV_REMAPPED_PENDING).Or(0) != 0
	known = known || g.calls.do("nvmlDeviceGetRemappedRows", func() (code nvml.Return) {
		_, _, pending, failed, code = g.device.GetRemappedRows()
		return code
	})
	switch {
	case !known:
	case failed:
		s.Labels[naming.RowRemapping] = naming.Failed
		return "row remapping failed: its memory cannot be repaired, so have the GPU replaced"
	case pending:
		s.Labels[naming.RowRemapping] = naming.Pending
	default:
		s.Labels[naming.RowRemapping] = naming.OK
	}
	return ""
}

func (g *gpu) readRecovery(s *devices.Sample) (action recoveryAction) {
	value, known := g.fields.value(nvml.FI_DEV_GET_GPU_RECOVERY_ACTION).Get()
	if !known {
		return action
	}
	if value < float64(len(recoveryActions)) {
		action = recoveryActions[int(value)]
	} else {
		action.name = fmt.Sprintf("action %.0f", value)
		action.advice = "the driver asks for recovery " + action.name + ": see `nvidia-smi -q`"
	}
	s.Labels[naming.RecoveryAction] = action.name
	return action
}

// The fabric is the network of NVSwitches. Until a GPU has joined it, CUDA fails with error 802.
var fabricFaults = map[string]string{
	naming.Pending: "its NVLink fabric is not ready, so jobs would fail: start Fabric Manager (nvidia-fabricmanager)",
	naming.Failed:  "it failed to join its NVLink fabric: see the log of Fabric Manager (nvidia-fabricmanager)",
}

func (g *gpu) readFabric(s *devices.Sample) {
	info, ok := ask(g.calls, "nvmlDeviceGetGpuFabricInfoV", g.device.GetGpuFabricInfoV().V2)
	if !ok {
		old, _ := ask(g.calls, "nvmlDeviceGetGpuFabricInfo", g.device.GetGpuFabricInfo)
		info.State, info.Status = old.State, old.Status
	}
	switch status := nvml.Return(info.Status); {
	case info.State == nvml.GPU_FABRIC_STATE_NOT_SUPPORTED || status == nvml.ERROR_NOT_SUPPORTED:
		g.noFabric = g.calls.last == nvml.SUCCESS
	case info.State != nvml.GPU_FABRIC_STATE_COMPLETED:
		s.Labels[naming.Fabric] = naming.Pending
	case status != nvml.SUCCESS:
		s.Labels[naming.Fabric] = naming.Failed
	default:
		s.Labels[naming.Fabric] = naming.OK
	}
}

// eccErrors counts since the driver was loaded, so that a repaired GPU is not marked for life.
func (g *gpu) eccErrors(kind nvml.MemoryErrorType) devices.Reading[float64] {
	name := "nvmlDeviceGetTotalEccErrors/corrected"
	if kind == nvml.MEMORY_ERROR_TYPE_UNCORRECTED {
		name = "nvmlDeviceGetTotalEccErrors/uncorrected"
	}
	return number(g.calls, name, func() (uint64, nvml.Return) { return g.device.GetTotalEccErrors(kind, nvml.VOLATILE_ECC) })
}
