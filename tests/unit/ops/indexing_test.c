// Bad indices, int64 indices, and what indexing costs. The case table checks ordinary results.
#include "conformance/elements.h"
#include "conformance/harness.h"
#include "support.h"

#include <math.h>

TestSuite(indexing, .init = open_context, .fini = close_context);

#define WRONG(call, part) REFUSED(call, SB_ERROR_ARGUMENT, part)
#define BAD_INDEX(part) REFUSED(sb_finish(context), SB_ERROR_INDEX, part)
#define BEYOND_32_BITS (INT64_C(1) << 32)

static sb_tensor longs_of(const int64_t *values, int rank, const int64_t *shape) {
    sb_tensor x = SB_NONE;
    OK(sb_tensor_create(context, &x, SB_INT64, rank, shape));
    OK(sb_write(context, x, values, (size_t)sb_element_count(x) * sizeof *values));
    return x;
}

static bool holds_indices(const sb_problem *p, const sb_array *a) {
    const char *op = p->spec->op->name;
    bool named = strlen(a->name) > 5 && strstr("indices labels places", a->name);
    // Other lengths are those of segments, which stay on the host.
    named = named || (strcmp(a->name, "lengths") == 0 && strstr("lstm gru", op));
    bool gives_them =
        strncmp(op, "arg", 3) == 0 || strstr(op, "permutation") || strstr(op, "integers");
    return a->form.dtype == SB_INT32 && (named || (gives_them && a->role == SB_OUTPUT));
}

static int widen_indices(sb_problem *p) {
    int widened = 0;
    for (sb_array *a = p->operands; a < p->operands + p->operand_count; a++) {
        if (!holds_indices(p, a))
            continue;
        int64_t *wide = allocate((size_t)a->count + 1, sizeof *wide);
        for (int64_t i = 0; i < a->count; i++)
            wide[i] = sb_get_integer(a, i);
        free(a->data);
        a->data = wide;
        a->form.dtype = SB_INT64;
        widened++;
    }
    return widened;
}

Test(indexing, every_op_gives_the_same_with_int64_indices) {
    int compared = 0;
    for (const sb_family *const *family = sb_families; *family; family++) {
        for (const sb_case *spec = (*family)->cases; spec < (*family)->cases + (*family)->count;
             spec++) {
            sb_problem got, wanted;
            if (spec->flags & SB_LARGE)
                continue;
            cr_assert(sb_problem_create(&got, spec) && sb_problem_create(&wanted, spec));
            if (widen_indices(&got) > 0) {
                sb_problem_solve(&wanted);
                widen_indices(&wanted);
                sb_outcome outcome = sb_run_on_device(context, &got, SB_LAYOUT_MIXED);
                cr_expect_eq(outcome.verdict, SB_EQUAL, "%s", outcome.detail);
                cr_expect_str_eq(outcome.digest.hex, sb_problem_digest(&wanted).hex, "%s",
                                 got.name);
                compared++;
            }
            sb_problem_destroy(&got);
            sb_problem_destroy(&wanted);
        }
    }
    cr_expect_gt(compared, 80);
}

Test(indexing, an_int64_index_is_never_cut_to_32_bits) {
    sb_tensor table = floats_of((float[]){1, 2}, SB_SHAPE(2)),
              rows = floats_of((float[]){7, 7}, SB_SHAPE(2)),
              indices = longs_of((int64_t[]){1, BEYOND_32_BITS}, SB_SHAPE(2));
    OK(sb_gather(context, rows, table, indices, SB_IGNORE_NOTHING));
    BAD_INDEX(
        "sb_gather: the index at position 1 is 4294967296, and must be at least 0 and below 2");
    cr_expect_arr_eq(contents_of(rows), ((float[]){2, 0}), 2 * sizeof(float));
    OK(sb_scatter_add(context, table, indices, rows, BEYOND_32_BITS));
    cr_expect_arr_eq(contents_of(table), ((float[]){1, 4}), 2 * sizeof(float));

    // Nor does a bad label pass for the ignored one.
    sb_tensor loss = floats_of((float[]){0}, 0, NULL);
    const sb_cross_entropy_options options = {.has_ignored_label = true, .ignored_label = -1};
    OK(sb_cross_entropy(context, loss, floats_of((float[]){1, 2, 3, 4}, SB_SHAPE(2, 2)), indices,
                        &options));
    BAD_INDEX("is 4294967296");
    cr_expect(isnan(*(float *)contents_of(loss)));
}

