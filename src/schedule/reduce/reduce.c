// Runs float32 sums and extremes in passes, and chooses the kernel of each.
//
// Along a row, the pairwise order costs a CPU two shuffles for each addition of vectors. So a sum
// of data that is already in the cache is slower than one in a free order.
#include "schedule/reduce/reduce.h"
#include "schedule/elementwise/copy.h"
#include "schedule/grid.h"
#include "schedule/reduce/reduce_pass.h"

static int terms_kind(const sb_terms *terms) {
    if (terms->sums_factors)
        return TERMS_FACTORS;
    if (sb_is_present(terms->means))
        return sb_is_present(terms->inverses) ? TERMS_NORMALISED : TERMS_SQUARED_DEVIATIONS;
    const sb_tensor *x = &terms->x, *factors = &terms->factors;
    if (x->buffer == factors->buffer && x->offset == factors->offset && x->dtype == factors->dtype)
        return TERMS_SQUARES;
    return sb_is_present(*factors) ? TERMS_PRODUCTS : TERMS_PLAIN;
}

static bool has_short_rows(const sb_call *call, sb_tensor x) {
    return x.strides[1] == 1 && sb_has_short_rows(call, (sb_reduction){x.shape[0], x.shape[1], 1});
}

bool sb_sums_strided_rows(const sb_call *call, sb_tensor x) {
    if (x.flaw || !sb_is_worth_a_variant(call, sb_element_count(x)))
        return false;
    const bool has_small_step = x.strides[1] > 0 && x.strides[1] <= LARGEST_FIXED_STRIDE;
    return has_short_rows(call, x) || (has_small_step && x.shape[1] > SHORT_ROW);
}

static sb_pass_kind pass_of_sum(const sb_call *call, const sb_terms *terms, sb_reduction shape) {
    if (terms->has_strided_rows)
        return has_short_rows(call, terms->x) ? SB_PASS_SHORT_ROWS : SB_PASS_STRIDED_ROWS;
    // A row kernel takes one statistic for each row.
    if (shape.inner == 1 && terms->strides.n == 0)
        return sb_has_short_rows(call, shape) ? SB_PASS_SHORT_ROWS : SB_PASS_ROWS;
    return sb_target_of(call)->gpu ? SB_PASS_COLUMN_TEAMS : SB_PASS_COLUMNS;
}

static const sb_kernel *const sum_kernels[] = {
    [SB_PASS_ROWS] = SB_KERNEL(sum_rows),
    [SB_PASS_SHORT_ROWS] = SB_KERNEL(sum_short_rows),
    [SB_PASS_STRIDED_ROWS] = SB_KERNEL(sum_strided_rows),
    [SB_PASS_COLUMNS] = SB_KERNEL(sum_columns),
    [SB_PASS_COLUMN_TEAMS] = SB_KERNEL(sum_column_teams),
};

void sb_run_sum_of_terms(sb_call *call, sb_tensor y, sb_tensor plain_sums, sb_terms terms,
                         sb_reduction shape) {
    if (!sb_call_ok(call) || shape.n == 0) {
        sb_run_fill(call, y, 0);
        sb_run_fill(call, plain_sums, 0);
        return;
    }
    const uint64_t mark = sb_scratch_mark(call);
    do {
        sb_tensor sums = y, plain = SB_NONE;
        const reduce_args args = {.y = {&sums},
                                  .plain_sums = {&plain},
                                  .x = {&terms.x},
                                  .factors = {&terms.factors},
                                  .means = {&terms.means},
                                  .inverses = {&terms.inverses},
                                  .statistics = terms.strides,
                                  .row_stride =
                                      terms.has_strided_rows ? terms.x.strides[0] : shape.n};
        const sb_pass_kind kind = pass_of_sum(call, &terms, shape);
        const sb_task task = sb_with_define((sb_task){{sum_kernels[kind]}, .args = &args}, "TERMS",
                                            terms_kind(&terms));
        const sb_pass p = sb_plan_pass(call, kind, task, shape);
        sums = sb_pass_output(call, &p, y, SB_FLOAT32);
        if (sb_is_present(plain_sums))
            plain = sb_pass_output(call, &p, plain_sums, SB_FLOAT32);
        sb_launch_pass(call, &p, task);
        terms = sb_terms_of_sums(sums, plain);
        shape.n = p.chunks;
    } while (shape.n > 1);
    sb_scratch_release(call, mark);
}

sb_terms sb_terms_of_sums(sb_tensor sums, sb_tensor plain_sums) {
    return sb_is_present(plain_sums)
               ? (sb_terms){.x = plain_sums, .factors = sums, .sums_factors = true}
               : (sb_terms){.x = sums};
}

void sb_run_sum(sb_call *call, sb_tensor y, sb_tensor a, sb_tensor b, sb_reduction shape) {
    sb_run_sum_of_terms(call, y, SB_NONE, (sb_terms){.x = a, .factors = b}, shape);
}

static const sb_kernel *const extreme_kernels[] = {
    [SB_PASS_ROWS] = SB_KERNEL(extreme_rows),
    [SB_PASS_SHORT_ROWS] = SB_KERNEL(extreme_short_rows),
    [SB_PASS_COLUMNS] = SB_KERNEL(extreme_columns),
};

void sb_run_extreme(sb_call *call, sb_tensor y, sb_tensor indices, sb_tensor x, sb_reduction shape,
                    uint32_t operation) {
    if (!sb_call_ok(call))
        return;
    uint64_t mark = sb_scratch_mark(call);
    sb_tensor x_indices = SB_NONE;
    do {
        const bool is_short = !sb_is_present(x_indices) && sb_has_short_rows(call, shape);
        const sb_pass_kind kind = is_short           ? SB_PASS_SHORT_ROWS
                                  : shape.inner == 1 ? SB_PASS_ROWS
                                                     : SB_PASS_COLUMNS;
        sb_tensor extremes = SB_NONE, pass_indices = SB_NONE;
        const reduce_args args = {.y = {&extremes},
                                  .indices = {&pass_indices},
                                  .x = {&x},
                                  .x_indices = {&x_indices},
                                  .row_stride = shape.n,
                                  .flip = operation == REDUCE_MINIMUM ? -1 : 0};
        const sb_task task = {{extreme_kernels[kind]}, .args = &args};
        const sb_pass p = sb_plan_pass(call, kind, task, shape);
        extremes = sb_pass_output(call, &p, y, SB_FLOAT32);
        if (sb_is_present(indices))
            pass_indices = sb_pass_output(call, &p, indices, SB_INT32);
        sb_launch_pass(call, &p, task);
        x = extremes;
        x_indices = pass_indices;
        shape.n = p.chunks;
    } while (shape.n > 1);
    sb_scratch_release(call, mark);
}
