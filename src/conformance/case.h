// The case table. One case drives the exactness, accuracy and gradient tests, its golden digest,
// and `samebits verify`.
#pragma once

#include <samebits/samebits.h>

#define SB_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef struct sb_problem sb_problem;

typedef struct sb_case_op {
    const char *name;
    void (*describe)(sb_problem *problem); // declares the operands
    sb_status (*run)(sb_context *context, const sb_tensor *operands, const sb_problem *problem);
    void (*reference)(sb_problem *problem);
    int variant; // for ops that share those three functions
} sb_case_op;

enum {
    SB_SPECIAL = 1,   // some inputs are infinities, NaNs, zeros and extremes; a bool is any byte
    SB_SUBNORMAL = 2, // the first float input is subnormal, or nearly
    SB_TIES = 4,      // inputs take few values, both zeros among them
    SB_LARGE = 8,     // left out on slow platforms
};

typedef struct sb_case {
    const sb_case_op *op;
    int64_t size[6]; // what they mean is the op's business, as is the option
    int option;
    int flags;
    // Optional: the 16-bit type that stands in for float32, except in the operands of that mask.
    sb_dtype half_type;
    unsigned float32_operands;
} sb_case;

typedef struct sb_family {
    const char *name;
    const sb_case *cases;
    size_t count;
} sb_family;

// Ends with NULL.
extern const sb_family *const sb_families[];

typedef enum sb_role { SB_INPUT, SB_OUTPUT, SB_IN_OUT } sb_role;

typedef enum sb_values {
    SB_VALUES_WIDE,     // both signs: floats of 2^-6 to 2^5, integers of every length
    SB_VALUES_SMALL,    // both signs: floats of 2^-5 to 1, integers up to 8
    SB_VALUES_POSITIVE, // like SB_VALUES_WIDE, but above zero
    SB_VALUES_ANY,      // any bit pattern
    SB_VALUES_INDEX,    // 0 to limit - 1, for a limit of up to 2^32
    SB_VALUES_SKEWED,   // the same, with low indices far more likely
} sb_values;

// A dense operand on the host. Elements of float32 have the reference's scalar type.
typedef struct sb_array {
    const char *name;
    sb_role role;
    sb_values values;
    int64_t limit;
    int32_t (*prescribed)(const sb_problem *problem,
                          int64_t element); // in place of random integers
    // Optional: changes the bits of each random element, with another random number.
    uint64_t (*adjusted)(const struct sb_array *operand, uint64_t bits, uint32_t choice);
    sb_tensor form; // type and shape, or absent
    const struct sb_array *gradient_of;
    int64_t count;
    void *data;
} sb_array;

struct sb_problem {
    const sb_case *spec;
    char name[96];
    int operand_count;
    sb_array operands[21];
};

// Names and describes the case, without data.
void sb_problem_describe(sb_problem *problem, const sb_case *spec);
// Also makes its inputs, from a seed that its name gives. False without memory.
bool sb_problem_create(sb_problem *problem, const sb_case *spec);
void sb_problem_destroy(sb_problem *problem);
// Runs the op's reference. 16-bit operands are widened before it, and rounded after it.
void sb_problem_solve(sb_problem *problem);

// For `describe`. Operands are numbered in the order of these calls.
sb_array *sb_declare(sb_problem *problem, const char *name, sb_role role, sb_dtype dtype, int rank,
                     const int64_t *shape);
sb_array *sb_declare_typed(sb_problem *problem, const char *name, sb_dtype dtype, sb_values values,
                           int rank, const int64_t *shape);
// Of float32, or of int32 for indices.
sb_array *sb_declare_input(sb_problem *problem, const char *name, sb_values values, int rank,
                           const int64_t *shape);
sb_array *sb_declare_indices(sb_problem *problem, const char *name, int64_t limit, int rank,
                             const int64_t *shape);
sb_array *sb_declare_output(sb_problem *problem, const char *name, int rank, const int64_t *shape);
// An input if `of` is an output, and an output if it is an input.
sb_array *sb_declare_gradient(sb_problem *problem, const char *name, const sb_array *of);
void sb_leave_out(sb_array *operand, bool condition);

size_t sb_array_bytes(const sb_array *operand);

// 64 bits of the SHA-256 of all outputs.
typedef struct sb_case_digest {
    char hex[17];
} sb_case_digest;
sb_case_digest sb_problem_digest(const sb_problem *problem);
// NULL if there is none.
const char *sb_golden_digest(const char *case_name);
size_t sb_golden_count(void);
