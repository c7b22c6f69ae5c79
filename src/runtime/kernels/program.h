// Building kernels, and keeping them.
#pragma once

#include "runtime/device/context.h"
#include "runtime/kernels/kernel.h"

// ---- program.c ----

// See SB_OUTLINE_BODY in cl/lib/memory.h.
static inline bool sb_outlines_body(const sb_context *context) {
    return context->driver == SB_DRIVER_POCL && !context->target.gpu;
}
// A program that holds the variant's kernel alone, for exactly its group size.
sb_status sb_program_build(sb_context *context, cl_program *program, const sb_variant *variant);

// ---- binaries.c ----

// The caller frees the bytes.
typedef struct sb_binary {
    unsigned char *bytes;
    size_t size;
} sb_binary;

// A zero byte follows the binary.
cl_int sb_binary_of(sb_binary *binary, cl_program program);
// The bytes are NULL if the cache has no sound binary for this source, device and options.
sb_binary sb_binary_load(const sb_context *context, const sb_program *source, const char *options);
void sb_binary_store(const sb_context *context, const sb_program *source, const char *options,
                     cl_program program);
// A hash of the environment variables through which drivers take further build options.
uint64_t sb_injected_options(void);

// ---- variant.c ----

typedef struct sb_built_variant {
    sb_entry entry;
    sb_variant wanted;
    int group_size; // that the driver allowed
    cl_program program;
    cl_kernel kernel;
} sb_built_variant;

// Builds the variant if this is its first use.
sb_status sb_variant_find(sb_context *context, const sb_built_variant **built,
                          const sb_variant *variant);
void sb_variants_release(sb_context *context);

// ---- ptx.c ----

// The first instruction in PTX text that could change a result, or NULL. *length is its length.
const char *sb_ptx_find_hazard(const char *text, size_t *length);
