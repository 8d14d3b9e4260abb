/* The machine. Part of nvml.c. */

static const struct mig_profile {
    const char *name;
    unsigned instance_id, slices, sms, total_mib, used_mib;
} mig_profiles[MIG_DEVICES] = {
    {"3g.40gb", 2, 3, 60, 40448, 20000},
    {"2g.20gb", 3, 2, 32, 20096, 10000},
    {"1g.10gb", 9, 1, 16, 9984, 5000},
};

enum process_kind { COMPUTE, GRAPHICS, MPS };

struct process {
    unsigned pid;
    enum process_kind kind;
    unsigned slot; /* its place in NVML_STANDIN_PIDS */
};

/* What a handle points to: a whole GPU, or one of its MIG devices. */
struct nvmlDevice_st {
    struct gpu *gpu;
    int mig; /* index into mig_profiles, or -1 for the whole GPU */
};

struct gpu {
    unsigned index;
    bool idle, hot, mig, noperm, failing;
    long long lost_at_ms, hang_at_ms; /* since the first nvmlInit, or NEVER */
    unsigned xid;                     /* raised once on each event set, unless 0 */
    nvmlComputeMode_t compute_mode;
    struct process *processes;
    unsigned process_count;
    struct nvmlDevice_st whole, parts[MIG_DEVICES];
};

static struct gpu gpus[MAX_GPUS];
static unsigned gpu_count = 8;
static struct {
    bool invalid, frozen, latency, noperm, unified, procmem_na, noisy, confined;
    nvmlReturn_t init_error;
    enum { NO_NVLINK, NVLINK_PAIRS, NVLINK_SWITCH } nvlink;
} config;
static int trace_fd = -1;
static unsigned pid_count;
static const volatile unsigned *pid_slots; /* NVML_STANDIN_PID_FILE, mapped */
static long long start_ms;
static atomic_int init_count;
static atomic_ullong call_count;

static long long clock_us(clockid_t id) {
    struct timespec now;
    clock_gettime(id, &now);
    return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static long long elapsed_ms(void) { return clock_us(CLOCK_MONOTONIC) / 1000 - start_ms; }
