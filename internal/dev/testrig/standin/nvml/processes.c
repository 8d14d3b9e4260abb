/* Processes. Part of nvml.c. */

/* Driver 535.54.03 grew the record of versions 2 and 3 without renaming the functions. */
struct wide_record {
    nvmlProcessInfo_t info;
    u64 protected_memory;
};
#ifdef STANDIN_WIDE_RECORDS
#define RECORD_SIZE sizeof(struct wide_record)
#else
#define RECORD_SIZE sizeof(nvmlProcessInfo_t)
#endif

static bool is_listed(const struct nvmlDevice_st *d, unsigned j, enum process_kind kind) {
    const struct process *p = &d->gpu->processes[j];
    return p->kinds & kind && runs_on(p, d) && is_alive(p);
}

/* Fills an array of entries of entry_size bytes: the version 1 structure is a
 * prefix of the later one. If the array is too small, *count says what it takes. */
static nvmlReturn_t list_processes(const char *name, nvmlDevice_t device, enum process_kind kind,
                                   unsigned *count, void *out, size_t entry_size) {
    DEVICE_CALL(name, ANY, US_PROCESSES, count);
    if (config.noperm || is_confined(d)) return NVML_ERROR_NO_PERMISSION;
    unsigned room = *count, n = 0;
    bool listed[g->process_count + 1]; /* asked once, as a process may end meanwhile */
    for (unsigned j = 0; j < g->process_count; j++)
        n += listed[j] = is_listed(d, j, kind);
    *count = n;
    if (n > room) return NVML_ERROR_INSUFFICIENT_SIZE;
    if (n && !out) return NVML_ERROR_INVALID_ARGUMENT;
    char *next = out;
    for (unsigned j = 0; j < g->process_count; j++)
        if (listed[j]) {
            struct wide_record record = {process_info(g, j), 0};
            next = mempcpy(next, &record, entry_size);
        }
    return NVML_SUCCESS;
}

#define PROCESS_LIST(name, kind, type, size)                             \
    nvmlReturn_t name(nvmlDevice_t device, unsigned *count, type *out) { \
        return list_processes(__func__, device, kind, count, out, size); \
    }
#define PROCESS_LISTS(name, kind)                                                \
    PROCESS_LIST(name, kind, nvmlProcessInfo_v1_t, sizeof(nvmlProcessInfo_v1_t)) \
    PROCESS_LIST(name##_v2, kind, nvmlProcessInfo_v2_t, RECORD_SIZE)             \
    PROCESS_LIST(name##_v3, kind, nvmlProcessInfo_t, RECORD_SIZE)

PROCESS_LISTS(nvmlDeviceGetComputeRunningProcesses, COMPUTE)
PROCESS_LISTS(nvmlDeviceGetGraphicsRunningProcesses, GRAPHICS)
PROCESS_LISTS(nvmlDeviceGetMPSComputeRunningProcesses, MPS)

/* One sample per process that works, stamped with the current time. The fault "noisy" adds three that a
 * client must drop: an older one, one above 100 % and one for a PID that is not listed. */
nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device, nvmlProcessUtilizationSample_t *out,
                                             unsigned *count, u64 last_seen_us) {
    DEVICE(NON_MIG, US_PROCESSES, count);
    if (config.noperm) return NVML_ERROR_NO_PERMISSION;
    u64 now = clock_us(CLOCK_REALTIME);
    unsigned room = *count, n = 0, working[g->process_count + 1];
    for (unsigned j = 0; now > last_seen_us && j < g->process_count; j++)
        if (!g->processes[j].scripted || (g->processes[j].load && is_alive(&g->processes[j])))
            working[n++] = j;
    *count = n && config.noisy ? n + 3 : n;
    if (!n) return NVML_ERROR_NOT_FOUND;
    if (!out || *count > room) return NVML_ERROR_INSUFFICIENT_SIZE;
    for (unsigned j = 0; j < n; j++) {
        unsigned sm = process_load(g, working[j]);
        out[j] = (nvmlProcessUtilizationSample_t){pid_of(&g->processes[working[j]]), now, sm, sm / 2, sm / 10, sm / 5};
    }
    if (config.noisy) {
        out[n] = (nvmlProcessUtilizationSample_t){out[0].pid, now - 1, 1, 0, 0, 0};
        out[n + 1] = (nvmlProcessUtilizationSample_t){out[0].pid, now + 1, 2147483647, 0, 0, 0};
        out[n + 2] = (nvmlProcessUtilizationSample_t){INT_MAX, now, 50, 0, 0, 0};
    }
    return NVML_SUCCESS;
}
