/* MIG. Part of nvml.c. */

GETTER2_IF(nvmlDeviceGetMigMode, WHOLE, unsigned, has(g, MIG), g->mig, g->mig)
GETTER(nvmlDeviceGetMaxMigDeviceCount, WHOLE, unsigned, has(g, MIG) ? 7 : 0)
GETTER(nvmlDeviceIsMigDeviceHandle, ANY, unsigned, d->mig >= 0)
GETTER(nvmlDeviceGetGpuInstanceId, PART, unsigned, mig_profiles[d->mig].instance_id)
GETTER(nvmlDeviceGetComputeInstanceId, PART, unsigned, 0)
GETTER(nvmlDeviceGetDeviceHandleFromMigDeviceHandle, PART, nvmlDevice_t, (nvmlDevice_t){&g->whole})

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index, nvmlDevice_t *out) {
    DEVICE(WHOLE, US_QUERY, out && index < 7);
    for (int m = 0; g->mig && m < MIG_DEVICES; m++)
        if (!g->parts[m].hidden && index-- == 0)
            return hand_out(&g->parts[m], out);
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetAttributes_v2(nvmlDevice_t device, nvmlDeviceAttributes_t *out) {
    DEVICE(PART, US_QUERY, out);
    const struct mig_profile *p = &mig_profiles[d->mig];
    *out = (nvmlDeviceAttributes_t){
        .multiprocessorCount = p->sms,
        .sharedCopyEngineCount = p->slices,
        .sharedDecoderCount = p->slices,
        .sharedJpegCount = p->slices,
        .gpuInstanceSliceCount = p->slices,
        .computeInstanceSliceCount = p->slices,
        .memorySizeMB = p->total_mib,
    };
    return NVML_SUCCESS;
}
