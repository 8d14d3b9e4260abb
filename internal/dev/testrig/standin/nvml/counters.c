/* Field values, energy and health. Part of nvml.c. */

GETTER(nvmlDeviceGetTotalEnergyConsumption, WHOLE, u64, energy_mj(g))

/* Real cards in MIG mode do not report their remapped rows. */
static bool has_remapping(const struct gpu *g) { return has(g, ECC) && !g->mig; }

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned *corrected, unsigned *uncorrected, unsigned *pending,
                                       unsigned *failed) {
    DEVICE(WHOLE, US_QUERY, corrected && uncorrected && pending && failed);
    if (!has_remapping(g)) return NVML_ERROR_NOT_SUPPORTED;
    *corrected = 0;
    *uncorrected = g->remap_pending || g->remap_failed;
    *pending = g->remap_pending;
    *failed = g->remap_failed;
    return NVML_SUCCESS;
}

/* A card with no fabric succeeds, with a state that says so. */
static nvmlGpuFabricInfo_t fabric(const struct gpu *g) {
    if (g->fabric_waiting) return (nvmlGpuFabricInfo_t){.state = NVML_GPU_FABRIC_STATE_IN_PROGRESS};
    if (g->fabric_failed) return (nvmlGpuFabricInfo_t){.state = NVML_GPU_FABRIC_STATE_COMPLETED, .status = NVML_ERROR_TIMEOUT};
    return (nvmlGpuFabricInfo_t){.state = config.nvlink == NVLINK_SWITCH ? NVML_GPU_FABRIC_STATE_COMPLETED : NVML_GPU_FABRIC_STATE_NOT_SUPPORTED};
}

GETTER(nvmlDeviceGetGpuFabricInfo, WHOLE, nvmlGpuFabricInfo_t, fabric(g))

nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t *out) {
    DEVICE(WHOLE, US_QUERY, out);
    if (out->version != nvmlGpuFabricInfo_v2 && out->version != nvmlGpuFabricInfo_v3) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    out->state = fabric(g).state;
    out->status = fabric(g).status;
    return NVML_SUCCESS;
}

static nvmlReturn_t answer(nvmlFieldValue_t *v, bool supported, bool wide, u64 value) {
    if (!supported) return NVML_ERROR_NOT_SUPPORTED;
    v->valueType = wide ? NVML_VALUE_TYPE_UNSIGNED_LONG_LONG : NVML_VALUE_TYPE_UNSIGNED_INT;
    v->value.ullVal = ~0ULL; /* a client must go by the type */
    if (wide)
        v->value.ullVal = value;
    else
        v->value.uiVal = value;
    return NVML_SUCCESS;
}

static nvmlReturn_t read_field(struct gpu *g, nvmlFieldValue_t *v) {
    const u64 *throttled = count_up(g)->throttled_ns;
    bool links = config.nvlink && v->scopeId == UINT_MAX, recent = CUDA_VERSION >= 12080;
    /* NVLink carries 1 GiB/s out and 2 GiB/s in, counted in KiB. */
    u64 sent = is_idle(g) ? 0 : v->timestamp / 1000000 * MIB + v->timestamp % 1000000 * MIB / 1000000;
    switch (v->fieldId) {
    case NVML_FI_DEV_NVLINK_LINK_COUNT: return answer(v, config.nvlink, false, NVLINKS);
    case NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX: return answer(v, links, true, sent);
    case NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX: return answer(v, links, true, 2 * sent);
    case NVML_FI_DEV_ECC_SBE_VOL_TOTAL: return answer(v, has(g, ECC), true, ecc_errors(g, NVML_MEMORY_ERROR_TYPE_CORRECTED));
    case NVML_FI_DEV_ECC_DBE_VOL_TOTAL: return answer(v, has(g, ECC), true, ecc_errors(g, NVML_MEMORY_ERROR_TYPE_UNCORRECTED));
    case NVML_FI_DEV_MEMORY_TEMP: return answer(v, has(g, MEMORY_SENSOR), false, temperature(g) + 7);
    case NVML_FI_DEV_TOTAL_ENERGY_CONSUMPTION: return answer(v, true, true, energy_mj(g));
    case NVML_FI_DEV_PCIE_REPLAY_COUNTER: return answer(v, true, false, 0);
    case NVML_FI_DEV_REMAPPED_PENDING: return answer(v, has_remapping(g), false, g->remap_pending);
    case NVML_FI_DEV_REMAPPED_FAILURE: return answer(v, has_remapping(g), false, g->remap_failed);
    case NVML_FI_DEV_GET_GPU_RECOVERY_ACTION: return answer(v, recent, false, g->recovery);
    case NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_POWER_CAP: return answer(v, true, true, throttled[2]);
    case NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN: return answer(v, recent, true, throttled[5]);
    case NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN: return answer(v, recent, true, throttled[6]);
    case NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN: return answer(v, recent, true, throttled[7]);
    }
    return NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *values) {
    DEVICE(WHOLE, US_QUERY, values);
    for (nvmlFieldValue_t *v = values; v < values + count; v++) {
        v->timestamp = clock_us(CLOCK_REALTIME);
        v->nvmlReturn = read_field(g, v);
    }
    return NVML_SUCCESS;
}
