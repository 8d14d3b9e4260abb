/*
 * A stand-in for libcuda.so.1, with the GPUs of the NVML stand-in.
 *
 * Like the real driver, it shows only what CUDA_VISIBLE_DEVICES lists (here, by number) and
 * numbers those from 0. With no mask it lists them backwards, as CUDA's order need not be NVML's.
 * In a child forked after cuInit, every call answers that CUDA is not initialised, cuInit too.
 * It has no function that makes a context, so a client that wants one fails.
 *
 * With STANDIN_CUDA_HEADER, types and constants come from NVIDIA's cuda.h, and the compiler
 * checks every prototype and number below against it.
 */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each attribute's name, its number and its value on an H100. */
#define ATTRIBUTES(X)                                    \
    X(MAX_THREADS_PER_BLOCK, 1, 1024)                    \
    X(MAX_BLOCK_DIM_X, 2, 1024)                          \
    X(MAX_BLOCK_DIM_Y, 3, 1024)                          \
    X(MAX_BLOCK_DIM_Z, 4, 64)                            \
    X(MAX_GRID_DIM_X, 5, 2147483647)                     \
    X(MAX_GRID_DIM_Y, 6, 65535)                          \
    X(MAX_GRID_DIM_Z, 7, 65535)                          \
    X(MAX_SHARED_MEMORY_PER_BLOCK, 8, 49152)             \
    X(TOTAL_CONSTANT_MEMORY, 9, 65536)                   \
    X(WARP_SIZE, 10, 32)                                 \
    X(MAX_PITCH, 11, 2147483647)                         \
    X(MAX_REGISTERS_PER_BLOCK, 12, 65536)                \
    X(CLOCK_RATE, 13, 1980000)                           \
    X(TEXTURE_ALIGNMENT, 14, 512)                        \
    X(MULTIPROCESSOR_COUNT, 16, 132)                     \
    X(KERNEL_EXEC_TIMEOUT, 17, 0)                        \
    X(INTEGRATED, 18, 0)                                 \
    X(L2_CACHE_SIZE, 38, 52428800)                       \
    X(MAX_THREADS_PER_MULTIPROCESSOR, 39, 2048)          \
    X(ASYNC_ENGINE_COUNT, 40, 3)                         \
    X(COMPUTE_CAPABILITY_MAJOR, 75, 9)                   \
    X(COMPUTE_CAPABILITY_MINOR, 76, 0)                   \
    X(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 81, 233472)  \
    X(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97, 232448)

#define RESULTS(X)                      \
    X(CUDA_SUCCESS, 0)                  \
    X(CUDA_ERROR_INVALID_VALUE, 1)      \
    X(CUDA_ERROR_NOT_INITIALIZED, 3)    \
    X(CUDA_ERROR_NO_DEVICE, 100)        \
    X(CUDA_ERROR_INVALID_DEVICE, 101)   \
    X(CUDA_ERROR_NOT_SUPPORTED, 801)

#ifdef STANDIN_CUDA_HEADER
#include <cuda.h>
#undef cuDeviceGetUuid /* CUDA 13 makes it a name for version 2 */
__typeof__(cuDeviceGetUuid_v2) cuDeviceGetUuid;
#define SAME_RESULT(name, number) _Static_assert(name == number, #name);
#define SAME_ATTRIBUTE(name, number, value) _Static_assert(CU_DEVICE_ATTRIBUTE_##name == number, #name);
RESULTS(SAME_RESULT)
ATTRIBUTES(SAME_ATTRIBUTE)
#else
#define DECLARE_RESULT(name, number) name = number,
typedef enum { RESULTS(DECLARE_RESULT) } CUresult;
typedef int CUdevice, CUdevice_attribute;
typedef struct { char bytes[16]; } CUuuid;
typedef struct CUmemPoolHandle_st *CUmemoryPool;
#endif

enum { MAX_GPUS = 64 };

static struct CUmemPoolHandle_st { int gpu; } visible[MAX_GPUS];
static int count = -1; /* until cuInit */
static pid_t owner;    /* the process that called it */

/* Appends to the NVML stand-in's list of calls. */
static void trace(const char *name, int gpu) {
    const char *path = getenv("NVML_STANDIN_TRACE");
    FILE *file = path ? fopen(path, "ae") : NULL;
    if (!file)
        return;
    fprintf(file, gpu < 0 ? "%s\n" : "%s:%d\n", name, gpu);
    fclose(file);
}

#define ENTER(device)                                                  \
    if (owner != getpid()) return CUDA_ERROR_NOT_INITIALIZED;          \
    if ((device) < 0 || (device) >= count) return CUDA_ERROR_INVALID_DEVICE

CUresult cuInit(unsigned flags) {
    trace(__func__, -1);
    if (flags) return CUDA_ERROR_INVALID_VALUE;
    if (count >= 0) return owner == getpid() ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
    const char *size = getenv("NVML_STANDIN_GPUS"), *mask = getenv("CUDA_VISIBLE_DEVICES");
    int gpus = size ? atoi(size) : 8, n = 0;
    for (; !mask && n < gpus && n < MAX_GPUS; n++)
        visible[n].gpu = gpus - 1 - n;
    for (char *end; mask && n < MAX_GPUS; mask = end + (*end == ',')) {
        long gpu = strtol(mask, &end, 10);
        if (end == mask || gpu < 0 || gpu >= gpus)
            break;
        visible[n++].gpu = gpu;
    }
    if (!n) return CUDA_ERROR_NO_DEVICE;
    count = n;
    owner = getpid();
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult result, const char **out) {
#define NAME_RESULT(name, number) if (result == name) return *out = #name, CUDA_SUCCESS;
    RESULTS(NAME_RESULT)
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *out) {
    ENTER(0);
    *out = count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *out, int ordinal) {
    ENTER(ordinal);
    *out = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *out, CUdevice device) {
    ENTER(device);
    memcpy(out->bytes, "\xa0\x00\xc0\xde\x5a\x1d\x4e\x57\x80\0\0\0\0\0\0\0", sizeof out->bytes);
    out->bytes[0] += visible[device].gpu;
    out->bytes[15] = visible[device].gpu;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *out, CUdevice device) { return cuDeviceGetUuid_v2(out, device); }

CUresult cuDeviceGetAttribute(int *out, CUdevice_attribute attribute, CUdevice device) {
    ENTER(device);
    trace(__func__, visible[device].gpu);
#define ANSWER(name, number, value) if (attribute == number) return *out = value, CUDA_SUCCESS;
    ATTRIBUTES(ANSWER)
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *out, CUdevice device) {
    ENTER(device);
    *out = &visible[device];
    return CUDA_SUCCESS;
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t bytes_to_keep) {
    ENTER(pool - visible);
    trace(__func__, pool->gpu);
    return bytes_to_keep ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}
