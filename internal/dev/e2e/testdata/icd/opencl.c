// An OpenCL driver for the real loader, with one AMD GPU on bus c1. -DFAULT=statement breaks it.
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#ifndef FAULT
#define FAULT
#endif

static void *dispatch[256];
static struct { void **dispatch; } platform = {dispatch}, device = {dispatch};

static int answer(const void *value, size_t size, size_t room, void *into, size_t *needed) {
  if (needed) *needed = size;
  if (into && room < size) return -30;
  if (into) memcpy(into, value, size);
  return 0;
}

#define TEXT(text) answer(text, sizeof text, room, into, needed)
#define VALUE(type, value) answer(&(type){value}, sizeof(type), room, into, needed)

static int platform_info(void *self, unsigned name, size_t room, void *into, size_t *needed) {
  switch (name) {
    case 0x0901: return TEXT("OpenCL 1.2");
    case 0x0904: return TEXT("cl_khr_icd");
    default: return TEXT("Fixture");
  }
}

static int device_ids(void *self, uint64_t types, unsigned room, void **into, unsigned *count) {
  FAULT;
  if (count) *count = types & 4 ? 1 : 0;
  if (into) *into = &device;
  return types & 4 ? 0 : -1;
}

static int device_info(void *self, unsigned name, size_t room, void *into, size_t *needed) {
  const signed char topology[24] = {1, [21] = (signed char)0xc1};
  switch (name) {
    case 0x1000: return VALUE(uint64_t, 4);
    case 0x1001: return VALUE(uint32_t, 0x1002);
    case 0x101f: return VALUE(uint64_t, 1ull << 34);
    case 0x102b: return TEXT("Fixture CL GPU");
    case 0x1030: return TEXT("cl_amd_device_attribute_query");
    case 0x4037: return answer(topology, sizeof topology, room, into, needed);
    default: return -30;
  }
}

static int platform_ids(unsigned room, void **into, unsigned *count) {
  dispatch[1] = platform_info, dispatch[2] = device_ids, dispatch[3] = device_info;
  if (count) *count = 1;
  if (into) *into = &platform;
  return 0;
}

void *clGetExtensionFunctionAddress(const char *name) {
  if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return platform_ids;
  return strcmp(name, "clGetPlatformInfo") ? NULL : platform_info;
}
