/* Xid events. Part of nvml.c. */

/* Each event set gets a GPU's Xid once, and again when the control file has changed it. */
struct nvmlEventSet_st {
    bool watches[MAX_GPUS];
    unsigned delivered[MAX_GPUS];
};

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *out) {
    SYSTEM(out);
    if (config.no_events) return NVML_ERROR_NOT_SUPPORTED;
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
    set.handle->watches[g->index] = true;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *out, unsigned timeout_ms) {
    SYSTEM(set.handle && out);
    for (struct gpu *g = gpus; g < gpus + gpu_count; g++) {
        unsigned serial = histories[g->index].xid_serial, *delivered = &set.handle->delivered[g->index];
        if (g->xid && set.handle->watches[g->index] && *delivered != serial) {
            *delivered = serial;
            *out = (nvmlEventData_t){{&g->whole}, nvmlEventTypeXidCriticalError, g->xid, NO_INSTANCE, NO_INSTANCE};
            return NVML_SUCCESS;
        }
    }
    block_for(timeout_ms * 1000LL);
    return NVML_ERROR_TIMEOUT;
}
ALIAS(nvmlEventSetWait, nvmlEventSetWait_v2)
