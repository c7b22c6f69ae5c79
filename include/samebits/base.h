// Versions, status codes and linkage.
#ifndef SAMEBITS_BASE_H
#define SAMEBITS_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SB_VERSION "0.2.0"
// Result bits never change while this number stays the same.
#define SB_NUMERICS_VERSION 1

#ifdef __cplusplus
#define SB_API extern "C" __attribute__((visibility("default")))
#else
#define SB_API __attribute__((visibility("default")))
#endif

typedef enum sb_status {
    SB_OK = 0,
    SB_ERROR_ARGUMENT = 1,    // a wrong type, shape, value or overlap; nothing was written
    SB_ERROR_INDEX = 2,       // an index or label was out of range, or an integer divisor zero
    SB_ERROR_NO_DEVICE = 3,   // no platform, or no device that matches
    SB_ERROR_UNSUPPORTED = 4, // the device cannot give the contract's bits for this work
    SB_ERROR_MEMORY = 5,
    SB_ERROR_OPENCL = 6,
    SB_ERROR_FILE = 7,
    SB_ERROR_COMMUNICATION = 8, // MPI failed
} sb_status;

// The cause of a failure where there is no context to hold it. May be passed as NULL.
typedef struct sb_error {
    char message[1024];
} sb_error;

// The versions of the library that is linked, which may be newer than these headers.
SB_API const char *sb_version(void);
SB_API int sb_numerics_version(void);

#endif
