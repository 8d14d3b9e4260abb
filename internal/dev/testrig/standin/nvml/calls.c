/* What every call goes through. Part of nvml.c. */

static pthread_mutex_t machine_lock = PTHREAD_MUTEX_INITIALIZER;

static int lock_machine(void) {
    pthread_mutex_lock(&machine_lock);
    refresh_config();
    return 0;
}

static void unlock_machine(__attribute__((unused)) int *held) { pthread_mutex_unlock(&machine_lock); }

/* Holds the lock until the function returns. */
#define HOLD __attribute__((cleanup(unlock_machine), unused)) int held_ = lock_machine()

/* Lets other calls run meanwhile, unless the driver has one lock for everything. */
static void block_for(long long microseconds) {
    if (!microseconds)
        return;
    bool keeps_lock = config.one_lock;
    struct timespec left = {microseconds / 1000000, microseconds % 1000000 * 1000};
    if (!keeps_lock)
        pthread_mutex_unlock(&machine_lock);
    while (nanosleep(&left, &left) && errno == EINTR) {}
    if (!keeps_lock)
        pthread_mutex_lock(&machine_lock);
    refresh_config();
}

static void count_call(const char *name) {
    call_count++;
    char line[128];
    if (trace_fd >= 0 && write(trace_fd, line, snprintf(line, sizeof line, "%s\n", name)) < 0)
        abort();
}

/* Counts a call and checks that the library is initialised. */
static nvmlReturn_t enter(const char *name) {
    count_call(name);
    if (config.invalid) return NVML_ERROR_INVALID_ARGUMENT;
    return init_count > 0 ? NVML_SUCCESS : NVML_ERROR_UNINITIALIZED;
}

/* Applies the faults that affect every call about a GPU. */
static nvmlReturn_t reach(const struct gpu *g) {
    while (g->hang_at_ms != NEVER && elapsed_ms() >= g->hang_at_ms)
        block_for(US_HANG);
    if (g->lost_at_ms != NEVER && elapsed_ms() >= g->lost_at_ms)
        return NVML_ERROR_GPU_IS_LOST;
    return g->noperm ? NVML_ERROR_NO_PERMISSION : NVML_SUCCESS;
}

static bool is_handle(nvmlDevice_t device) {
    const char *p = (const char *)device.handle;
    return p >= (const char *)gpus && p < (const char *)(gpus + gpu_count);
}

/* Which handles a function accepts. */
enum scope {
    ANY,     /* a GPU or a MIG device */
    WHOLE,   /* a GPU */
    NON_MIG, /* a GPU that is not in MIG mode */
    PART,    /* a MIG device */
};

static nvmlReturn_t enter_device(const char *name, nvmlDevice_t device, enum scope scope, long microseconds,
                                 bool args_ok) {
    nvmlReturn_t r = enter(name);
    if (r) return r;
    if (!is_handle(device)) return NVML_ERROR_INVALID_ARGUMENT;
    const struct nvmlDevice_st *d = device.handle;
    if ((r = reach(d->gpu))) return r;
    if (d->gpu->failing && microseconds) return NVML_ERROR_UNKNOWN; /* names come from memory, and take no time */
    if (d->gpu->needs_reset && microseconds) return NVML_ERROR_RESET_REQUIRED;
    if (!args_ok) return NVML_ERROR_INVALID_ARGUMENT;
    if (d->mig >= 0 && (scope == WHOLE || scope == NON_MIG)) return NVML_ERROR_INVALID_ARGUMENT;
    if (scope == NON_MIG && d->gpu->mig) return NVML_ERROR_NOT_SUPPORTED;
    if (scope == PART && d->mig < 0) return NVML_ERROR_NOT_SUPPORTED;
    block_for(config.latency ? microseconds : 0);
    return NVML_SUCCESS;
}

/* The memory and processes of a whole GPU in MIG mode are for privileged users. */
static bool is_confined(const struct nvmlDevice_st *d) { return config.confined && d->gpu->mig && d->mig < 0; }

#define TRY(call) do { nvmlReturn_t r_ = (call); if (r_) return r_; } while (0)

/* Opens a function that takes no device. */
#define SYSTEM(args_ok) HOLD; TRY(enter(__func__)); if (!(args_ok)) return NVML_ERROR_INVALID_ARGUMENT

/* Opens a function with a parameter named device, and declares d and g. */
#define DEVICE(...) DEVICE_CALL(__func__, __VA_ARGS__)
#define DEVICE_CALL(name, scope, microseconds, args_ok)                 \
    HOLD;                                                               \
    TRY(enter_device(name, device, scope, microseconds, args_ok));      \
    __attribute__((unused)) struct nvmlDevice_st *d = device.handle;    \
    __attribute__((unused)) struct gpu *g = d->gpu

#define NEEDS(supported) if (!(supported)) return NVML_ERROR_NOT_SUPPORTED

/* Defines a function that returns one value, an expression in d and g. */
#define GETTER(name, scope, type, value) GETTER_IF(name, scope, type, true, value)
#define GETTER_IF(name, scope, type, supported, value)  \
    nvmlReturn_t name(nvmlDevice_t device, type *out) { \
        DEVICE(scope, US_QUERY, out);                   \
        NEEDS(supported);                               \
        *out = (value);                                 \
        return NVML_SUCCESS;                            \
    }

/* The same for two values. */
#define GETTER2(name, scope, type, first, second) GETTER2_IF(name, scope, type, true, first, second)
#define GETTER2_IF(name, scope, type, supported, first, second) \
    nvmlReturn_t name(nvmlDevice_t device, type *a, type *b) { \
        DEVICE(scope, US_QUERY, a && b);                       \
        NEEDS(supported);                                      \
        *a = (first);                                          \
        *b = (second);                                         \
        return NVML_SUCCESS;                                   \
    }

/* Exports target under another name, with the type that nvml.h gives it. */
#define ALIAS(name, target) extern __typeof__(name) name __attribute__((alias(#target)));

#define PRINT(out, size, ...) \
    ((unsigned)snprintf(out, size, __VA_ARGS__) < (size) ? NVML_SUCCESS : NVML_ERROR_INSUFFICIENT_SIZE)

/* The body of every generated stub. */
__attribute__((visibility("hidden"))) int standin_not_supported(const char *name) {
    count_call(name);
    return NVML_ERROR_NOT_SUPPORTED;
}
