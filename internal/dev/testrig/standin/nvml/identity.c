/* Handles and identity. Part of nvml.c. */

/* Taking the first handle starts a GPU, and the driver starts one at a time. */
static void start_gpu(const struct gpu *g) {
    static long long busy_until_us;
    if (histories[g->index].started || !config.handle_ms)
        return;
    long long now = clock_us(CLOCK_MONOTONIC);
    busy_until_us = (busy_until_us > now ? busy_until_us : now) + config.handle_ms * 1000LL;
    block_for(busy_until_us - now);
    histories[g->index].started = true;
}

static nvmlReturn_t hand_out(struct nvmlDevice_st *d, nvmlDevice_t *out) {
    if (d->hidden) return NVML_ERROR_NOT_FOUND;
    TRY(reach(d->gpu));
    start_gpu(d->gpu);
    out->handle = d;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *out) {
    SYSTEM(out);
    *out = visible_among(gpu_count);
    return NVML_SUCCESS;
}
ALIAS(nvmlDeviceGetCount, nvmlDeviceGetCount_v2)

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *out) {
    SYSTEM(out && visible_gpu(index));
    return hand_out(&visible_gpu(index)->whole, out);
}
ALIAS(nvmlDeviceGetHandleByIndex, nvmlDeviceGetHandleByIndex_v2)

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *out) {
    SYSTEM(uuid && out);
    for (struct gpu *g = gpus; g < gpus + gpu_count; g++)
        for (int m = -1; m < (g->mig ? MIG_DEVICES : 0); m++) {
            struct nvmlDevice_st *d = m < 0 ? &g->whole : &g->parts[m];
            char candidate[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
            format_uuid(d, candidate);
            if (!strcasecmp(uuid, candidate))
                return hand_out(d, out);
        }
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *id, nvmlDevice_t *out) {
    unsigned domain, bus;
    SYSTEM(id && out && sscanf(id, "%x:%x:", &domain, &bus) == 2);
    for (struct gpu *g = gpus; g < gpus + gpu_count; g++)
        if (domain == 0 && bus == pci_bus(g))
            return hand_out(&g->whole, out);
    return NVML_ERROR_NOT_FOUND;
}
ALIAS(nvmlDeviceGetHandleByPciBusId, nvmlDeviceGetHandleByPciBusId_v2)

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *out, unsigned size) {
    DEVICE(ANY, 0, out);
    if (d->mig >= 0)
        return PRINT(out, size, "%s MIG %s", g->model->name, mig_profiles[d->mig].name);
    return PRINT(out, size, "%s", g->model->name);
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *out, unsigned size) {
    DEVICE(ANY, 0, out);
    char uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
    format_uuid(d, uuid);
    return PRINT(out, size, "%s", uuid);
}

nvmlReturn_t nvmlDeviceGetSerial(nvmlDevice_t device, char *out, unsigned size) {
    DEVICE(WHOLE, 0, out);
    NEEDS(has(g, SERIAL));
    return PRINT(out, size, "16500000000%02u", g->index);
}

nvmlReturn_t nvmlDeviceGetVbiosVersion(nvmlDevice_t device, char *out, unsigned size) {
    DEVICE(WHOLE, 0, out);
    return PRINT(out, size, "%s", g->model->vbios);
}

/* The structure of the first two versions ends before busId. */
nvmlReturn_t nvmlDeviceGetPciInfo_v2(nvmlDevice_t device, nvmlPciInfo_t *out) {
    DEVICE(ANY, 0, out);
    out->domain = out->device = 0;
    out->bus = pci_bus(g);
    out->pciDeviceId = g->model->pci_id << 16 | 0x10DE;
    out->pciSubSystemId = 0x16C110DE;
    return PRINT(out->busIdLegacy, sizeof out->busIdLegacy, NVML_DEVICE_PCI_BUS_ID_LEGACY_FMT, 0, out->bus, 0);
}
ALIAS(nvmlDeviceGetPciInfo, nvmlDeviceGetPciInfo_v2)

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *out) {
    TRY(nvmlDeviceGetPciInfo_v2(device, out));
    return PRINT(out->busId, sizeof out->busId, NVML_DEVICE_PCI_BUS_ID_FMT, 0, out->bus, 0);
}

GETTER(nvmlDeviceGetIndex, ANY, unsigned, d->mig < 0 ? visible_among(g->index) : (unsigned)d->mig)
GETTER(nvmlDeviceGetMinorNumber, WHOLE, unsigned, g->index)
GETTER(nvmlDeviceGetBrand, ANY, nvmlBrandType_t, NVML_BRAND_NVIDIA)
GETTER(nvmlDeviceGetArchitecture, ANY, nvmlDeviceArchitecture_t, g->model->architecture)
GETTER(nvmlDeviceGetNumGpuCores, WHOLE, unsigned, g->model->cores)
GETTER(nvmlDeviceGetMemoryBusWidth, WHOLE, unsigned, g->model->bus_bits)
GETTER2(nvmlDeviceGetCudaComputeCapability, WHOLE, int, g->model->major, g->model->minor)
GETTER(nvmlDeviceGetComputeMode, WHOLE, nvmlComputeMode_t, g->compute_mode)
GETTER(nvmlDeviceGetPersistenceMode, WHOLE, nvmlEnableState_t, !config.no_persistence)
GETTER(nvmlDeviceGetDisplayMode, WHOLE, nvmlEnableState_t, NVML_FEATURE_DISABLED)
GETTER(nvmlDeviceGetDisplayActive, WHOLE, nvmlEnableState_t, NVML_FEATURE_DISABLED)
