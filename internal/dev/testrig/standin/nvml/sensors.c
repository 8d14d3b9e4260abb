/* Load, heat, power, clocks and PCIe. Part of nvml.c. */

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *out) {
    DEVICE(NON_MIG, US_QUERY, out);
    out->gpu = load(g);
    out->memory = memory_activity(d);
    return NVML_SUCCESS;
}

/* The second value is the sampling period in microseconds. */
GETTER2(nvmlDeviceGetEncoderUtilization, NON_MIG, unsigned, load(g) / 10, 200000)
GETTER2(nvmlDeviceGetDecoderUtilization, NON_MIG, unsigned, load(g) / 5, 200000)

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor, unsigned *out) {
    DEVICE(WHOLE, US_QUERY, out && sensor == NVML_TEMPERATURE_GPU);
    *out = temperature(g);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t *out) {
    DEVICE(WHOLE, US_QUERY, out && out->sensorType == NVML_TEMPERATURE_GPU);
    if (out->version != nvmlTemperature_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    out->temperature = temperature(g);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperatureThreshold(nvmlDevice_t device, nvmlTemperatureThresholds_t type, unsigned *out) {
    DEVICE(WHOLE, US_QUERY, out);
    switch (type) {
    case NVML_TEMPERATURE_THRESHOLD_SHUTDOWN: *out = g->model->shutdown_c; return NVML_SUCCESS;
    case NVML_TEMPERATURE_THRESHOLD_SLOWDOWN: *out = g->model->slowdown_c; return NVML_SUCCESS;
    case NVML_TEMPERATURE_THRESHOLD_MEM_MAX: *out = 95; return NVML_SUCCESS;
    case NVML_TEMPERATURE_THRESHOLD_GPU_MAX: *out = 87; return NVML_SUCCESS;
    default: return NVML_ERROR_NOT_SUPPORTED;
    }
}

GETTER(nvmlDeviceGetNumFans, WHOLE, unsigned, has(g, FAN))
GETTER_IF(nvmlDeviceGetFanSpeed, WHOLE, unsigned, has(g, FAN), fan_speed(g))

nvmlReturn_t nvmlDeviceGetFanSpeed_v2(nvmlDevice_t device, unsigned fan, unsigned *out) {
    DEVICE(WHOLE, US_QUERY, out && fan == 0);
    NEEDS(has(g, FAN));
    *out = fan_speed(g);
    return NVML_SUCCESS;
}

GETTER(nvmlDeviceGetPowerUsage, WHOLE, unsigned, power_mw(g))
GETTER(nvmlDeviceGetPowerManagementMode, WHOLE, nvmlEnableState_t, NVML_FEATURE_ENABLED)
GETTER(nvmlDeviceGetPowerManagementLimit, WHOLE, unsigned, 1000 * g->model->cap_watts)
GETTER(nvmlDeviceGetPowerManagementDefaultLimit, WHOLE, unsigned, 1000 * g->model->cap_watts)
GETTER(nvmlDeviceGetEnforcedPowerLimit, WHOLE, unsigned, 1000 * g->model->cap_watts)
GETTER2(nvmlDeviceGetPowerManagementLimitConstraints, WHOLE, unsigned, g->model->cap_watts * 2000 / 7, 1000 * g->model->cap_watts)
GETTER(nvmlDeviceGetPerformanceState, WHOLE, nvmlPstates_t, pstate(g))
ALIAS(nvmlDeviceGetPowerState, nvmlDeviceGetPerformanceState)

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *out) {
    DEVICE(WHOLE, US_QUERY, out && type < NVML_CLOCK_COUNT);
    *out = current_clock(g, type);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *out) {
    DEVICE(WHOLE, US_QUERY, out && type < NVML_CLOCK_COUNT);
    *out = max_clock(g, type);
    return NVML_SUCCESS;
}
ALIAS(nvmlDeviceGetApplicationsClock, nvmlDeviceGetMaxClockInfo)

nvmlReturn_t nvmlDeviceGetClock(nvmlDevice_t device, nvmlClockType_t type, nvmlClockId_t id, unsigned *out) {
    DEVICE(WHOLE, US_QUERY, out && type < NVML_CLOCK_COUNT && id < NVML_CLOCK_ID_COUNT);
    *out = id == NVML_CLOCK_ID_CURRENT ? current_clock(g, type) : max_clock(g, type);
    return NVML_SUCCESS;
}

GETTER(nvmlDeviceGetCurrentClocksEventReasons, WHOLE, u64, clock_reasons(g))
GETTER(nvmlDeviceGetSupportedClocksEventReasons, WHOLE, u64, 0x1FF)
ALIAS(nvmlDeviceGetCurrentClocksThrottleReasons, nvmlDeviceGetCurrentClocksEventReasons)
ALIAS(nvmlDeviceGetSupportedClocksThrottleReasons, nvmlDeviceGetSupportedClocksEventReasons)

GETTER(nvmlDeviceGetCurrPcieLinkGeneration, WHOLE, unsigned, pcie_generation(g))
GETTER(nvmlDeviceGetMaxPcieLinkGeneration, WHOLE, unsigned, g->model->pcie_generation)
GETTER(nvmlDeviceGetGpuMaxPcieLinkGeneration, WHOLE, unsigned, g->model->pcie_generation)
GETTER(nvmlDeviceGetCurrPcieLinkWidth, WHOLE, unsigned, setting(d, SET_width, 16))
GETTER(nvmlDeviceGetMaxPcieLinkWidth, WHOLE, unsigned, 16)
GETTER(nvmlDeviceGetPcieReplayCounter, WHOLE, unsigned, 0)

nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t device, nvmlPcieUtilCounter_t counter, unsigned *out) {
    DEVICE(WHOLE, US_PCIE, out && counter < NVML_PCIE_UTIL_COUNT);
    *out = pcie_kib(g, counter);
    return NVML_SUCCESS;
}
