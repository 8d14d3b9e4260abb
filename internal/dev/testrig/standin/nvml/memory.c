/* Memory and ECC. Part of nvml.c. */

/* Version 1 counts reserved memory as used; version 2 reports it apart. */
nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *out) {
    DEVICE(ANY, US_QUERY, out);
    if (config.unified) return NVML_ERROR_NOT_SUPPORTED;
    if (is_confined(d)) return NVML_ERROR_NO_PERMISSION;
    out->total = MIB * total_mib(d);
    out->used = MIB * (used_mib(d) + reserved_mib(d));
    out->free = out->total - out->used;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *out) {
    DEVICE(ANY, US_QUERY, out);
    if (out->version != nvmlMemory_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    if (config.unified) return NVML_ERROR_NOT_SUPPORTED;
    if (is_confined(d)) return NVML_ERROR_NO_PERMISSION;
    out->total = MIB * total_mib(d);
    out->reserved = MIB * reserved_mib(d);
    out->used = MIB * used_mib(d);
    out->free = out->total - out->reserved - out->used;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetBAR1MemoryInfo(nvmlDevice_t device, nvmlBAR1Memory_t *out) {
    DEVICE(ANY, US_QUERY, out);
    if (config.unified) return NVML_ERROR_NOT_SUPPORTED;
    out->bar1Total = MIB * (d->mig < 0 ? 131072 : 16384 * mig_profiles[d->mig].slices);
    out->bar1Used = MIB;
    out->bar1Free = out->bar1Total - out->bar1Used;
    return NVML_SUCCESS;
}

GETTER2_IF(nvmlDeviceGetEccMode, WHOLE, nvmlEnableState_t, has(g, ECC), NVML_FEATURE_ENABLED, NVML_FEATURE_ENABLED)

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type,
                                         nvmlEccCounterType_t counter, u64 *out) {
    DEVICE(WHOLE, US_QUERY, out && type < NVML_MEMORY_ERROR_TYPE_COUNT && counter < NVML_ECC_COUNTER_TYPE_COUNT);
    NEEDS(has(g, ECC));
    *out = ecc_errors(g, type);
    return NVML_SUCCESS;
}
