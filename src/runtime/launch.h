// Launching kernels.
#ifndef SB_RUNTIME_LAUNCH_H
#define SB_RUNTIME_LAUNCH_H

#include "lib/config.h"
#include "runtime/call.h"

typedef struct sb_kernel {
    const sb_program *program;
    const char *name;
} sb_kernel;

// A tensor becomes two kernel arguments: see TENSOR in cl/lib/memory.h.
typedef struct sb_argument {
    const void *value;
    size_t size;
    const sb_tensor *tensor;
} sb_argument;

#define SB_TENSOR(variable)                                                                        \
    { .tensor = &(variable) }
#define SB_VALUES(type, ...)                                                                       \
    { .value = (const type[]){__VA_ARGS__}, .size = sizeof((type[]){__VA_ARGS__}) }
#define SB_LONG(...) SB_VALUES(int64_t, __VA_ARGS__) // one, or two or four for a vector
#define SB_INT(...) SB_VALUES(int32_t, __VA_ARGS__)
#define SB_FLOAT(x) SB_VALUES(uint32_t, sb_float_bits(x))
#define SB_ARGUMENTS(...) ((const sb_argument[]){__VA_ARGS__, {0}})

typedef struct sb_range {
    int64_t groups;
    // An upper estimate of one work-item's loop turns, counting loops that a compiler may or may
    // not unroll. It also stands for the item's work when a long launch is cut into slices.
    int64_t turns;
} sb_range;

static inline int64_t sb_blocks_of(int64_t count, int64_t size) {
    return (count + size - 1) / size;
}
static inline int64_t sb_smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}
static inline int64_t sb_larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}
static inline int64_t sb_clamped(int64_t x, int64_t lowest, int64_t highest) {
    return sb_larger(lowest, sb_smaller(x, highest));
}

static inline const sb_target *sb_target_of(const sb_call *call) {
    return &call->context->target;
}
static inline int64_t sb_group_size(const sb_call *call) {
    return (int64_t)sb_target_of(call)->side * sb_target_of(call)->side;
}

// The turns that one work-item may make: within the driver's limit, and short enough for a GPU.
int64_t sb_turn_budget(const sb_call *call);

sb_range sb_range_of_items(const sb_call *call, int64_t items, int64_t turns);

void sb_launch(sb_call *call, sb_kernel kernel, sb_range range, const sb_argument *arguments);

// For kernels that use cl/lib/grid.h; passes their first argument.
typedef struct sb_grid {
    int64_t rows, columns;
    int64_t turns;         // for one vector; 0 means a few
    int64_t patch_columns; // the widest patch on a CPU; 0 means the usual
    bool scalar;           // the kernel is in a SCALAR_PROGRAM
} sb_grid;
void sb_launch_grid(sb_call *call, sb_kernel kernel, sb_grid grid, const sb_argument *arguments);

// For kernels that use cl/lib/team.h; passes their first argument. No row may be longer than
// sb_team_row_limit, a power of two.
int64_t sb_team_row_limit(const sb_call *call);
static inline bool sb_fits_a_team(const sb_call *call, int64_t n) {
    return n > 0 && n <= sb_team_row_limit(call);
}
void sb_launch_teams(sb_call *call, sb_kernel kernel, int64_t rows, int64_t length,
                     const sb_argument *arguments);

#endif
