// The devices of every driver on the machine, whether or not the OpenCL loader knows of it.
#pragma once

#include <samebits/runtime.h>

#define SB_POCL_NAME "Portable Computing Language"

enum { SB_MAX_DEVICES = 256, SB_VENDOR_NVIDIA = 0x10de };

typedef struct sb_device_set {
    cl_device_id id[SB_MAX_DEVICES];
    size_t count;
    sb_error obstacle;    // that keeps a registered driver from offering its devices
    sb_error missing_gpu; // a GPU that the machine has and no driver offers, with the remedy
} sb_device_set;

// Fills a set of zeros. It fails if there is no device at all.
sb_status sb_find_devices(sb_device_set *found, sb_error *error);

// The PCI number of the device's maker, or 0.
cl_uint sb_vendor_of(cl_device_id device);
