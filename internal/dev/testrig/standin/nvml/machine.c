/* The machine. Part of nvml.c. */

static const struct mig_profile {
    const char *name;
    unsigned instance_id, slices, sms, total_mib, used_mib;
} mig_profiles[MIG_DEVICES] = {
    {"3g.40gb", 2, 3, 60, 40448, 20000},
    {"2g.20gb", 3, 2, 32, 20096, 10000},
    {"1g.10gb", 9, 1, 16, 9984, 5000},
};

/* The lists that a process is in. */
enum process_kind { COMPUTE = 1, GRAPHICS = 2, MPS = 4 };

/* One of PIDS has a share of its GPU's readings. One of PROCS adds its own to them, while it lives. */
struct process {
    unsigned pid, kinds;
    unsigned slot; /* its place in PIDS */
    bool scripted;
    int mig;
    unsigned mib, load;
};

/* The readings that SET can fix. */
#define SETTINGS(X)                                                                                        \
    X(load) X(mem) X(activity) X(power) X(temp) X(clock) X(reasons) X(energy) X(gen) X(width) X(tx) X(rx) \
    X(sm) X(occupancy) X(tensor) X(dram) X(fp64) X(fp32) X(fp16)
#define DECLARE_SETTING(name) SET_##name,
enum setting { SETTINGS(DECLARE_SETTING) SETTING_COUNT };

/* What a handle points to: a whole GPU, or one of its MIG devices. */
struct nvmlDevice_st {
    struct gpu *gpu;
    int mig; /* index into mig_profiles, or -1 for the whole GPU */
    bool hidden;
    bool is_set[SETTING_COUNT];
    double set[SETTING_COUNT];
};

struct gpu {
    unsigned index; /* in the machine, whatever VISIBLE hides */
    const struct model *model;
    bool idle, hot, brake, mig, noperm, failing, needs_reset;
    bool remap_failed, remap_pending, fabric_waiting, fabric_failed, gpm_fails, gpm_hangs;
    long long lost_at_ms, hang_at_ms; /* since the first nvmlInit, or NEVER */
    unsigned xid, recovery;
    nvmlComputeMode_t compute_mode;
    struct process *processes; /* those of PIDS, then those of PROCS */
    unsigned process_count, dealt_count;
    struct nvmlDevice_st whole, parts[MIG_DEVICES];
};

/* What a GPU keeps when the control file changes. */
static struct history {
    bool started;             /* a handle was taken since nvmlInit */
    unsigned xid, xid_serial; /* the serial rises with each new Xid */
    long long counted_us;
    double energy_base, joules;
    u64 throttled_ns[8]; /* by the bit of the clock event reason */
} histories[MAX_GPUS];

static struct gpu gpus[MAX_GPUS];
static unsigned gpu_count;
static struct config {
    bool invalid, noperm, unified, procmem_na, noisy, confined, no_persistence, no_events, leftover, one_lock;
    unsigned frozen, latency, init_ms, handle_ms, pid_count, next_gpu, model_count;
    const struct model *models[MAX_GPUS];
    bool constrained;
    nvmlReturn_t init_error;
    enum { NO_NVLINK, NVLINK_PAIRS, NVLINK_SWITCH } nvlink;
} config;
static int trace_fd = -1;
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

static bool has(const struct gpu *g, enum feature feature) { return g->model->features & feature; }

/* The GPU that clients know by a number, or NULL. */
static struct gpu *visible_gpu(unsigned number) {
    for (struct gpu *g = gpus; g < gpus + gpu_count; g++)
        if (!g->whole.hidden && number-- == 0)
            return g;
    return NULL;
}

/* How many of the machine's first GPUs clients see. */
static unsigned visible_among(unsigned first) {
    unsigned n = 0;
    for (unsigned i = 0; i < first; i++)
        n += !gpus[i].whole.hidden;
    return n;
}
