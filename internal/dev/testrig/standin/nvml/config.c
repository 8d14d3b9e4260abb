/* Configuration: a named machine, then the environment, then the control file. Part of nvml.c. */

/* Each depends on those above it. */
static const struct variable {
    const char *name;
    bool (*parse)(const char *item);
} variables[] = {
    {"FROZEN", parse_frozen}, {"LATENCY", parse_latency}, {"INIT_MS", parse_init_ms}, {"HANDLE_MS", parse_handle_ms},
    {"GPUS", parse_count},    {"MODEL", parse_model},     {"VISIBLE", parse_visible}, {"IDLE", parse_idle},
    {"PIDS", parse_pid},      {"PROCS", parse_scripted_process}, {"SET", parse_setting}, {"FAULT", parse_fault},
    {"NVLINK", parse_nvlink}, {"PID_FILE", map_pid_file}, {"TRACE", open_trace},
};

/* A typo must not pass for a healthy machine, so it makes every call fail. */
static void reject(const char *variable, const char *item) {
    fprintf(stderr, "nvml stand-in: bad item \"%s\" in NVML_STANDIN_%s\n", item, variable);
    config.invalid = true;
}

static const char *environment(const char *variable) {
    char name[64];
    snprintf(name, sizeof name, "NVML_STANDIN_%s", variable);
    const char *value = getenv(name);
    return value ? value : "";
}

static void parse_list(const struct variable *v, const char *list) {
    char *copy = strdup(list), *rest = copy, *item;
    while ((item = strsep(&rest, ",")))
        if (*item && !v->parse(item))
            reject(v->name, item);
    free(copy);
}

static const struct variable *variable_of(const char *word) {
    for (const struct variable *v = variables; v < variables + LENGTH(variables); v++)
        if (!strncmp(word, v->name, strlen(v->name)) && word[strlen(v->name)] == '=')
            return v;
    return NULL;
}

/* Applies the words NAME=LIST of a script that are about one variable. */
static void parse_script(const struct variable *v, const char *script) {
    char *copy = strdup(script), *rest = copy, *word;
    while ((word = strsep(&rest, " \t\r\n")))
        if (variable_of(word) == v)
            parse_list(v, word + strlen(v->name) + 1);
        else if (*word && !variable_of(word) && v == variables)
            reject("CONTROL", word);
    free(copy);
}

static const char *machine_script(void) {
    const char *name = environment("MACHINE");
    for (unsigned i = 0; i < LENGTH(named_machines); i++)
        if (!strcmp(name, named_machines[i].name))
            return named_machines[i].settings;
    if (*name)
        reject("MACHINE", name);
    return "";
}

static void configure(const char *control) {
    config = (struct config){0};
    gpu_count = 8;
    for (unsigned i = 0; i < MAX_GPUS; i++) {
        struct gpu *g = &gpus[i];
        free(g->processes);
        *g = (struct gpu){.index = i, .model = models, .lost_at_ms = NEVER, .hang_at_ms = NEVER};
        for (int m = -1; m < MIG_DEVICES; m++)
            *device_of(g, m) = (struct nvmlDevice_st){.gpu = g, .mig = m};
    }
    const char *machine = machine_script();
    for (const struct variable *v = variables; v < variables + LENGTH(variables); v++) {
        parse_script(v, machine);
        config.model_count = 0; /* a later list of models replaces an earlier one */
        parse_list(v, environment(v->name));
        config.model_count = 0;
        parse_script(v, control);
    }
    for (unsigned i = 0; i < gpu_count; i++) {
        histories[i].xid_serial += gpus[i].xid != histories[i].xid;
        histories[i].xid = gpus[i].xid;
    }
}

/* Configures the machine at the first call, and again whenever the control file has changed. */
static void refresh_config(void) {
    static char *path, *script;
    if (!path) {
        start_ms = clock_us(CLOCK_MONOTONIC) / 1000;
        path = strdup(environment("CONTROL"));
    } else if (!*path) {
        return;
    }
    static char latest[1 << 16];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, latest, sizeof latest - 1);
    latest[size < 0 ? 0 : size] = '\0';
    if (fd >= 0)
        close(fd);
    if (script && !strcmp(script, latest))
        return;
    for (unsigned i = 0; i < gpu_count; i++)
        count_up(&gpus[i]); /* the time so far passed under the old readings */
    free(script);
    configure(script = strdup(latest));
}
