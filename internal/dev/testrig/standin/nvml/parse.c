/* The items of each variable. Part of nvml.c. */

/* Reads a decimal number below limit. Returns what follows it, or NULL. */
static const char *parse_number(const char *text, unsigned limit, unsigned *out) {
    char *end;
    unsigned long n = strtoul(text, &end, 10);
    if (*text < '0' || *text > '9' || n >= limit)
        return NULL;
    *out = n;
    return end;
}

static bool parse_whole(const char *item, unsigned limit, unsigned *out) {
    const char *end = parse_number(item, limit, out);
    return end && !*end;
}

/* Some GPUs, or one MIG device of each. */
struct target {
    struct gpu *first, *end;
    int mig;
};
#define EACH(g, target) for (struct gpu *g = (target).first; g < (target).end; g++)

static struct nvmlDevice_st *device_of(struct gpu *g, int mig) { return mig < 0 ? &g->whole : &g->parts[mig]; }

/* Reads "all", GPU or GPU/MIG. Returns what follows it, or NULL. */
static const char *parse_target(const char *text, struct target *out) {
    unsigned i, m;
    *out = (struct target){gpus, gpus + gpu_count, -1};
    if (!strncmp(text, "all", 3))
        return text + 3;
    if (!(text = parse_number(text, gpu_count, &i)))
        return NULL;
    *out = (struct target){&gpus[i], &gpus[i + 1], -1};
    if (*text == '/' && (text = parse_number(text + 1, MIG_DEVICES, &m)))
        out->mig = m;
    return text;
}

static bool parse_count(const char *item) { return parse_whole(item, MAX_GPUS + 1, &gpu_count); }
static bool parse_frozen(const char *item) { return parse_whole(item, 2, &config.frozen); }
static bool parse_latency(const char *item) { return parse_whole(item, 2, &config.latency); }
static bool parse_init_ms(const char *item) { return parse_whole(item, INT_MAX, &config.init_ms); }
static bool parse_handle_ms(const char *item) { return parse_whole(item, INT_MAX, &config.handle_ms); }

/* Models are dealt to the GPUs in turn. */
static bool parse_model(const char *item) {
    for (const struct model *m = models; m < models + LENGTH(models); m++)
        if (!strcmp(item, m->id) && config.model_count < MAX_GPUS) {
            config.models[config.model_count++] = m;
            for (unsigned i = 0; i < MAX_GPUS; i++)
                gpus[i].model = config.models[i % config.model_count];
            return true;
        }
    return false;
}

static bool parse_idle(const char *item) {
    struct target t;
    const char *end = parse_target(item, &t);
    if (!end || *end || t.mig >= 0)
        return false;
    EACH(g, t) g->idle = true;
    return true;
}

/* The first item hides everything, and each shows one GPU or MIG device again. */
static bool parse_visible(const char *item) {
    for (struct gpu *g = gpus; !config.constrained && g < gpus + gpu_count; g++)
        for (int m = -1; m < MIG_DEVICES; m++)
            device_of(g, m)->hidden = true;
    config.constrained = true;
    if (!strcmp(item, "none"))
        return true;
    struct target t;
    const char *end = parse_target(item, &t);
    if (!end || *end)
        return false;
    EACH(g, t) for (int m = -1; m < MIG_DEVICES; m++)
        device_of(g, m)->hidden &= m >= 0 && t.mig >= 0 && m != t.mig;
    return true;
}

/* Reads PID, PIDg (graphics), PIDb (both) or PIDm (MPS). Returns what follows it, or NULL. */
static const char *parse_process(const char *text, struct process *p) {
    if (!(text = parse_number(text, INT_MAX, &p->pid)))
        return NULL;
    p->kinds = *text == 'g' ? GRAPHICS : *text == 'b' ? COMPUTE | GRAPHICS : *text == 'm' ? MPS : COMPUTE;
    return text + (p->kinds != COMPUTE);
}

static void add_process(struct gpu *g, struct process p) {
    if (!(g->processes = reallocarray(g->processes, g->process_count + 1, sizeof p)))
        abort();
    g->processes[g->process_count++] = p;
}

/* Goes to the next GPU that is not idle. */
static bool parse_pid(const char *item) {
    struct process p = {.slot = config.pid_count++};
    const char *end = parse_process(item, &p);
    if (!end || *end)
        return false;
    for (unsigned tries = 0; tries < gpu_count; tries++) {
        struct gpu *g = &gpus[config.next_gpu++ % gpu_count];
        if (!g->idle) {
            p.mig = g->dealt_count++ % MIG_DEVICES;
            add_process(g, p);
            break;
        }
    }
    return true;
}

/* TARGET:PID[:MIB[:LOAD]] */
static bool parse_scripted_process(const char *item) {
    struct target t;
    struct process p = {.scripted = true, .mib = 4096};
    const char *end = parse_target(item, &t);
    end = end && *end == ':' ? parse_process(end + 1, &p) : NULL;
    if (end && *end == ':') end = parse_number(end + 1, INT_MAX, &p.mib);
    if (end && *end == ':') end = parse_number(end + 1, 101, &p.load);
    if (!end || *end)
        return false;
    p.mig = t.mig < 0 ? 0 : t.mig;
    EACH(g, t) add_process(g, p);
    return true;
}

