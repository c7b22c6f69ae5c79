// Sorts and top-k of x[outer, n, inner] along n. The sizes are those, and then the k of a top-k.
#include "conformance/index/sort.h"

// Returns the sorted entries of the line of x that starts there. The caller frees them.
static sort_entry *sorted_line(const sb_problem *p, int x, int64_t from, bool is_descending) {
    const int64_t n = p->spec->size[1], inner = p->spec->size[2];
    sort_entry *entries = working(n, sizeof *entries);
    for (int64_t j = 0; j < n; j++)
        entries[j] = (sort_entry){.key = number_at(p, x, from + j * inner), .index = j};
    qsort(entries, (size_t)n, sizeof *entries, is_descending ? descending : ascending);
    return entries;
}

// Writes the first elements of each sorted line of x to y, and their indices to `indices`.
static void sort_lines(sb_problem *p, int y, int indices, int x, bool is_descending) {
    const int64_t n = p->spec->size[1], inner = p->spec->size[2], k = p->operands[y].form.shape[1];
    for (int64_t i = 0; i < p->spec->size[0] * inner; i++) {
        const int64_t from = line_start(i, n, inner), to = line_start(i, k, inner);
        sort_entry *entries = sorted_line(p, x, from, is_descending);
        for (int64_t j = 0; j < k; j++) {
            set_bits(p, y, to + j * inner, bits_at(p, x, from + entries[j].index * inner));
            set_integer(p, indices, to + j * inner, entries[j].index);
        }
        free(entries);
    }
}

// ---- Float32, with the gradient. ----

enum { SORT, TOP_K };
enum { X, Y, DY, DX, INDICES };
enum { DESCENDING = 1 };

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size;
    const int64_t k = p->spec->op->variant == TOP_K && size[3] < size[1] ? size[3] : size[1];
    const int64_t shape[] = {size[0], k, size[2]};
    declare_both_passes(p, SB_VALUES_WIDE, 3, size, shape);
    sb_declare(p, "places", SB_OUTPUT, SB_INT32, 3, shape);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const bool is_descending = p->spec->option & DESCENDING;
    TRY(p->spec->op->variant == SORT
            ? sb_sort(context, t[Y], t[INDICES], t[X], 1, is_descending)
            : sb_top_k(context, t[Y], t[INDICES], t[X], 1, !is_descending));
    return sb_sort_backward(context, t[DX], t[DY], t[INDICES], 1);
}

static void reference(sb_problem *p) {
    const int64_t n = p->spec->size[1], inner = p->spec->size[2], k = p->operands[Y].form.shape[1];
    sort_lines(p, Y, INDICES, X, p->spec->option & DESCENDING);
    for (int64_t to = 0; to < p->operands[Y].count; to++) {
        const int64_t at = (to / inner / k * n + ints(p, INDICES)[to]) * inner + to % inner;
        floats(p, Y)[to] = floats(p, X)[at]; // keeps all digits where `scalar` is double
        floats(p, DX)[at] = stored(0 + floats(p, DY)[to]);
    }
}

// ---- Any type, which is the option: an ascending sort, and the largest half. ----

enum { SORTED, SORTED_INDICES, TOP, TOP_INDICES, UNSORTED };

static void describe_typed(sb_problem *p) {
    const int64_t *size = p->spec->size, half[] = {size[0], size[1] / 2, size[2]};
    sb_dtype dtype = (sb_dtype)p->spec->option;
    sb_declare(p, "sorted", SB_OUTPUT, dtype, 3, size);
    sb_declare(p, "places", SB_OUTPUT, SB_INT64, 3, size);
    sb_declare(p, "top", SB_OUTPUT, dtype, 3, half);
    sb_declare(p, "top_places", SB_OUTPUT, SB_INT32, 3, half);
    sb_declare_typed(p, "x", dtype, SB_VALUES_WIDE, 3, size);
}

static sb_status run_typed(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    TRY(sb_sort(context, t[SORTED], t[SORTED_INDICES], t[UNSORTED], 1, false));
    return sb_top_k(context, t[TOP], t[TOP_INDICES], t[UNSORTED], 1, false);
}

static void typed_reference(sb_problem *p) {
    sort_lines(p, SORTED, SORTED_INDICES, UNSORTED, false);
    sort_lines(p, TOP, TOP_INDICES, UNSORTED, true);
}

// ---- One element of each line, at a random rank. The option is the type. ----

enum { PICKED, PICKED_INDICES, LINES, RANKS };

static void describe_statistic(sb_problem *p) {
    const int64_t *size = p->spec->size, one[] = {size[0], 1, size[2]};
    sb_dtype dtype = (sb_dtype)p->spec->option;
    sb_declare(p, "y", SB_OUTPUT, dtype, 3, one);
    sb_declare(p, "places", SB_OUTPUT, SB_INT64, 3, one);
    sb_declare_typed(p, "x", dtype, SB_VALUES_WIDE, 3, size);
    sb_declare_indices(p, "ranks", size[1], 3, one);
}

static sb_status run_statistic(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    return sb_order_statistic(context, t[PICKED], t[PICKED_INDICES], t[LINES], t[RANKS], 1);
}

