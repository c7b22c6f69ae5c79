// Keeps the context's table of built variants, and builds a variant at its first use.
#include "runtime/kernels/program.h"

#include "kernels.h"

#include <stdlib.h>
#include <string.h>

static uint64_t hash_of(const sb_variant *variant) {
    uint64_t hash = sb_hash_word((uintptr_t)variant->kernel, (uint64_t)variant->group_size << 48);
    hash = sb_hash_word(hash, variant->halves);
    for (int i = 0; i < variant->define_count; i++)
        hash = sb_hash_word(hash, (uint64_t)variant->defines[i].value);
    return hash;
}

static bool are_equal(const sb_variant *a, const sb_variant *b) {
    bool equal = a->kernel == b->kernel && a->group_size == b->group_size &&
                 a->define_count == b->define_count && a->halves == b->halves &&
                 a->half_type == b->half_type;
    for (int i = 0; equal && i < a->define_count; i++)
        equal = a->defines[i].value == b->defines[i].value &&
                (a->defines[i].name == b->defines[i].name ||
                 strcmp(a->defines[i].name, b->defines[i].name) == 0);
    return equal;
}

static void release_handles(sb_built_variant *built) {
    if (built->kernel)
        clReleaseKernel(built->kernel);
    if (built->program)
        clReleaseProgram(built->program);
    built->kernel = NULL;
    built->program = NULL;
}

static void destroy(sb_entry *entry) {
    sb_direct_entry_release(&((sb_built_variant *)entry)->direct);
    release_handles((sb_built_variant *)entry);
    free(entry);
}

// Sets *group_limit to the largest group in which the driver would run the kernel.
static sb_status build_once(sb_context *context, sb_built_variant *built, size_t *group_limit) {
    sb_variant sized = built->requested;
    sized.group_size = built->group_size;
    SB_TRY(sb_program_build(context, &built->program, &sized));
    // The probe must test the driver's own threads.
    built->direct.is_missing =
        !sb_builds_direct_entries(context) || sized.kernel == SB_KERNEL(probe);
    cl_int code = CL_SUCCESS;
    built->kernel = clCreateKernel(built->program, sized.kernel->entry_point, &code);
    if (code != CL_SUCCESS)
        return sb_error_opencl(&context->error, "clCreateKernel", code);
    code = clGetKernelWorkGroupInfo(built->kernel, context->device.id, CL_KERNEL_WORK_GROUP_SIZE,
                                    sizeof *group_limit, group_limit, NULL);
    return code == CL_SUCCESS ? SB_OK
                              : sb_error_opencl(&context->error, "clGetKernelWorkGroupInfo", code);
}

// Returns the next power of four below the size, since a square group must stay square.
static int smaller_group(int size) {
    int smaller = 1;
    while (4 * smaller < size)
        smaller *= 4;
    return smaller;
}

static sb_status build(sb_context *context, sb_built_variant *built) {
    int largest = context->target.group_size, requested = built->requested.group_size;
    built->group_size = requested > 0 && requested < largest ? requested : largest;
    for (;;) {
        size_t limit = 0;
        SB_TRY(build_once(context, built, &limit));
        if ((size_t)built->group_size <= limit || built->group_size == 1)
            return SB_OK;
        release_handles(built);
        while ((size_t)built->group_size > limit && built->group_size > 1)
            built->group_size = smaller_group(built->group_size);
    }
}

sb_status sb_variant_find(sb_context *context, sb_built_variant **built,
                          const sb_variant *variant) {
    uint64_t hash = hash_of(variant);
    for (sb_entry *entry = sb_table_bucket(&context->variants, hash); entry; entry = entry->next) {
        *built = (sb_built_variant *)entry;
        if (entry->hash == hash && are_equal(&(*built)->requested, variant))
            return SB_OK;
    }
    *built = NULL;
    sb_built_variant *added =
        sb_table_reserve(&context->variants) ? calloc(1, sizeof *added) : NULL;
    if (!added)
        return sb_out_of_memory(context);
    added->requested = *variant;
    sb_status status = build(context, added);
    if (status != SB_OK) {
        destroy(&added->entry);
        return status;
    }
    sb_table_insert(&context->variants, &added->entry, hash);
    *built = added;
    return SB_OK;
}

void sb_variants_release(sb_context *context) {
    sb_table_clear(&context->variants, destroy);
    context->tuning_changes++;
}
