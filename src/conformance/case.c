// Names a case, declares its operands, makes its inputs, and digests its outputs.
#include "conformance/case.h"

#include "conformance/elements.h"
#include "conformance/sha256.h"

#include <fenv.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

sb_array *sb_declare(sb_problem *problem, const char *name, sb_role role, sb_dtype dtype, int rank,
                     const int64_t *shape) {
    sb_array *operand = &problem->operands[problem->operand_count++];
    *operand =
        (sb_array){.name = name, .role = role, .form = sb_tensor_wrap(NULL, 0, dtype, rank, shape)};
    operand->count = sb_element_count(operand->form);
    return operand;
}

sb_array *sb_declare_typed(sb_problem *problem, const char *name, sb_dtype dtype, sb_values values,
                           int rank, const int64_t *shape) {
    sb_array *operand = sb_declare(problem, name, SB_INPUT, dtype, rank, shape);
    operand->values = values;
    return operand;
}

sb_array *sb_declare_input(sb_problem *problem, const char *name, sb_values values, int rank,
                           const int64_t *shape) {
    return sb_declare_typed(problem, name, SB_FLOAT32, values, rank, shape);
}

sb_array *sb_declare_indices(sb_problem *problem, const char *name, int64_t limit, int rank,
                             const int64_t *shape) {
    sb_array *operand = sb_declare_typed(problem, name, SB_INT32, SB_VALUES_INDEX, rank, shape);
    operand->limit = limit;
    return operand;
}

sb_array *sb_declare_output(sb_problem *problem, const char *name, int rank, const int64_t *shape) {
    return sb_declare(problem, name, SB_OUTPUT, SB_FLOAT32, rank, shape);
}

sb_array *sb_declare_gradient(sb_problem *problem, const char *name, const sb_array *of) {
    sb_array *operand = sb_declare(problem, name, of->role == SB_INPUT ? SB_OUTPUT : SB_INPUT,
                                   SB_FLOAT32, of->form.rank, of->form.shape);
    operand->values = SB_VALUES_SMALL;
    operand->gradient_of = of;
    sb_leave_out(operand, !sb_is_present(of->form));
    return operand;
}

size_t sb_array_bytes(const sb_array *operand) {
    return (size_t)operand->count * sb_element_size(operand->form.dtype);
}

void sb_leave_out(sb_array *operand, bool condition) {
    if (condition) {
        operand->form = SB_NONE;
        operand->count = 0;
    }
}

void sb_problem_describe(sb_problem *problem, const sb_case *spec) {
    *problem = (sb_problem){.spec = spec};
    size_t sizes = SB_COUNT_OF(spec->size), room = sizeof problem->name;
    while (sizes > 1 && spec->size[sizes - 1] == 0)
        sizes--;
    size_t used = (size_t)snprintf(problem->name, room, "%s/", spec->op->name);
    for (size_t i = 0; i < sizes; i++)
        used += (size_t)snprintf(problem->name + used, room - used, "%s%" PRId64, i ? "x" : "",
                                 spec->size[i]);
    if (spec->option)
        used += (size_t)snprintf(problem->name + used, room - used, "/option%d", spec->option);
    if (spec->half_type)
        used += (size_t)snprintf(problem->name + used, room - used, "/%s-%x",
                                 sb_dtype_name(spec->half_type), spec->float32_operands);
    snprintf(problem->name + used, room - used, "%s%s%s",
             spec->flags & SB_SPECIAL ? "/special" : "",
             spec->flags & SB_SUBNORMAL ? "/subnormal" : "", spec->flags & SB_TIES ? "/ties" : "");
    spec->op->describe(problem);
    for (int i = 0; spec->half_type && i < problem->operand_count; i++)
        if (problem->operands[i].form.dtype == SB_FLOAT32 && !(spec->float32_operands >> i & 1))
            problem->operands[i].form.dtype = spec->half_type;
}

static bool make_operands(sb_problem *problem) {
    // The name is the seed, so renaming a case changes its golden digest.
    uint64_t state = 0;
    for (const char *c = problem->name; *c; c++)
        state = state * 257 + (unsigned char)*c;
    int flags = problem->spec->flags;
    for (int k = 0; k < problem->operand_count; k++) {
        sb_array *operand = &problem->operands[k];
        if (!sb_is_present(operand->form))
            continue;
        operand->data = calloc((size_t)operand->count + 1, sb_element_size(operand->form.dtype));
        if (!operand->data) {
            sb_problem_destroy(problem);
            return false;
        }
        if (operand->role == SB_OUTPUT)
            continue;
        for (int64_t i = 0; i < operand->count; i++)
            sb_set_bits(operand->data, operand->form.dtype, i,
                        operand->prescribed ? (uint64_t)operand->prescribed(problem, i)
                                            : sb_make_element(operand, flags, &state));
        if (sb_is_float_type(operand->form.dtype))
            flags &= ~SB_SUBNORMAL;
    }
    return true;
}

// Some inputs are computed, and the caller's rounding mode must not change them.
bool sb_problem_create(sb_problem *problem, const sb_case *spec) {
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    sb_problem_describe(problem, spec);
    const bool is_made = make_operands(problem);
    fesetenv(&callers);
    return is_made;
}

void sb_problem_destroy(sb_problem *problem) {
    while (problem->operand_count > 0)
        free(problem->operands[--problem->operand_count].data);
}

sb_case_digest sb_problem_digest(const sb_problem *problem) {
    struct sha256_ctx hash;
    sha256_init(&hash);
    for (const sb_array *x = problem->operands; x < problem->operands + problem->operand_count; x++)
        if (x->role != SB_INPUT && x->count > 0)
            sha256_update(&hash, sb_array_bytes(x), x->data);
    sb_case_digest digest = {""};
    memcpy(digest.hex, finish_sha256(&hash).hex, sizeof digest.hex - 1);
    return digest;
}