static void check_bad_indices(void) {
    sb_tensor x = longs_of((int64_t[]){1, 2, 3, 4, 5, 6}, SB_SHAPE(2, 3)),
              y = longs_of((int64_t[]){7, 8, 9}, SB_SHAPE(3));
    const sb_tensor pairs[] = {longs_of((int64_t[]){-1, INT64_MIN, 0}, SB_SHAPE(3)),
                               ints_of((int32_t[]){-3, 1, 2}, SB_SHAPE(3))};
    OK(sb_index_put(context, x, pairs, 2, y, SB_INDEX_FROM_END));
    BAD_INDEX("position 1 is -9223372036854775808, and must be at least -2 and below 2");
    cr_expect_arr_eq(contents_of(x), ((int64_t[]){1, 2, 9, 7, 5, 6}), 6 * sizeof(int64_t));
    OK(sb_index(context, y, x, pairs, 2, SB_INDEX_FROM_END));
    BAD_INDEX("sb_index: the index at position 1");
    cr_expect_arr_eq(contents_of(y), ((int64_t[]){7, 0, 9}), 3 * sizeof(int64_t));

    sb_tensor along = ints_of((int32_t[]){2, -1}, SB_SHAPE(2, 1));
    OK(sb_scatter_along(context, x, along, sb_select(y, 0, 0), 1, SB_INDEX_ADD));
    BAD_INDEX("sb_scatter_along: the index at position 1 is -1, and must be at least 0");
    cr_expect_arr_eq(contents_of(x), ((int64_t[]){1, 2, 16, 7, 5, 6}), 6 * sizeof(int64_t));

    OK(sb_index(context, y, sb_tensor_wrap(NULL, 0, SB_INT64, SB_SHAPE(0)), pairs + 1, 1, 0));
    BAD_INDEX("and below 0");
    cr_expect_arr_eq(contents_of(y), ((int64_t[]){0, 0, 0}), 3 * sizeof(int64_t));
}

Test(indexing, a_bad_index_is_reported_and_never_followed) {
    check_bad_indices();
    close_context();
    setenv("SAMEBITS_SCHEDULE", "gpu", 1);
    open_context();
    check_bad_indices();
}

Test(indexing, wrong_operands_are_named) {
    sb_tensor x = longs_of((int64_t[6]){0}, SB_SHAPE(2, 3)),
              y = longs_of((int64_t[3]){0}, SB_SHAPE(3));
    const sb_tensor pairs[] = {ints_of((int32_t[2]){0}, SB_SHAPE(2)),
                               ints_of((int32_t[3]){0}, SB_SHAPE(3))};
    sb_tensor floats = floats_of((float[3]){0}, SB_SHAPE(3)), doubles = x, value = y;
    doubles.dtype = value.dtype = SB_FLOAT64;
    WRONG(sb_index(context, y, x, pairs, 2, 0),
          "indices[1] has shape [3], which does not broadcast to [2]");
    WRONG(sb_index(context, y, x, pairs, 1, 0), "y has shape [3], and must have [2, 3]");
    WRONG(sb_index(context, y, x, pairs, 3, 0), "the count of index tensors is 3");
    WRONG(sb_index(context, y, x, NULL, 1, 0), "indices is NULL");
    WRONG(sb_index(context, y, x, &floats, 1, 0),
          "indices[0] is float32, and must be int32 or int64");
    WRONG(sb_index(context, y, x, pairs, 1, SB_INDEX_ADD), "the flags are 2");
    WRONG(sb_index_put(context, x, pairs, 1, floats, 0), "values is float32, and must be int64");
    WRONG(sb_index_put(context, x, pairs, 1, sb_select(x, 0, 0), 0), "values overlaps x");
    WRONG(sb_index_put(context, doubles, pairs, 1, value, SB_INDEX_ADD | SB_INDEX_MAXIMUM),
          "the flags are 10");
    WRONG(sb_gather_along(context, y, x, pairs[1], 0, 0), "must have rank 2");
    WRONG(sb_scatter_along(context, x, sb_insert_axis(pairs[1], 1), sb_select(y, 0, 0), 1, 0),
          "is larger than x [2, 3] along axis 0");
    WRONG(sb_prod(context, y, floats, 0), "y is int64, and must be float32");
    WRONG(sb_sum(context, floats, x, 0), "y is float32, and must be an integer type");
    WRONG(sb_any(context, y, x, 0), "y is int64, and must be bool");
    WRONG(sb_max(context, y, sb_slice(x, 0, 0, 0), 0), "nothing along the axis");
}

// A copy of x, or anything else of its size, would show in the pool.
Test(indexing, working_memory_follows_the_elements_touched) {
    sb_tensor whole = SB_NONE;
    OK(sb_tensor_create(context, &whole, SB_INT64, SB_SHAPE(2048, 2048)));
    sb_tensor x = sb_transpose(whole, 0, 1), y = longs_of((int64_t[]){7, 8}, SB_SHAPE(1, 2)),
              indices = ints_of((int32_t[]){2047, 5}, SB_SHAPE(1, 2));
    const sb_tensor pairs[] = {indices, indices};
    OK(sb_index_put(context, x, pairs, 2, y, 0));
    OK(sb_scatter_along(context, x, indices, y, 1, 0));
    OK(sb_gather_along(context, y, x, indices, 1, 0));
    OK(sb_index(context, y, x, pairs, 2, 0));
    cr_expect_arr_eq(contents_of(y), ((int64_t[]){7, 8}), 2 * sizeof(int64_t));
    cr_expect_lt(sb_context_pool(context).peak_in_use, (32 << 20) + (1 << 20));
}
