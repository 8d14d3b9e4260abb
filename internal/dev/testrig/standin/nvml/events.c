/* Xid events. Part of nvml.c. */

struct nvmlEventSet_st {
    atomic_ullong pending; /* a bit for each GPU whose Xid is still to be delivered */
};

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *out) {
    SYSTEM(out);
    return (out->handle = calloc(1, sizeof *out->handle)) ? NVML_SUCCESS : NVML_ERROR_MEMORY;
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set) {
    SYSTEM(set.handle);
    free(set.handle);
    return NVML_SUCCESS;
}

GETTER(nvmlDeviceGetSupportedEventTypes, WHOLE, u64, nvmlEventTypeXidCriticalError)

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, u64 types, nvmlEventSet_t set) {
    DEVICE(WHOLE, US_QUERY, set.handle);
    if (types != nvmlEventTypeXidCriticalError) return NVML_ERROR_NOT_SUPPORTED;
    if (g->xid)
        set.handle->pending |= 1ULL << g->index;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *out, unsigned timeout_ms) {
    SYSTEM(set.handle && out);
    for (struct gpu *g = gpus; g < gpus + gpu_count; g++) {
        u64 bit = 1ULL << g->index;
        if (atomic_fetch_and(&set.handle->pending, ~bit) & bit) {
            *out = (nvmlEventData_t){{&g->whole}, nvmlEventTypeXidCriticalError, g->xid, NO_INSTANCE, NO_INSTANCE};
            return NVML_SUCCESS;
        }
    }
    if (timeout_ms)
        nanosleep(&(struct timespec){timeout_ms / 1000, timeout_ms % 1000 * 1000000L}, NULL);
    return NVML_ERROR_TIMEOUT;
}
ALIAS(nvmlEventSetWait, nvmlEventSetWait_v2)
