/* Readings. Part of nvml.c. */

/* A triangle wave from 0 up to amplitude and back, stepping four times a
 * second, at a different phase on each GPU. Always 0 when frozen. */
static unsigned drift(const struct gpu *g, unsigned amplitude, unsigned period_s) {
    if (config.frozen)
        return 0;
    unsigned steps = period_s * 4, at = (elapsed_ms() / 250 + 7 * g->index) % steps;
    return amplitude * 2 * (at < steps / 2 ? at : steps - at) / steps;
}

static double setting(const struct nvmlDevice_st *d, enum setting s, double otherwise) {
    return d->is_set[s] ? d->set[s] : otherwise;
}

static unsigned smaller(unsigned a, unsigned b) { return a < b ? a : b; }

/* A process that has ended but was not reaped has no address space left. */
static bool is_alive(const struct process *p) {
    if (!p->scripted)
        return true;
    char path[32], first = '0';
    sprintf(path, "/proc/%u/statm", p->pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool alive = fd >= 0 && read(fd, &first, 1) == 1 && first != '0';
    if (fd >= 0)
        close(fd);
    return alive;
}

static bool runs_on(const struct process *p, const struct nvmlDevice_st *d) { return d->mig < 0 || p->mig == d->mig; }

/* The load and the memory that the processes of PIDS share. */
static unsigned dealt_load(const struct gpu *g) {
    unsigned peak = 95 - 5 * (g->index % 16);
    return setting(&g->whole, SET_load, g->idle ? 0 : peak - drift(g, peak * 3 / 5, 11 + g->index % 8));
}

static unsigned dealt_mib(const struct nvmlDevice_st *d) {
    const struct gpu *g = d->gpu;
    unsigned mib = d->mig >= 0 ? mig_profiles[d->mig].used_mib : 8000 * (1 + g->index % 8) + drift(g, 2000, 29);
    return setting(d, SET_mem, g->idle ? 1 : smaller(mib, g->model->total_mib * 9 / 10));
}

/* Utilisation in percent. Most other readings follow from it. */
static unsigned device_load(const struct nvmlDevice_st *d) {
    const struct gpu *g = d->gpu;
    unsigned sum = setting(d, SET_load, dealt_load(g));
    for (const struct process *p = g->processes + g->dealt_count; p < g->processes + g->process_count; p++)
        sum += p->load && runs_on(p, d) && is_alive(p) ? p->load : 0;
    return smaller(sum, 100);
}

static unsigned load(const struct gpu *g) { return device_load(&g->whole); }
static bool is_idle(const struct gpu *g) { return load(g) == 0; }
static unsigned memory_activity(const struct nvmlDevice_st *d) { return setting(d, SET_activity, device_load(d) / 2); }
static unsigned temperature(const struct gpu *g) { return setting(&g->whole, SET_temp, g->hot ? 91 : 30 + load(g) / 2); }
static unsigned fan_speed(const struct gpu *g) { return g->hot ? 100 : 25 + load(g) / 2; }

static nvmlPstates_t pstate(const struct gpu *g) {
    return is_idle(g) && (has(g, LINK_SLEEPS) || g->model == models) ? NVML_PSTATE_8 : NVML_PSTATE_0;
}

/* Full load draws six sevenths of the cap above the idle power. */
static unsigned power_mw(const struct gpu *g) {
    return 1000 * setting(&g->whole, SET_power, g->model->idle_watts + g->model->cap_watts * 6 * load(g) / 700);
}

static unsigned pcie_generation(const struct gpu *g) {
    return setting(&g->whole, SET_gen, has(g, LINK_SLEEPS) && is_idle(g) ? 1 : g->model->pcie_generation);
}

/* SET gives MiB/s. */
static unsigned pcie_kib(const struct gpu *g, nvmlPcieUtilCounter_t counter) {
    bool out = counter == NVML_PCIE_UTIL_TX_BYTES;
    return 1024 * setting(&g->whole, out ? SET_tx : SET_rx, load(g) * (out ? 10000 : 20000) / 1024.0);
}

static unsigned max_clock(const struct gpu *g, nvmlClockType_t type) {
    return type == NVML_CLOCK_MEM ? g->model->memory_mhz : type == NVML_CLOCK_VIDEO ? 1545 : g->model->max_mhz;
}

static unsigned current_clock(const struct gpu *g, nvmlClockType_t type) {
    if (type == NVML_CLOCK_MEM) return max_clock(g, type);
    unsigned mhz = is_idle(g) ? g->model->idle_mhz : g->hot || g->brake ? 1110 : max_clock(g, type) - 15 * drift(g, 8, 13);
    return setting(&g->whole, SET_clock, mhz);
}

#define THERMAL_REASONS                                                                \
    (nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown | \
     nvmlClocksThrottleReasonHwSlowdown)
#define BRAKE_REASONS (nvmlClocksThrottleReasonHwPowerBrakeSlowdown | nvmlClocksThrottleReasonHwSlowdown)

static u64 clock_reasons(const struct gpu *g) {
    return (u64)setting(&g->whole, SET_reasons, 0) | (g->hot ? THERMAL_REASONS : 0) | (g->brake ? BRAKE_REASONS : 0) |
           (is_idle(g) ? nvmlClocksEventReasonGpuIdle : 0);
}

static u64 ecc_errors(const struct gpu *g, nvmlMemoryErrorType_t type) {
    return !g->hot ? 0 : type == NVML_MEMORY_ERROR_TYPE_UNCORRECTED ? 3 : 17;
}

/* Brings the counters up to now. They run only in this process; energy starts again when SET changes it. */
static const struct history *count_up(const struct gpu *g) {
    struct history *h = &histories[g->index];
    long long now = clock_us(CLOCK_MONOTONIC), passed = h->counted_us ? now - h->counted_us : 0;
    double base = setting(&g->whole, SET_energy, 1e8);
    h->joules = base == h->energy_base ? h->joules + power_mw(g) * 1e-9 * passed : 0;
    u64 reasons = clock_reasons(g);
    for (unsigned bit = 0; bit < LENGTH(h->throttled_ns); bit++)
        h->throttled_ns[bit] += (reasons >> bit & 1) * passed * 1000;
    h->counted_us = now;
    h->energy_base = base;
    return h;
}

static u64 energy_mj(const struct gpu *g) {
    const struct history *h = count_up(g);
    return 1000 * (h->energy_base + h->joules);
}

static unsigned total_mib(const struct nvmlDevice_st *d) {
    return d->mig < 0 ? d->gpu->model->total_mib : mig_profiles[d->mig].total_mib;
}

static unsigned reserved_mib(const struct nvmlDevice_st *d) {
    return d->mig < 0 && REPORTS_RESERVE ? d->gpu->model->reserved_mib : 0;
}

/* Allocated memory, not counting what the driver reserves. */
static unsigned used_mib(const struct nvmlDevice_st *d) {
    const struct gpu *g = d->gpu;
    unsigned sum = dealt_mib(d);
    if (g->mig && d->mig < 0 && !g->idle) {
        sum = 0;
        for (int m = 0; m < MIG_DEVICES; m++)
            sum += dealt_mib(&g->parts[m]);
    }
    for (const struct process *p = g->processes + g->dealt_count; p < g->processes + g->process_count; p++)
        sum += runs_on(p, d) && (config.leftover || is_alive(p)) ? p->mib : 0;
    return smaller(sum, total_mib(d) - reserved_mib(d));
}

/* Splits total among n processes in the ratio n : n-1 : ... : 1. */
static unsigned share(unsigned total, unsigned j, unsigned n) {
    return 2ULL * total * (n - j) / ((u64)n * (n + 1));
}

static unsigned pid_of(const struct process *p) { return pid_slots && !p->scripted ? pid_slots[p->slot] : p->pid; }

static unsigned process_mib(const struct gpu *g, unsigned j) {
    const struct process *p = &g->processes[j];
    if (p->scripted) return p->mib;
    if (!g->mig) return share(dealt_mib(&g->whole), j, g->dealt_count);
    return share(dealt_mib(&g->parts[p->mig]), j / MIG_DEVICES, (g->dealt_count - p->mig + MIG_DEVICES - 1) / MIG_DEVICES);
}

static unsigned process_load(const struct gpu *g, unsigned j) {
    return g->processes[j].scripted ? g->processes[j].load : share(dealt_load(g), j, g->dealt_count);
}

/* The j-th process of a GPU. */
static nvmlProcessInfo_t process_info(const struct gpu *g, unsigned j) {
    nvmlProcessInfo_t info = {pid_of(&g->processes[j]), MIB * process_mib(g, j), NO_INSTANCE, NO_INSTANCE};
    if (g->mig) {
        info.gpuInstanceId = mig_profiles[g->processes[j].mig].instance_id;
        info.computeInstanceId = 0;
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
