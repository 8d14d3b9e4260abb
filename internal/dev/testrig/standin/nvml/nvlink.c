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