/* TARGET:NAME=NUMBER */
static bool parse_setting(const char *item) {
#define NAME_SETTING(name) ":" #name "=",
    static const char *const names[] = {SETTINGS(NAME_SETTING)};
    struct target t;
    const char *rest = parse_target(item, &t);
    for (unsigned s = 0; rest && s < SETTING_COUNT; s++) {
        if (strncmp(rest, names[s], strlen(names[s])))
            continue;
        char *end;
        double value = strtod(rest += strlen(names[s]), &end);
        EACH(g, t) {
            device_of(g, t.mig)->is_set[s] = true;
            device_of(g, t.mig)->set[s] = value;
        }
        return end > rest && !*end && value >= 0;
    }
    return false;
}

static bool parse_machine_fault(const char *item) {
    if (!strcmp(item, "noperm")) return config.noperm = true;
    if (!strcmp(item, "unified")) return config.unified = true;
    if (!strcmp(item, "confined")) return config.confined = true;
    if (!strcmp(item, "noisy")) return config.noisy = true;
    if (!strcmp(item, "procmem-na")) return config.procmem_na = true;
    if (!strcmp(item, "no-persistence")) return config.no_persistence = true;
    if (!strcmp(item, "no-events")) return config.no_events = true;
    if (!strcmp(item, "leftover")) return config.leftover = true;
    if (!strcmp(item, "one-lock")) return config.one_lock = true;
    if (!strcmp(item, "mismatch")) return (config.init_error = NVML_ERROR_LIB_RM_VERSION_MISMATCH);
    if (!strcmp(item, "nodriver")) return (config.init_error = NVML_ERROR_DRIVER_NOT_LOADED);
    if (!strcmp(item, "revoked")) return (config.init_error = NVML_ERROR_UNKNOWN);
    return false;
}

/* Applies the fault that item starts with. Only lost and hang can be delayed. */
static bool apply_fault(struct gpu *g, const char *item, bool delayed, unsigned seconds) {
#define IS(name) (!strncmp(item, name, strlen(name)))
    if (IS("lost:")) { g->lost_at_ms = seconds * 1000LL; return true; }
    if (IS("hang:")) { g->hang_at_ms = seconds * 1000LL; return true; }
    if (delayed) return false;
    if (IS("mig:")) return g->mig = has(g, MIG);
    if (IS("hot:")) return g->hot = true;
    if (IS("brake:")) return g->brake = true;
    if (IS("failing:")) return g->failing = true;
    if (IS("noperm:")) return g->noperm = true;
    if (IS("needs-reset:")) return g->needs_reset = true;
    if (IS("remap:")) return g->remap_failed = has(g, ECC);
    if (IS("remap-pending:")) return g->remap_pending = has(g, ECC);
    if (IS("fabric:")) return g->fabric_waiting = true;
    if (IS("fabric-failed:")) return g->fabric_failed = true;
    if (IS("gpm-fails:")) return g->gpm_fails = true;
    if (IS("gpm-hangs:")) return g->gpm_hangs = true;
    if (IS("prohibited:")) return (g->compute_mode = NVML_COMPUTEMODE_PROHIBITED);
    if (IS("exclusive:")) return (g->compute_mode = NVML_COMPUTEMODE_EXCLUSIVE_PROCESS);
    if (IS("xid")) return parse_number(item + 3, 1000, &g->xid) == strchr(item, ':');
    if (IS("recovery")) return parse_number(item + 8, 100, &g->recovery) == strchr(item, ':');
    return false;
}

/* NAME, NAME:GPU or NAME:GPU@SECONDS. */
static bool parse_fault(const char *item) {
    const char *colon = strchr(item, ':');
    if (!colon)
        return parse_machine_fault(item);
    struct target t;
    unsigned seconds = 0;
    const char *end = parse_target(colon + 1, &t);
    bool delayed = end && *end == '@';
    if (delayed)
        end = parse_number(end + 1, INT_MAX, &seconds);
    if (!end || *end || t.mig >= 0)
        return false;
    EACH(g, t) if (!apply_fault(g, item, delayed, seconds)) return false;
    return true;
}

static bool parse_nvlink(const char *item) {
    if (!strcmp(item, "pairs")) return (config.nvlink = NVLINK_PAIRS);
    if (!strcmp(item, "switch")) return (config.nvlink = NVLINK_SWITCH);
    return false;
}

static bool open_trace(const char *path) {
    return trace_fd >= 0 || (trace_fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666)) >= 0;
}

static bool map_pid_file(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    off_t size = config.pid_count * sizeof *pid_slots;
    if (fd < 0)
        return false;
    void *slots = lseek(fd, 0, SEEK_END) < size ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
    return slots != MAP_FAILED && (pid_slots = slots);
}
