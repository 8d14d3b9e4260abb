/* Handles and identity. Part of nvml.c. */

static nvmlReturn_t hand_out(struct nvmlDevice_st *d, nvmlDevice_t *out) {
    TRY(reach(d->gpu));
    out->handle = d;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *out) {
    SYSTEM(out);
    *out = gpu_count;
    return NVML_SUCCESS;
}
ALIAS(nvmlDeviceGetCount, nvmlDeviceGetCount_v2)

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *out) {
    SYSTEM(out && index < gpu_count);
    return hand_out(&gpus[index].whole, out);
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
        return PRINT(out, size, GPU_NAME " MIG %s", mig_profiles[d->mig].name);
    return PRINT(out, size, GPU_NAME);
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *out, unsigned size) {
    DEVICE(ANY, 0, out);
    char uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
    format_uuid(d, uuid);
    return PRINT(out, size, "%s", uuid);
}

nvmlReturn_t nvmlDeviceGetSerial(nvmlDevice_t device, char *out, unsigned size) {
    DEVICE(WHOLE, 0, out);
    return PRINT(out, size, "16500000000%02u", g->index);
}

nvmlReturn_t nvmlDeviceGetVbiosVersion(nvmlDevice_t device, char *out, unsigned size) {
    DEVICE(WHOLE, 0, out);
    return PRINT(out, size, "96.00.99.00.01");
}

/* The structure of the first two versions ends before busId. */
nvmlReturn_t nvmlDeviceGetPciInfo_v2(nvmlDevice_t device, nvmlPciInfo_t *out) {
    DEVICE(ANY, 0, out);
    out->domain = out->device = 0;
    out->bus = pci_bus(g);
    out->pciDeviceId = 0x233010DE;
    out->pciSubSystemId = 0x16C110DE;
    return PRINT(out->busIdLegacy, sizeof out->busIdLegacy, NVML_DEVICE_PCI_BUS_ID_LEGACY_FMT, 0, out->bus, 0);
}
ALIAS(nvmlDeviceGetPciInfo, nvmlDeviceGetPciInfo_v2)

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *out) {
    TRY(nvmlDeviceGetPciInfo_v2(device, out));
    return PRINT(out->busId, sizeof out->busId, NVML_DEVICE_PCI_BUS_ID_FMT, 0, out->bus, 0);
}

GETTER(nvmlDeviceGetIndex, ANY, unsigned, d->mig < 0 ? g->index : (unsigned)d->mig)
GETTER(nvmlDeviceGetMinorNumber, WHOLE, unsigned, g->index)
GETTER(nvmlDeviceGetBrand, ANY, nvmlBrandType_t, NVML_BRAND_NVIDIA)
GETTER(nvmlDeviceGetArchitecture, ANY, nvmlDeviceArchitecture_t, NVML_DEVICE_ARCH_HOPPER)
GETTER(nvmlDeviceGetNumGpuCores, WHOLE, unsigned, 16896)
GETTER(nvmlDeviceGetMemoryBusWidth, WHOLE, unsigned, 5120)
GETTER2(nvmlDeviceGetCudaComputeCapability, WHOLE, int, 9, 0)
GETTER(nvmlDeviceGetComputeMode, WHOLE, nvmlComputeMode_t, g->compute_mode)
GETTER(nvmlDeviceGetPersistenceMode, WHOLE, nvmlEnableState_t, NVML_FEATURE_ENABLED)
GETTER(nvmlDeviceGetDisplayMode, WHOLE, nvmlEnableState_t, NVML_FEATURE_DISABLED)
GETTER(nvmlDeviceGetDisplayActive, WHOLE, nvmlEnableState_t, NVML_FEATURE_DISABLED)
