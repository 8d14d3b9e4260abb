package usage

import (
	"fmt"
	"math"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
)

// docs/dev/verdicts.md gives the reason for each limit.
const (
	flatOut        = 85  // percent of a core, a quota or the host
	mostWorkers    = 0.7 // of the active ones
	blockedShare   = 25  // percent of each active worker's time
	slowedShare    = 30  // percent of the time under load
	pageableRate   = 8e9 // bytes a second
	unusedTensor   = 1
	crippledLink   = 30 // percent of its best
	narrowedLink   = 55
	doublesInUse   = 5
	fullOfKernels  = 70
	nearlyAllOfIt  = 90
	leastCPUNeeded = 50 // percent of a core
)

// findings gives causes only where the verdict shows that something holds the device back.
func (e *evidence) findings(v Verdict) []Finding {
	var found []Finding
	add := func(f Finding, ok bool) bool {
		if ok {
			found = append(found, f)
		}
		return ok
	}
	if v == Unknown && !(e.of(load) >= starvedLoad && e.seconds >= shortestSeconds) {
		return nil
	}
	heldBack := v == Starved || v == Underfilled
	if v == Starved || v == Idle && e.occupied {
		onDisk := add(e.disk())
		if !add(e.workersFlatOut()) && v == Starved && !onDisk {
			add(e.cpu())
		}
	}
	if v == Idle {
		return found
	}
	if heldBack {
		add(e.transfer())
	}
	add(e.throttled())
	if !add(e.memory.leak("its memory", "look for tensors that are kept from step to step, such as a loss added up without .item()")) {
		add(e.hostMemory.leak("its job's host memory", "look for a list or cache that grows with each step, in the job or its workers"))
	}
	if v == Working {
		add(e.tensorUnused())
	}
	add(e.slowLink(heldBack))
	if heldBack && e.of(far) >= nearlyAllOfIt {
		add(Finding{
			Kind: FarCPUs, Evidence: "its job may use none of the CPUs next to it",
			Advice: "bind the job to the device's own CPUs, with numactl or Slurm's --gres-flags=enforce-binding",
		}, true)
	}
	return found
}

func (e *evidence) disk() (Finding, bool) {
	each := e.of(blocked) / max(e.of(activeWorkers), 1)
	// A rank also waits in this way for its GPU's driver.
	if !(each >= blockedShare) || e.of(activeWorkers) == 0 && e.of(readRate) == 0 {
		return Finding{}, false
	}
	f := Finding{Kind: Disk, Advice: "copy the data to a local SSD or /dev/shm, or pack small files into large ones"}
	f.Evidence = fmt.Sprintf("its job waits for the disk %.0f%% of the time", min(each, 100))
	if rate := e.of(readRate); rate > 0 {
		f.Evidence += ", reading " + units.Size(uint64(rate)) + "/s"
	}
	return f, true
}

// workersFlatOut ignores workers that sleep, since every job has helpers that do.
func (e *evidence) workersFlatOut() (Finding, bool) {
	if !(e.of(busyWorkers) >= mostWorkers*max(e.of(activeWorkers), 1)) {
		return Finding{}, false
	}
	n := int(math.Round(e.of(activeWorkers)))
	workers := "its worker is too busy"
	if n > 1 {
		workers = fmt.Sprintf("its %d workers are too busy", n)
	}
	if f, short := e.shortOfCores(); short {
		f.Evidence = workers + ", and " + f.Evidence
		return f, true
	}
	if each := (e.of(treeCPU) - e.of(rankCPU)) / e.of(activeWorkers); each > 0 {
		workers += fmt.Sprintf(" at %.0f%% CPU", each)
	}
	return Finding{Kind: CPU, Evidence: workers + e.spareCores(), Advice: "raise the data loader's number of workers"}, true
}

// cpu trusts a busy rank only because the device has gaps. A rank that waits for its device spins at 100% too.
func (e *evidence) cpu() (Finding, bool) {
	if f, short := e.shortOfCores(); short {
		return f, true
	}
	return Finding{
		Kind: CPU, Evidence: fmt.Sprintf("its main process is at %.0f%% CPU%s", e.of(rankCPU), e.spareCores()),
		Advice: "move work out of the main process: load data in workers, and do less in Python between steps",
	}, e.of(rankCPU) >= flatOut
}

func (e *evidence) shortOfCores() (Finding, bool) {
	if used, cores := e.of(jobCPU), e.of(quota); cores > 0 && used >= flatOut*cores {
		return Finding{
			Kind: CPU, Evidence: fmt.Sprintf("its job uses %.1f of the %.3g cores that it may use", used/100, cores),
			Advice: "give the job more cores, or make each sample cheaper to prepare",
		}, true
	}
	wanted := e.of(treeCPU) >= leastCPUNeeded || e.of(busyWorkers) >= mostWorkers
	return Finding{
		Kind: CPU, Evidence: fmt.Sprintf("the host's cores are %.0f%% busy", e.of(hostCPU)),
		Advice: "run less beside the job, or make each sample cheaper to prepare",
	}, wanted && e.of(hostCPU) >= nearlyAllOfIt
}

func (e *evidence) spareCores() string {
	spare := e.of(idleCores)
	if allowed := e.of(quota) - e.of(jobCPU)/100; allowed < spare {
		spare = allowed
	}
	if !(spare >= 1) {
		return ""
	}
	return ", with " + text.Count(int(spare), "core") + " to spare"
}

func (e *evidence) transfer() (Finding, bool) {
	rate := e.of(pcieRate)
	if !(rate >= pageableRate || rate >= e.underLoad(linkRate)/2) {
		return Finding{}, false
	}
	return Finding{
		Kind: Transfer, Evidence: "it moves " + units.Size(uint64(rate)) + "/s over PCIe",
		Advice: "keep data on the device, or copy it from pinned memory with non_blocking=True",
	}, true
}

func (e *evidence) throttled() (Finding, bool) {
	part := e.underLoad(slowed)
	return Finding{
		Kind: Throttled, Evidence: fmt.Sprintf("heat or its power supply slowed it for %.0f%% of its time under load", part),
		Advice: "have its cooling and power cables checked; until then, use another device",
	}, part >= slowedShare
}

// tensorUnused spares code in double precision, which has chosen its number format.
func (e *evidence) tensorUnused() (Finding, bool) {
	return Finding{
		Kind: TensorUnused, Evidence: fmt.Sprintf("%.0f%% of its SMs are active, but not its tensor cores", e.of(smActive)),
		Advice: "if it trains or runs a network, use torch.autocast with bfloat16, or allow TF32",
	}, e.of(smActive) >= fullOfKernels && e.of(tensorActive) < unusedTensor && !(e.of(fp64Active) >= doublesInUse)
}

// slowLink lets half a link pass unless the device is held back: many boards share lanes on purpose.
func (e *evidence) slowLink(heldBack bool) (Finding, bool) {
	part := e.underLoad(linkShare)
	return Finding{
		Kind: SlowLink, Evidence: fmt.Sprintf("under load its PCIe link runs at %.0f%% of its best speed", part),
		Advice: "have its slot, riser and BIOS settings checked",
	}, part <= crippledLink || heldBack && part <= narrowedLink
}
