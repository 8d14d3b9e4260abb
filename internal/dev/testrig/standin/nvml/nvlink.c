/* NVLink, under NVML_STANDIN_NVLINK. Part of nvml.c. */

enum { NVLINKS = 18, BRIDGED_LINKS = 4, SWITCH_BUS = 0xf0 };

/* Bridges join GPUs 0 and 2, 1 and 3, 4 and 6, and so on, which share no PCIe switch. */
static const struct gpu *bridged_to(const struct gpu *g) {
    return (g->index ^ 2) < gpu_count ? &gpus[g->index ^ 2] : NULL;
}

static bool link_is_up(const struct gpu *g, unsigned link) {
    return config.nvlink == NVLINK_SWITCH || (link < BRIDGED_LINKS && bridged_to(g));
}

#define LINK()                                           \
    DEVICE(WHOLE, US_QUERY, out);                        \
    if (!config.nvlink) return NVML_ERROR_NOT_SUPPORTED; \
    if (link >= NVLINKS) return NVML_ERROR_INVALID_ARGUMENT

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t *out) {
    LINK();
    *out = link_is_up(g, link) ? NVML_FEATURE_ENABLED : NVML_FEATURE_DISABLED;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned link,
                                                 nvmlIntNvLinkDeviceType_t *out) {
    LINK();
    if (!link_is_up(g, link)) return NVML_ERROR_NOT_SUPPORTED;
    *out = config.nvlink == NVLINK_SWITCH ? NVML_NVLINK_DEVICE_TYPE_SWITCH : NVML_NVLINK_DEVICE_TYPE_GPU;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t device, unsigned link, nvmlPciInfo_t *out) {
    LINK();
    if (!link_is_up(g, link)) return NVML_ERROR_NOT_SUPPORTED;
    *out = (nvmlPciInfo_t){.bus = config.nvlink == NVLINK_SWITCH ? SWITCH_BUS + link % 4 : pci_bus(bridged_to(g))};
    return PRINT(out->busId, sizeof out->busId, NVML_DEVICE_PCI_BUS_ID_FMT, 0, out->bus, 0);
}

/* Knows only the number of links, and their data counters in KiB: 1 GiB/s out and 2 GiB/s in. */
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *values) {
    DEVICE(WHOLE, US_QUERY, values);
    if (!config.nvlink) return NVML_ERROR_NOT_SUPPORTED;
    long long now = clock_us(CLOCK_REALTIME);
    for (nvmlFieldValue_t *v = values; v < values + count; v++) {
        if (v->fieldId == NVML_FI_DEV_NVLINK_LINK_COUNT) {
            *v = (nvmlFieldValue_t){v->fieldId, .timestamp = now, .valueType = NVML_VALUE_TYPE_UNSIGNED_INT, .value.uiVal = NVLINKS};
            continue;
        }
        unsigned gib = v->fieldId == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX   ? 1
                       : v->fieldId == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX ? 2
                                                                             : 0;
        v->nvmlReturn = gib && v->scopeId == UINT_MAX ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
        v->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
        v->timestamp = now;
        v->value.ullVal = g->idle ? 0 : gib * (now / 1000000 * MIB + now % 1000000 * MIB / 1000000);
    }
    return NVML_SUCCESS;
}