static void statistic_reference(sb_problem *p) {
    const int64_t n = p->spec->size[1], inner = p->spec->size[2];
    for (int64_t i = 0; i < p->operands[PICKED].count; i++) {
        const int64_t from = line_start(i, n, inner);
        sort_entry *entries = sorted_line(p, LINES, from, false);
        const int64_t index = entries[ints(p, RANKS)[i]].index;
        set_bits(p, PICKED, i, bits_at(p, LINES, from + index * inner));
        set_integer(p, PICKED_INDICES, i, index);
        free(entries);
    }
}

// ---- Searches for values[rows, m] in x[rows, n]. The sizes are rows, n and m. ----
// The search defines a result for any x, so x is not sorted.

enum { BEFORE, AFTER, SEARCHED, VALUES };

static void describe_search(sb_problem *p) {
    const int64_t *size = p->spec->size, shape[] = {size[0], size[2]};
    sb_dtype dtype = (sb_dtype)p->spec->option;
    sb_declare(p, "before", SB_OUTPUT, SB_INT32, 2, shape);
    sb_declare(p, "after", SB_OUTPUT, SB_INT64, 2, shape);
    sb_declare_typed(p, "x", dtype, SB_VALUES_WIDE, 2, size);
    sb_declare_typed(p, "values", dtype, SB_VALUES_WIDE, 2, shape);
}

static sb_status run_search(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    TRY(sb_search_sorted(context, t[BEFORE], t[SEARCHED], t[VALUES], false));
    return sb_search_sorted(context, t[AFTER], t[SEARCHED], t[VALUES], true);
}

static void search_reference(sb_problem *p) {
    const int64_t n = p->spec->size[1], m = p->spec->size[2];
    for (int side = BEFORE; side <= AFTER; side++)
        for (int64_t i = 0; i < p->operands[VALUES].count; i++) {
            const long double value = number_at(p, VALUES, i);
            int64_t low = 0, high = n;
            while (low < high) {
                const int64_t middle = (low + high) / 2;
                const long double found = number_at(p, SEARCHED, i / m * n + middle);
                if (side == AFTER ? found > value : found >= value)
                    high = middle;
                else
                    low = middle + 1;
            }
            set_integer(p, side, i, low);
        }
}

static const sb_case_op statistic = {"order_statistic", describe_statistic, run_statistic,
                                     statistic_reference};
static const sb_case_op search = {"search_sorted", describe_search, run_search, search_reference};
static const sb_case_op sort = {"sort", describe, run, reference, SORT};
static const sb_case_op top_k = {"top_k", describe, run, reference, TOP_K};
static const sb_case_op typed = {"sort_typed", describe_typed, run_typed, typed_reference};

static const sb_case cases[] = {
    {&sort, {1, 19, 1}},
    {&sort, {2, 7, 2}, DESCENDING},
    {&sort, {2, 0, 2}},
    {&sort, {1, 40, 1}, 0, SB_SPECIAL},
    {&sort, {2, 9, 1}, DESCENDING, SB_TIES},
    {&sort, {2, 3000, 1}, DESCENDING, SB_SPECIAL | SB_LARGE},
    {&top_k, {3, 9, 1, 2}, DESCENDING},
    {&top_k, {1, 9, 2, 4}},
    {&top_k, {300, 77, 1, 5}, DESCENDING, SB_TIES | SB_LARGE},
    {&sort, {700, 8, 1}, 0, SB_SPECIAL | SB_LARGE},
    {&sort, {3, 2048, 1}, 0, SB_TIES | SB_LARGE},
    {&top_k, {1, 150, 1, 3}, DESCENDING, SB_SPECIAL},
    {&top_k, {2, 4097, 1, 64}, 0, SB_SPECIAL | SB_LARGE},
    {&top_k, {1, 6200, 1, 5}, DESCENDING, SB_TIES | SB_LARGE},
    {&typed, {1, 9, 1}, SB_BOOL, SB_SPECIAL},
    {&typed, {1, 19, 1}, SB_UINT8, SB_SPECIAL},
    {&typed, {2, 7, 2}, SB_INT8},
    {&typed, {1, 19, 1}, SB_INT32, SB_SPECIAL},
    {&typed, {1, 30, 1}, SB_INT64, SB_SPECIAL},
    {&typed, {2, 0, 1}, SB_INT64},
    {&typed, {1, 40, 1}, SB_FLOAT16, SB_SPECIAL},
    {&typed, {2, 9, 1}, SB_INT16, SB_TIES | SB_LARGE},
    {&typed, {2, 9, 1}, SB_BFLOAT16, SB_TIES | SB_LARGE},
    {&typed, {2, 1100, 1}, SB_FLOAT64, SB_SPECIAL | SB_LARGE},
    {&typed, {30, 77, 2}, SB_INT64, SB_LARGE},
    {&statistic, {2, 9, 2}, SB_FLOAT32, SB_TIES},
    {&statistic, {3, 87, 1}, SB_FLOAT32, SB_SPECIAL},
    {&statistic, {20, 133, 2}, SB_FLOAT16, SB_TIES | SB_LARGE},
    {&statistic, {2, 41, 1}, SB_INT64, SB_LARGE},
    {&search, {2, 9, 19}, SB_FLOAT32, SB_TIES},
    {&search, {2, 19, 37}, SB_FLOAT16, SB_SPECIAL},
    {&search, {1, 30, 7}, SB_INT64, SB_SPECIAL},
    {&search, {2, 0, 3}, SB_INT8},
};
FAMILY(sort, cases);
