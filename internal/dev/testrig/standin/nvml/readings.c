/* Readings. Part of nvml.c. */

/* A triangle wave from 0 up to amplitude and back, stepping four times a
 * second, at a different phase on each GPU. Always 0 when frozen. */
static unsigned drift(const struct gpu *g, unsigned amplitude, unsigned period_s) {
    if (config.frozen)
        return 0;
    unsigned steps = period_s * 4, at = (elapsed_ms() / 250 + 7 * g->index) % steps;
    return amplitude * 2 * (at < steps / 2 ? at : steps - at) / steps;
}

/* Utilisation in percent. Most other readings follow from it. */
static unsigned load(const struct gpu *g) {
    if (g->idle)
        return 0;
    unsigned peak = 95 - 5 * (g->index % 16);
    return peak - drift(g, peak * 3 / 5, 11 + g->index % 8);
}

static unsigned temperature(const struct gpu *g) { return g->hot ? 91 : 30 + load(g) / 2; }
static unsigned fan_speed(const struct gpu *g) { return g->hot ? 100 : 25 + load(g) / 2; }
static nvmlPstates_t pstate(const struct gpu *g) { return g->idle ? NVML_PSTATE_8 : NVML_PSTATE_0; }

static unsigned max_clock(nvmlClockType_t type) {
    return type == NVML_CLOCK_MEM ? 2619 : type == NVML_CLOCK_VIDEO ? 1545 : 1980;
}

static unsigned current_clock(const struct gpu *g, nvmlClockType_t type) {
    if (type == NVML_CLOCK_MEM) return max_clock(type);
    if (g->idle) return 345;
    if (g->hot) return 1110;
    return max_clock(type) - 15 * drift(g, 8, 13);
}

#define THERMAL_REASONS                                                                \
    (nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown | \
     nvmlClocksThrottleReasonHwSlowdown)

static u64 clock_reasons(const struct gpu *g) {
    return (g->hot ? THERMAL_REASONS : 0) | (g->idle ? nvmlClocksEventReasonGpuIdle : 0);
}

static unsigned total_mib(const struct nvmlDevice_st *d) {
    return d->mig < 0 ? TOTAL_MIB : mig_profiles[d->mig].total_mib;
}

static unsigned reserved_mib(const struct nvmlDevice_st *d) { return d->mig < 0 ? RESERVED_MIB : 0; }

/* Allocated memory, not counting what the driver reserves. */
static unsigned used_mib(const struct nvmlDevice_st *d) {
    const struct gpu *g = d->gpu;
    if (g->idle)
        return 1;
    if (d->mig >= 0)
        return mig_profiles[d->mig].used_mib;
    if (!g->mig)
        return 8000 * (1 + g->index % 8) + drift(g, 2000, 29);
    unsigned sum = 0;
    for (int m = 0; m < MIG_DEVICES; m++)
        sum += mig_profiles[m].used_mib;
    return sum;
}

/* Splits total among n processes in the ratio n : n-1 : ... : 1. */
static unsigned share(unsigned total, unsigned j, unsigned n) {
    return 2ULL * total * (n - j) / ((u64)n * (n + 1));
}

static unsigned pid_of(const struct process *p) { return pid_slots ? pid_slots[p->slot] : p->pid; }

/* The j-th process of a GPU. Under MIG it runs on MIG device j % MIG_DEVICES. */
static nvmlProcessInfo_t process_info(const struct gpu *g, unsigned j) {
    nvmlProcessInfo_t info = {pid_of(&g->processes[j]), 0, NO_INSTANCE, NO_INSTANCE};
    if (g->mig) {
        unsigned m = j % MIG_DEVICES, n = (g->process_count - m + MIG_DEVICES - 1) / MIG_DEVICES;
        info.usedGpuMemory = MIB * share(used_mib(&g->parts[m]), j / MIG_DEVICES, n);
        info.gpuInstanceId = mig_profiles[m].instance_id;
        info.computeInstanceId = 0;
    } else {
        info.usedGpuMemory = MIB * share(used_mib(&g->whole), j, g->process_count);
    }
    if (config.procmem_na)
        info.usedGpuMemory = (u64)NVML_VALUE_NOT_AVAILABLE;
    return info;
}

static unsigned pci_bus(const struct gpu *g) { return 0x10 + 3 * g->index; }

/* The first half of the GPUs is on NUMA node 0 and the rest on node 1. */
static unsigned numa_node(const struct gpu *g) { return g->index >= (gpu_count + 1) / 2; }

/* UUIDs differ from their first digits on, so that short prefixes are unique. */
static void format_uuid(const struct nvmlDevice_st *d, char out[static NVML_DEVICE_UUID_V2_BUFFER_SIZE]) {
    unsigned i = d->gpu->index, part = d->mig + 1;
    sprintf(out, "%s-%02x%02xc0de-5a1d-4e57-8000-%012x", part ? "MIG" : "GPU", 0xa0 + i, part, i);
}
