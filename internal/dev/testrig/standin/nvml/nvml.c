/*
 * A stand-in for libnvidia-ml.so.1: a made-up machine with GPUs, for
 * testing and measuring NVML clients where there is no GPU.
 *
 * docs/dev/testing.md describes the NVML_STANDIN_* variables and lists the values.
 * The build adds a NOT_SUPPORTED stub for every nvml.h function that is not
 * defined here, so to support one more function, just define it.
 *
 * One lock guards the machine, since a control file can change it at any time.
 * A call gives the lock up while it blocks, so a hung GPU blocks only the
 * threads that ask about it.
 */
#define _GNU_SOURCE
#define NVML_NO_UNVERSIONED_FUNC_DEFS 1 /* every version of a function is its own symbol */
#include <nvml.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

typedef unsigned long long u64;

#ifdef STANDIN_OLD_DRIVER
#define DRIVER_VERSION "470.256.02"
#define NVML_VERSION "11." DRIVER_VERSION
#define CUDA_VERSION 11040
#define REPORTS_RESERVE false
#elif defined(STANDIN_WIDE_RECORDS)
#define DRIVER_VERSION "535.54.03"
#define NVML_VERSION "12." DRIVER_VERSION
#define CUDA_VERSION 12020
#define REPORTS_RESERVE true
#else
#define DRIVER_VERSION "580.95.05"
#define NVML_VERSION "13." DRIVER_VERSION
#define CUDA_VERSION 13000
#define REPORTS_RESERVE true
#endif

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define MIB (1024ULL * 1024)
#define MAX_GPUS 64
#define MIG_DEVICES 3
#define NO_INSTANCE 0xFFFFFFFFu
#define NEVER LLONG_MAX

/* How long calls block under NVML_STANDIN_LATENCY=1, in microseconds. Only the
 * PCIe figure comes from nvml.h; the others are estimates. */
enum { US_QUERY = 100, US_PROCESSES = 1000, US_PCIE = 20000, US_INIT = 50000 };

/* How often a hung call looks whether its fault is over. */
enum { US_HANG = 200000 };

/* One translation unit, so that everything but the API stays static. */
#include "models.c"
#include "machine.c"
#include "readings.c"
#include "parse.c"
#include "config.c"
#include "calls.c"
#include "system.c"
#include "identity.c"
#include "memory.c"
#include "sensors.c"
#include "processes.c"
#include "mig.c"
#include "topology.c"
#include "nvlink.c"
#include "counters.c"
#include "gpm.c"
#include "events.c"
