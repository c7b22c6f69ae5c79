// Defines the conformance cases. One case drives the exactness, accuracy and gradient tests, its
// golden digest, and `samebits verify`.
#pragma once

#include "status.h"

#include <samebits/samebits.h>

typedef struct sb_problem sb_problem;

typedef struct sb_case_op {
    const char *name;
    void (*describe)(sb_problem *problem); // declares the operands
    sb_status (*run)(sb_context *context, const sb_tensor *operands, const sb_problem *problem);
    void (*reference)(sb_problem *problem);
    int variant; // tells apart ops that share these three functions
} sb_case_op;

enum sb_case_flags {
    SB_SPECIAL = 1,   // some inputs are infinities, NaNs, zeros and extremes; a bool is any byte
    SB_SUBNORMAL = 2, // the first float input is subnormal, or nearly
    SB_TIES = 4,      // inputs take few values, both zeros among them
    SB_LARGE = 8,     // left out on slow platforms
};

typedef struct sb_case {
    const sb_case_op *op;
    int64_t size[6]; // each op gives these and the option its own meaning
    int option;
    int flags;
    // If set, this 16-bit type replaces float32 in all operands outside the mask.
    sb_dtype half_type;
    unsigned float32_operands;
} sb_case;

typedef struct sb_family {
    const char *name;
    const sb_case *cases;
    size_t count;
} sb_family;

// The list ends with NULL.
extern const sb_family *const sb_families[];

typedef enum sb_role { SB_INPUT, SB_OUTPUT, SB_IN_OUT } sb_role;

typedef enum sb_values {
    SB_VALUES_WIDE,     // both signs: floats of 2^-6 to 2^5, integers of every length
    SB_VALUES_SMALL,    // both signs: floats of 2^-5 to 1, integers up to 8
    SB_VALUES_POSITIVE, // like SB_VALUES_WIDE, but above zero
    SB_VALUES_ANY,      // any bit pattern
    SB_VALUES_INDEX,    // 0 to limit - 1, for a limit of up to 2^32
    SB_VALUES_SKEWED,   // 0 to limit - 1, with low indices far more likely
} sb_values;

// An array is a dense operand on the host. Elements of float32 have the reference's scalar type.
typedef struct sb_array {
    const char *name;
    sb_role role;
    sb_values values;
    int64_t limit;
    // If set, `prescribed` replaces random integers, and `adjusted` changes each random element.
    int32_t (*prescribed)(const sb_problem *problem, int64_t element);
    uint64_t (*adjusted)(const struct sb_array *operand, uint64_t bits, uint32_t choice);
    sb_tensor form; // type and shape, or absent
    const struct sb_array *gradient_of;
    int64_t count;
    void *data;
} sb_array;

// A problem is a case with its operands.
struct sb_problem {
    const sb_case *spec;
    char name[96];
    int operand_count;
    sb_array operands[21];
};

// Names and describes the case, without data.
void sb_problem_describe(sb_problem *problem, const sb_case *spec);
// Describes the case and makes its inputs, seeded by its name. Returns false without memory.
bool sb_problem_create(sb_problem *problem, const sb_case *spec);
void sb_problem_destroy(sb_problem *problem);
// Runs the op's reference. 16-bit operands are widened before it, and rounded after it.
void sb_problem_solve(sb_problem *problem);

// An op's `describe` declares its operands with these, which number them in the order of the calls.
sb_array *sb_declare(sb_problem *problem, const char *name, sb_role role, sb_dtype dtype, int rank,
                     const int64_t *shape);
sb_array *sb_declare_typed(sb_problem *problem, const char *name, sb_dtype dtype, sb_values values,
                           int rank, const int64_t *shape);
// Declares an input of float32. Indices are of int32.
sb_array *sb_declare_input(sb_problem *problem, const char *name, sb_values values, int rank,
                           const int64_t *shape);
sb_array *sb_declare_indices(sb_problem *problem, const char *name, int64_t limit, int rank,
                             const int64_t *shape);
sb_array *sb_declare_output(sb_problem *problem, const char *name, int rank, const int64_t *shape);
// Declares an input if `of` is an output, and an output if it is an input.
sb_array *sb_declare_gradient(sb_problem *problem, const char *name, const sb_array *of);
void sb_leave_out(sb_array *operand, bool condition);

size_t sb_array_bytes(const sb_array *operand);

// A case's digest is 64 bits of the SHA-256 of all its outputs.
typedef struct sb_case_digest {
    char hex[17];
} sb_case_digest;
sb_case_digest sb_problem_digest(const sb_problem *problem);
// Returns NULL for a case that has no golden digest.
const char *sb_golden_digest(const char *case_name);
size_t sb_golden_count(void);
