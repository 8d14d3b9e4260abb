/* Configuration. Part of nvml.c. */

/* A typo must not pass for a healthy machine, so it makes nvmlInit fail. */
static void reject(const char *variable, const char *item) {
    fprintf(stderr, "nvml stand-in: bad item \"%s\" in %s\n", item, variable);
    config.invalid = true;
}

/* Calls parse on each item of a comma-separated variable. */
static void parse_list(const char *variable, bool (*parse)(const char *)) {
    const char *value = getenv(variable);
    char *copy = strdup(value ? value : ""), *rest = copy, *item;
    while ((item = strsep(&rest, ",")))
        if (*item && !parse(item))
            reject(variable, item);
    free(copy);
}

/* Reads a decimal number below limit. Returns what follows it, or NULL. */
static const char *parse_number(const char *text, unsigned limit, unsigned *out) {
    char *end;
    unsigned long n = strtoul(text, &end, 10);
    if (*text < '0' || *text > '9' || n >= limit)
        return NULL;
    *out = n;
    return end;
}

static bool parse_count(const char *item) {
    const char *end = parse_number(item, MAX_GPUS + 1, &gpu_count);
    return end && !*end;
}

static bool parse_idle(const char *item) {
    unsigned i;
    if (!strcmp(item, "all")) {
        for (i = 0; i < gpu_count; i++)
            gpus[i].idle = true;
        return true;
    }
    const char *end = parse_number(item, gpu_count, &i);
    return end && !*end && (gpus[i].idle = true);
}

/* PID, PIDg (graphics) or PIDm (MPS); goes to the next GPU that is not idle. */
static bool parse_pid(const char *item) {
    static unsigned next;
    struct process p = {0, COMPUTE, pid_count++};
    const char *suffix = parse_number(item, INT_MAX, &p.pid);
    if (!suffix)
        return false;
    if (!strcmp(suffix, "g"))
        p.kind = GRAPHICS;
    else if (!strcmp(suffix, "m"))
        p.kind = MPS;
    else if (*suffix)
        return false;
    for (unsigned tries = 0; tries < gpu_count; tries++) {
        struct gpu *g = &gpus[next++ % gpu_count];
        if (g->idle)
            continue;
        g->processes = reallocarray(g->processes, g->process_count + 1, sizeof p);
        if (!g->processes)
            abort();
        g->processes[g->process_count++] = p;
        break;
    }
    return true;
}

/* NAME, NAME:GPU or, for lost and hang, NAME:GPU@SECONDS. */
static bool parse_fault(const char *item) {
    if (!strcmp(item, "noperm")) return config.noperm = true;
    if (!strcmp(item, "unified")) return config.unified = true;
    if (!strcmp(item, "confined")) return config.confined = true;
    if (!strcmp(item, "noisy")) return config.noisy = true;
    if (!strcmp(item, "mismatch")) return (config.init_error = NVML_ERROR_LIB_RM_VERSION_MISMATCH);
    if (!strcmp(item, "nodriver")) return (config.init_error = NVML_ERROR_DRIVER_NOT_LOADED);
    if (!strcmp(item, "revoked")) return (config.init_error = NVML_ERROR_UNKNOWN);
    if (!strcmp(item, "procmem-na")) return config.procmem_na = true;

    unsigned i, seconds = 0;
    const char *colon = strchr(item, ':');
    const char *end = colon ? parse_number(colon + 1, gpu_count, &i) : NULL;
    bool delayed = end && *end == '@';
    if (delayed)
        end = parse_number(end + 1, INT_MAX, &seconds);
    if (!end || *end)
        return false;

    struct gpu *g = &gpus[i];
    if (!strncmp(item, "lost:", 5)) { g->lost_at_ms = seconds * 1000LL; return true; }
    if (!strncmp(item, "hang:", 5)) { g->hang_at_ms = seconds * 1000LL; return true; }
    if (delayed) return false;
    if (!strncmp(item, "mig:", 4)) return g->mig = true;
    if (!strncmp(item, "hot:", 4)) return g->hot = true;
    if (!strncmp(item, "failing:", 8)) return g->failing = true;
    if (!strncmp(item, "noperm:", 7)) return g->noperm = true;
    if (!strncmp(item, "prohibited:", 11)) return (g->compute_mode = NVML_COMPUTEMODE_PROHIBITED);
    if (!strncmp(item, "exclusive:", 10)) return (g->compute_mode = NVML_COMPUTEMODE_EXCLUSIVE_PROCESS);
    if (!strncmp(item, "xid", 3)) return parse_number(item + 3, 1000, &g->xid) == colon;
    return false;
}

static bool parse_nvlink(const char *item) {
    if (!strcmp(item, "pairs")) return (config.nvlink = NVLINK_PAIRS);
    if (!strcmp(item, "switch")) return (config.nvlink = NVLINK_SWITCH);
    return false;
}

static bool open_trace(const char *path) {
    return (trace_fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666)) >= 0;
}

static bool map_pid_file(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    off_t size = pid_count * sizeof *pid_slots;
    if (fd < 0)
        return false;
    void *slots = lseek(fd, 0, SEEK_END) < size ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
    return slots != MAP_FAILED && (pid_slots = slots);
}

static bool env_flag(const char *variable) {
    const char *value = getenv(variable);
    if (!value || !*value || !strcmp(value, "0"))
        return false;
    if (strcmp(value, "1"))
        reject(variable, value);
    return true;
}

static void configure(void) {
    start_ms = clock_us(CLOCK_MONOTONIC) / 1000;
    for (unsigned i = 0; i < MAX_GPUS; i++) {
        struct gpu *g = &gpus[i];
        *g = (struct gpu){.index = i, .lost_at_ms = NEVER, .hang_at_ms = NEVER, .whole = {g, -1}};
        for (int m = 0; m < MIG_DEVICES; m++)
            g->parts[m] = (struct nvmlDevice_st){g, m};
    }
    config.frozen = env_flag("NVML_STANDIN_FROZEN");
    config.latency = env_flag("NVML_STANDIN_LATENCY");
    parse_list("NVML_STANDIN_GPUS", parse_count); /* each list depends on those above it */
    parse_list("NVML_STANDIN_IDLE", parse_idle);
    parse_list("NVML_STANDIN_PIDS", parse_pid);
    parse_list("NVML_STANDIN_FAULT", parse_fault);
    parse_list("NVML_STANDIN_NVLINK", parse_nvlink);
    parse_list("NVML_STANDIN_PID_FILE", map_pid_file);
    parse_list("NVML_STANDIN_TRACE", open_trace);
}
