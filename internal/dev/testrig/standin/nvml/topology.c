/* Topology. Part of nvml.c. */

/* Only a GPU whose memory is a NUMA node has one. Those come after the two of the CPUs. */
GETTER_IF(nvmlDeviceGetNumaNodeId, WHOLE, unsigned, has(g, NUMA_MEMORY), 2 + g->index)

/* GPUs 0 and 1 share a PCIe switch, as do 2 and 3, and so on. */
nvmlReturn_t nvmlDeviceGetTopologyCommonAncestor(nvmlDevice_t device, nvmlDevice_t other, nvmlGpuTopologyLevel_t *out) {
    DEVICE(WHOLE, US_QUERY, out && is_handle(other));
    const struct gpu *h = other.handle->gpu;
    TRY(reach(h));
    *out = g == h                         ? NVML_TOPOLOGY_INTERNAL
           : numa_node(g) != numa_node(h) ? NVML_TOPOLOGY_SYSTEM
           : g->index / 2 == h->index / 2 ? NVML_TOPOLOGY_SINGLE
                                          : NVML_TOPOLOGY_NODE;
    return NVML_SUCCESS;
}

/* Sets the first word of a bit set and clears the rest. */
static nvmlReturn_t fill_set(unsigned long *set, unsigned words, unsigned long first) {
    memset(set, 0, words * sizeof *set);
    set[0] = first;
    return NVML_SUCCESS;
}

/* Node 0 has CPUs 0-31 and node 1 has CPUs 32-63, whatever the host has. */
nvmlReturn_t nvmlDeviceGetCpuAffinity(nvmlDevice_t device, unsigned words, unsigned long *out) {
    DEVICE(WHOLE, US_QUERY, out && words);
    return fill_set(out, words, 0xFFFFFFFFUL << 32 * numa_node(g));
}

nvmlReturn_t nvmlDeviceGetCpuAffinityWithinScope(nvmlDevice_t device, unsigned words, unsigned long *out,
                                                 nvmlAffinityScope_t scope) {
    (void)scope; /* one node per socket */
    return nvmlDeviceGetCpuAffinity(device, words, out);
}

nvmlReturn_t nvmlDeviceGetMemoryAffinity(nvmlDevice_t device, unsigned words, unsigned long *out,
                                         nvmlAffinityScope_t scope) {
    (void)scope;
    DEVICE(WHOLE, US_QUERY, out && words);
    return fill_set(out, words, 1UL << numa_node(g));
}
