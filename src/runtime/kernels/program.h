// Builds kernels, and caches them in memory and on disk.
#pragma once

#include "runtime/device/context.h"
#include "runtime/kernels/direct.h"

// ---- program.c ----

// Returns whether a kernel's body becomes a function: see SB_OUTLINE_BODY in cl/lib/memory.h.
static inline bool sb_outlines_body(const sb_context *context) {
    return context->driver == SB_DRIVER_POCL && !context->target.gpu;
}
// Builds a program that holds the variant's kernel alone, for exactly its group size.
sb_status sb_program_build(sb_context *context, cl_program *program, const sb_variant *variant);

// ---- binaries.c ----

// The caller frees the bytes.
typedef struct sb_binary {
    unsigned char *bytes;
    size_t size;
} sb_binary;

// Reads a program's binary back, and puts a zero byte after it.
cl_int sb_binary_of(sb_binary *binary, cl_program program);
// The bytes are NULL if the cache has no valid binary for this source, device and options.
sb_binary sb_binary_load(const sb_context *context, const sb_program *source, const char *options);
void sb_binary_store(const sb_context *context, const sb_program *source, const char *options,
                     cl_program program);
bool sb_binary_is_cheap_to_fetch(const sb_context *context);
// Returns a hash of all that decides the binary.
uint64_t sb_binary_hash(const sb_context *context, const sb_program *source, const char *options);
// Returns a hash of the environment variables through which drivers take further build options.
uint64_t sb_injected_options(void);

// ---- variant.c ----

struct sb_built_variant {
    sb_entry entry;
    sb_variant requested;
    int group_size; // that the driver allowed
    cl_program program;
    cl_kernel kernel;
    sb_direct_entry direct;
};

// Builds the variant if this is its first use.
sb_status sb_variant_find(sb_context *context, sb_built_variant **built, const sb_variant *variant);
void sb_variants_release(sb_context *context);

// ---- ptx.c ----

// Returns the first instruction in PTX text that could change a result, and its length; or NULL.
const char *sb_ptx_find_hazard(const char *text, size_t *length);
