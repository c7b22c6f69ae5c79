// Declares the versions, the status codes and the causes of errors.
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

// Says what was wrong with an argument, so that a program need not read the message.
typedef enum sb_cause {
    SB_CAUSE_NONE = 0,    // the status is not SB_ERROR_ARGUMENT
    SB_CAUSE_VALUE = 1,   // a number, a pointer, a buffer or a view is not valid
    SB_CAUSE_DTYPE = 2,   // the op does not take an operand's element type
    SB_CAUSE_SHAPE = 3,   // an operand has the wrong rank or sizes
    SB_CAUSE_AXIS = 4,    // an operand has no such axis
    SB_CAUSE_OVERLAP = 5, // an output shares memory with itself or with another operand
} sb_cause;

// Describes a failure where there is no context to hold it. Functions accept NULL in its place.
typedef struct sb_error {
    char message[1024];
    sb_cause cause;
} sb_error;

// These return the versions of the library that is linked, which may be newer than these headers.
SB_API const char *sb_version(void);
SB_API int sb_numerics_version(void);

#endif
