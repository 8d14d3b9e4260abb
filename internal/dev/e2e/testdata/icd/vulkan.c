// A Vulkan driver for the real loader, with one AMD GPU on bus c1. -DFAULT=statement breaks it.
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#ifndef FAULT
#define FAULT
#endif

struct chained { uint32_t kind; struct chained *next; uint32_t words[]; };

static struct { uintptr_t loader_data; } instance = {0x01cdc0de}, device = {0x01cdc0de};

static int nothing(void) { return 0; }
static int instance_version(uint32_t *version) { return *version = 1 << 22 | 1 << 12, 0; }
static int instance_extensions(const char *layer, uint32_t *count, void *into) { return *count = 0; }
static int create_instance(void *info, void *allocator, void **into) { return *into = &instance, 0; }

static int physical_devices(void *self, uint32_t *count, void **into) {
  FAULT;
  *count = 1;
  if (into) *into = &device;
  return 0;
}

static int device_extensions(void *self, const char *layer, uint32_t *count, char *into) {
  *count = 1;
  if (into) strcpy(into, "VK_EXT_pci_bus_info");
  return 0;
}

static void properties(void *self, uint32_t *words) {
  instance_version(&words[0]);
  words[2] = 0x1002, words[3] = 0x740f, words[4] = 2;
  strcpy((char *)&words[5], "Fixture VK GPU");
}

static void properties2(void *self, struct chained *head) {
  properties(self, head->words);
  for (struct chained *link = head; link; link = link->next)
    if (link->kind == 1000212000) link->words[1] = 0xc1;
}

void *vk_icdGetInstanceProcAddr(void *self, const char *name) {
  if (!strcmp(name, "vkEnumerateInstanceVersion")) return instance_version;
  if (!strcmp(name, "vkEnumerateInstanceExtensionProperties")) return instance_extensions;
  if (!strcmp(name, "vkCreateInstance")) return create_instance;
  if (!strcmp(name, "vkEnumeratePhysicalDevices")) return physical_devices;
  if (!strcmp(name, "vkEnumerateDeviceExtensionProperties")) return device_extensions;
  if (!strcmp(name, "vkGetPhysicalDeviceProperties")) return properties;
  if (!strcmp(name, "vkGetPhysicalDeviceProperties2")) return properties2;
  return strstr(name, "Groups") || strstr(name, "KHR") || strstr(name, "EXT") || strstr(name, "_icd") ? NULL : nothing;
}
