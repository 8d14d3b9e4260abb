/* GPM, the performance counters. Part of nvml.c. */

/* A metric is the reading at the later sample, not a mean between the two. */
struct nvmlGpmSample_st {
    struct nvmlDevice_st *device; /* NULL until it is taken */
    long long at_us;
};

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t *out) {
    DEVICE(ANY, US_QUERY, out);
    if (out->version != NVML_GPM_SUPPORT_VERSION) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    out->isSupportedDevice = has(g, GPM);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t *out) {
    SYSTEM(out);
    return (out->handle = calloc(1, sizeof *out->handle)) ? NVML_SUCCESS : NVML_ERROR_MEMORY;
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample) {
    SYSTEM(sample.handle);
    free(sample.handle);
    return NVML_SUCCESS;
}

static nvmlReturn_t take_sample(struct nvmlDevice_st *d, nvmlGpmSample_t sample) {
    if (!has(d->gpu, GPM)) return NVML_ERROR_NOT_SUPPORTED;
    while (d->gpu->gpm_hangs)
        block_for(US_HANG);
    if (d->gpu->gpm_fails) return NVML_ERROR_UNKNOWN;
    *sample.handle = (struct nvmlGpmSample_st){d, clock_us(CLOCK_MONOTONIC)};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample) {
    DEVICE(WHOLE, US_QUERY, sample.handle);
    return take_sample(d, sample);
}

nvmlReturn_t nvmlGpmMigSampleGet(nvmlDevice_t device, unsigned instance_id, nvmlGpmSample_t sample) {
    DEVICE(WHOLE, US_QUERY, sample.handle);
    for (int m = 0; g->mig && m < MIG_DEVICES; m++)
        if (mig_profiles[m].instance_id == instance_id)
            return g->parts[m].hidden ? NVML_ERROR_NO_PERMISSION : take_sample(&g->parts[m], sample);
    return NVML_ERROR_INVALID_ARGUMENT;
}

/* Returns a negative number for a metric that the device lacks. */
static double metric(const struct nvmlDevice_st *d, unsigned id) {
    const struct gpu *g = d->gpu;
    double busy = device_load(d), sm = setting(d, SET_sm, busy * 0.9);
    bool links = d->mig < 0 && config.nvlink;
    switch (id) {
    case NVML_GPM_METRIC_GRAPHICS_UTIL: return busy;
    case NVML_GPM_METRIC_SM_UTIL: return sm;
    case NVML_GPM_METRIC_SM_OCCUPANCY: return setting(d, SET_occupancy, sm / 3);
    case NVML_GPM_METRIC_ANY_TENSOR_UTIL: return setting(d, SET_tensor, sm * 2 / 3);
    case NVML_GPM_METRIC_DRAM_BW_UTIL: return setting(d, SET_dram, memory_activity(d) * 0.75);
    case NVML_GPM_METRIC_FP64_UTIL: return setting(d, SET_fp64, 0);
    case NVML_GPM_METRIC_FP32_UTIL: return setting(d, SET_fp32, sm / 10);
    case NVML_GPM_METRIC_FP16_UTIL: return setting(d, SET_fp16, 0);
    case NVML_GPM_METRIC_PCIE_TX_PER_SEC: return d->mig < 0 ? pcie_kib(g, NVML_PCIE_UTIL_TX_BYTES) / 1024.0 : -1;
    case NVML_GPM_METRIC_PCIE_RX_PER_SEC: return d->mig < 0 ? pcie_kib(g, NVML_PCIE_UTIL_RX_BYTES) / 1024.0 : -1;
    case NVML_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC: return links ? 1024 * !is_idle(g) : -1;
    case NVML_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC: return links ? 2048 * !is_idle(g) : -1;
    }
    return -1;
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *query) {
    SYSTEM(query && query->sample1.handle && query->sample2.handle && query->numMetrics <= NVML_GPM_METRIC_MAX);
    if (query->version != NVML_GPM_METRICS_GET_VERSION) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    const struct nvmlGpmSample_st *first = query->sample1.handle, *second = query->sample2.handle;
    if (!first->device || first->device != second->device || second->at_us - first->at_us <= 100000)
        return NVML_ERROR_INVALID_ARGUMENT;
    for (nvmlGpmMetric_t *m = query->metrics; m < query->metrics + query->numMetrics; m++) {
        m->value = metric(second->device, m->metricId);
        m->nvmlReturn = m->value < 0 ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
    }
    return NVML_SUCCESS;
}
