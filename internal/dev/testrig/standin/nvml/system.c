/* Library and system. Part of nvml.c. */

/* Runs at the last nvmlShutdown as well as at exit, as Go runs no destructors. */
__attribute__((destructor)) static void report_calls(void) {
    const char *path = getenv("NVML_STANDIN_CALLS");
    u64 calls = atomic_exchange(&call_count, 0);
    FILE *file = path && calls ? fopen(path, "a") : NULL;
    if (file) {
        fprintf(file, "%llu\n", calls);
        fclose(file);
    }
}

nvmlReturn_t nvmlInit_v2(void) {
    HOLD;
    count_call(__func__);
    if (config.invalid) return NVML_ERROR_INVALID_ARGUMENT;
    if (config.init_error) return config.init_error;
    if (init_count == 0)
        block_for(config.init_ms * 1000LL + (config.latency ? US_INIT : 0));
    init_count++;
    return NVML_SUCCESS;
}
ALIAS(nvmlInit, nvmlInit_v2)

nvmlReturn_t nvmlInitWithFlags(unsigned flags) {
    (void)flags;
    return nvmlInit_v2();
}

nvmlReturn_t nvmlShutdown(void) {
    SYSTEM(true);
    if (--init_count > 0)
        return NVML_SUCCESS;
    for (unsigned i = 0; i < MAX_GPUS; i++)
        histories[i].started = false;
    report_calls();
    return NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t result) {
    switch (result) {
    case NVML_SUCCESS: return "Success";
    case NVML_ERROR_UNINITIALIZED: return "Uninitialized";
    case NVML_ERROR_INVALID_ARGUMENT: return "Invalid Argument";
    case NVML_ERROR_NOT_SUPPORTED: return "Not Supported";
    case NVML_ERROR_NO_PERMISSION: return "Insufficient Permissions";
    case NVML_ERROR_NOT_FOUND: return "Not Found";
    case NVML_ERROR_INSUFFICIENT_SIZE: return "Insufficient Size";
    case NVML_ERROR_DRIVER_NOT_LOADED: return "Driver Not Loaded";
    case NVML_ERROR_TIMEOUT: return "Timeout";
    case NVML_ERROR_LIBRARY_NOT_FOUND: return "NVML Shared Library Not Found";
    case NVML_ERROR_FUNCTION_NOT_FOUND: return "Function Not Found";
    case NVML_ERROR_GPU_IS_LOST: return "GPU is lost";
    case NVML_ERROR_RESET_REQUIRED: return "GPU requires reset";
    case NVML_ERROR_LIB_RM_VERSION_MISMATCH: return "Driver/library version mismatch";
    case NVML_ERROR_ARGUMENT_VERSION_MISMATCH: return "Argument version mismatch";
    default: return "Unknown Error";
    }
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *out, unsigned size) {
    SYSTEM(out);
    return PRINT(out, size, DRIVER_VERSION);
}

nvmlReturn_t nvmlSystemGetNVMLVersion(char *out, unsigned size) {
    SYSTEM(out);
    return PRINT(out, size, NVML_VERSION);
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion_v2(int *out) {
    SYSTEM(out);
    *out = CUDA_VERSION;
    return NVML_SUCCESS;
}
ALIAS(nvmlSystemGetCudaDriverVersion, nvmlSystemGetCudaDriverVersion_v2)

nvmlReturn_t nvmlSystemGetProcessName(unsigned pid, char *out, unsigned size) {
    SYSTEM(out && size);
    char path[32];
    sprintf(path, "/proc/%u/cmdline", pid);
    FILE *file = fopen(path, "r");
    if (!file)
        return NVML_ERROR_NOT_FOUND;
    out[fread(out, 1, size - 1, file)] = '\0'; /* as a string, this ends after argv[0] */
    fclose(file);
    return NVML_SUCCESS;
}
