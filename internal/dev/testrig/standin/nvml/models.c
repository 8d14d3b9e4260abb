/* The cards and the named machines. Part of nvml.c. */

/* What a card answers. A feature that it lacks gives NOT_SUPPORTED. */
enum feature {
    FAN = 1 << 0,
    SERIAL = 1 << 1,
    ECC = 1 << 2, /* with row remapping */
    MIG = 1 << 3,
    GPM = 1 << 4,
    MEMORY_SENSOR = 1 << 5,
    NUMA_MEMORY = 1 << 6,
    LINK_SLEEPS = 1 << 7, /* PCIe falls to Gen1, and the card to P8, when idle */
    HOPPER = SERIAL | ECC | MIG | GPM | MEMORY_SENSOR,
};

static const struct model {
    const char *id, *name, *vbios;
    unsigned features, pci_id, architecture, major, minor, cores, bus_bits, pcie_generation;
    unsigned total_mib, reserved_mib, idle_watts, cap_watts, idle_mhz, max_mhz, memory_mhz, slowdown_c, shutdown_c;
} models[] = {
    /* The default answers every call, so that each reading is tested. A real H100 has no fan. */
    {"default", "NVIDIA H100 80GB HBM3", "96.00.99.00.01", HOPPER | FAN, 0x2330, NVML_DEVICE_ARCH_HOPPER, 9, 0, 16896, 5120, 5,
     81559, 480, 70, 700, 345, 1980, 2619, 89, 92},
    /* These five follow nvidia-smi on real cards. It prints no cores or bus width, and for the first three
     * no absolute temperature limits; those, and the L40S's idle figures, are our own. */
    {"h100", "NVIDIA H100 80GB HBM3", "96.00.A5.00.01", HOPPER, 0x2330, NVML_DEVICE_ARCH_HOPPER, 9, 0, 16896, 5120, 5,
     81559, 479, 70, 700, 345, 1980, 2619, 89, 95},
    {"h200", "NVIDIA H200", "96.00.A5.00.03", HOPPER, 0x2335, NVML_DEVICE_ARCH_HOPPER, 9, 0, 16896, 6144, 5,
     143771, 614, 78, 700, 345, 1980, 3201, 89, 95},
    {"l40s", "NVIDIA L40S", "95.02.66.00.02", SERIAL | ECC, 0x26B9, NVML_DEVICE_ARCH_ADA, 8, 9, 18176, 384, 4,
     46068, 609, 35, 350, 210, 2520, 9001, 90, 93},
    {"rtx4080", "NVIDIA GeForce RTX 4080 SUPER", "95.03.44.00.B2", FAN | LINK_SLEEPS, 0x2702, NVML_DEVICE_ARCH_ADA, 8, 9, 10240, 256, 4,
     16376, 434, 26, 320, 210, 3165, 11501, 96, 101},
    {"rtx2080", "NVIDIA GeForce RTX 2080 SUPER", "90.04.7A.40.73", FAN | LINK_SLEEPS, 0x1E81, NVML_DEVICE_ARCH_TURING, 7, 5, 3072, 256, 3,
     8192, 408, 39, 250, 765, 2145, 7751, 97, 100},
    /* These two are made up from their nearest relatives above. */
    {"rtx4060-laptop", "NVIDIA GeForce RTX 4060 Laptop GPU", "95.07.00.00.01", LINK_SLEEPS, 0x28E0, NVML_DEVICE_ARCH_ADA, 8, 9, 3072, 128, 4,
     8188, 380, 3, 80, 210, 3105, 8001, 96, 101},
    {"gh200", "NVIDIA GH200 480GB", "96.00.A0.00.01", HOPPER | NUMA_MEMORY, 0x2342, NVML_DEVICE_ARCH_HOPPER, 9, 0, 16896, 6144, 4,
     97871, 550, 80, 900, 345, 1980, 2619, 89, 95},
};

/* Each is written as a control file is. Their GPUs start idle. */
static const struct named_machine {
    const char *name, *settings;
} named_machines[] = {
    {"workstation", "GPUS=1 MODEL=rtx4080 IDLE=all FAULT=no-persistence SET=0:mem=398"},
    {"laptop", "GPUS=1 MODEL=rtx4060-laptop IDLE=all FAULT=no-persistence SET=0:reasons=0x20,0:temp=38"},
    {"cold-server", "MODEL=l40s IDLE=all FAULT=no-persistence INIT_MS=20000 HANDLE_MS=2500"},
    {"nvswitch-server", "MODEL=h200 IDLE=all NVLINK=switch"},
    {"mps-server", "GPUS=2 MODEL=l40s IDLE=all FAULT=exclusive:all"},
    {"wsl2", "GPUS=1 MODEL=rtx2080 IDLE=all FAULT=procmem-na,no-events SET=0:mem=2867"},
    {"gh200", "GPUS=1 MODEL=gh200 IDLE=all FAULT=leftover SET=0:mem=3000"},
    {"mig-slurm", "GPUS=2 MODEL=h100 IDLE=all FAULT=mig:all,confined"},
};
