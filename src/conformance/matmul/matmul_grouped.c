// The cases and the reference of the grouped matmul. The sizes are the groups, m, n and k.
#include "conformance/reference.h"

enum { ROWS, COLUMNS, DEPTH }; // the axis that the groups divide
enum {
    TRANSPOSE_A = 1,
    TRANSPOSE_B = 2, // the operand is stored transposed
    LARGE_TILE = 4
};
enum { ENDS, A, B, C };

// The groups grow, the second is empty, and an eighth of the axis lies past the last.
static int32_t group_end(const sb_problem *p, int64_t group) {
    const int64_t groups = p->spec->size[0], length = p->spec->size[1 + p->spec->op->variant];
    const int64_t number = group == 1 ? 1 : group + 1;
    return (int32_t)((length - length / 8) * number * (number + 1) / (groups * (groups + 1)));
}

static void declare_matrices(sb_problem *p, const char *name, bool has_groups, bool is_transposed,
                             int64_t rows, int64_t columns) {
    const int64_t shape[] = {p->spec->size[0], is_transposed ? columns : rows,
                             is_transposed ? rows : columns};
    sb_declare(p, name, p->operand_count == C ? SB_OUTPUT : SB_INPUT, SB_FLOAT32,
               has_groups ? 3 : 2, has_groups ? shape : shape + 1);
}

static void describe(sb_problem *p) {
    const int64_t m = p->spec->size[1], n = p->spec->size[2], k = p->spec->size[3];
    const int axis = p->spec->op->variant, option = p->spec->option;
    sb_declare_indices(p, "ends", 0, 1, p->spec->size)->prescribed = group_end;
    declare_matrices(p, "a", axis == COLUMNS, option & TRANSPOSE_A, m, k);
    declare_matrices(p, "b", axis == ROWS, option & TRANSPOSE_B, k, n);
    declare_matrices(p, "c", axis == DEPTH, false, m, n);
}

static sb_status multiply(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const int option = p->spec->option;
    return sb_grouped_matmul(context, t[C], sb_transpose(t[A], -1, option & TRANSPOSE_A ? -2 : -1),
                             sb_transpose(t[B], -1, option & TRANSPOSE_B ? -2 : -1), t[ENDS]);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    return p->spec->option & LARGE_TILE ? with_tile_of(SB_SHAPES_LARGE, multiply, context, t, p)
                                        : multiply(context, t, p);
}

// Computes one group's elements, which lie from first[axis] up to end[axis] along each axis.
static void multiply_group(sb_problem *p, int64_t group, const int64_t *first, const int64_t *end) {
    const int64_t m = p->spec->size[1], n = p->spec->size[2], k = p->spec->size[3];
    const int axis = p->spec->op->variant, option = p->spec->option;
    const scalar *a = floats(p, A) + (axis == COLUMNS ? group * m * k : 0),
                 *b = floats(p, B) + (axis == ROWS ? group * k * n : 0);
    scalar *c = floats(p, C) + (axis == DEPTH ? group * m * n : 0);
    for (int64_t i = first[ROWS]; i < end[ROWS]; i++) {
        for (int64_t j = first[COLUMNS]; j < end[COLUMNS]; j++) {
            line row = option & TRANSPOSE_A ? (line){a + i, m} : (line){a + i * k, 1};
            line column = option & TRANSPOSE_B ? (line){b + j * k, 1} : (line){b + j, n};
            row.first += first[DEPTH] * row.stride;
            column.first += first[DEPTH] * column.stride;
            c[i * n + j] = stored(matmul_element(row, column, end[DEPTH] - first[DEPTH]));
        }
    }
}

static void reference(sb_problem *p) {
    const int axis = p->spec->op->variant;
    int64_t first[] = {0, 0, 0}, end[] = {p->spec->size[1], p->spec->size[2], p->spec->size[3]};
    for (int64_t at = 0; at < p->operands[C].count; at++)
        floats(p, C)[at] = 0;
    for (int64_t group = 0; group < p->spec->size[0]; group++) {
        end[axis] = ints(p, ENDS)[group];
        multiply_group(p, group, first, end);
        first[axis] = end[axis];
    }
}

static const sb_case_op rows = {"grouped_matmul_rows", describe, run, reference, ROWS};
static const sb_case_op columns = {"grouped_matmul_columns", describe, run, reference, COLUMNS};
static const sb_case_op depth = {"grouped_matmul_depth", describe, run, reference, DEPTH};

static const sb_case cases[] = {
    {&rows, {4, 23, 17, 9}},
    {&rows, {3, 9, 5, 260}, TRANSPOSE_B},
    {&rows, {0, 3, 4, 5}},
    {&rows, {3, 8, 4, 0}},
    {&rows, {3, 9, 5, 2}, 0, SB_SPECIAL},
    {&rows, {3, 9, 5, 2}, 0, SB_TIES},
    {&rows, {4, 23, 17, 9}, TRANSPOSE_B, 0, SB_BFLOAT16},
    {&rows, {5, 500, 270, 300}, TRANSPOSE_B, SB_LARGE},
    {&rows, {3, 300, 132, 20}, TRANSPOSE_B | LARGE_TILE, SB_LARGE},
    {&rows, {3, 9, 5, 4000}, 0, SB_LARGE},
    {&columns, {4, 7, 23, 9}},
    {&columns, {3, 140, 250, 20}, TRANSPOSE_A, SB_LARGE},
    {&depth, {4, 7, 17, 23}, TRANSPOSE_A},
    {&depth, {3, 3, 4, 0}},
    {&depth, {3, 5, 4, 9}, 0, SB_SPECIAL},
    {&depth, {4, 132, 140, 1500}, TRANSPOSE_A | LARGE_TILE, SB_LARGE},
    {&depth, {3, 3, 5, 70000}, TRANSPOSE_A, SB_LARGE},
};
FAMILY(matmul_grouped, cases);
