// Adds vectors pairwise as they arrive, merging equal pieces as a binary counter carries.
#include "nn/support.h"

#include <inttypes.h>

#define MAX_TERMS ((int64_t)1 << 40)
enum { MAX_PIECES = 2 * 40 + 2 };

struct sb_partial_sum {
    sb_context *context;
    int64_t n, next;
    int count;
    sb_sum_piece pieces[MAX_PIECES];
};

sb_status sb_partial_sum_create(sb_partial_sum **sum, sb_context *context, int64_t n,
                                int64_t first) {
    if (!sum || !context || n < 0 || first < 0 || first > MAX_TERMS)
        return sb_context_refuse(
            context, SB_CAUSE_VALUE,
            "sb_partial_sum_create: an argument is NULL, negative, or above 2^40");
    *sum = calloc(1, sizeof **sum);
    if (!*sum)
        return sb_out_of_memory(context);
    **sum = (sb_partial_sum){.context = context, .n = n, .next = first};
    return SB_OK;
}

void sb_partial_sum_destroy(sb_partial_sum *sum) {
    while (sum && sum->count > 0)
        sb_tensor_release(sum->context, &sum->pieces[--sum->count].sum);
    free(sum);
}

static sb_status check_length(const sb_partial_sum *sum, const char *op, sb_tensor x) {
    return x.rank == 1 && x.shape[0] == sum->n
               ? SB_OK
               : sb_context_refuse(sum->context, SB_CAUSE_SHAPE,
                                   "%s: the tensor must have the shape [%" PRId64 "]", op, sum->n);
}

// Copies x through arithmetic, since even a sum of one term makes NaNs canonical.
static sb_status start_piece(sb_partial_sum *sum, sb_tensor x, int64_t terms) {
    sb_sum_piece piece = {.first = sum->next, .terms = terms};
    const bool is_float64 = (sum->count > 0 ? sum->pieces[0].sum : x).dtype == SB_FLOAT64;
    SB_TRY(sb_tensor_create(sum->context, &piece.sum, is_float64 ? SB_FLOAT64 : SB_FLOAT32, 1,
                            &sum->n));
    sb_status status = is_float64 ? sb_sum(sum->context, piece.sum, sb_insert_axis(x, 0), 0)
                                  : sb_scale(sum->context, piece.sum, x, 1);
    if (status == SB_OK)
        sum->pieces[sum->count++] = piece;
    else
        sb_tensor_release(sum->context, &piece.sum);
    return status;
}

sb_status sb_partial_sum_add(sb_partial_sum *sum, sb_tensor x, int64_t terms) {
    SB_TRY(check_length(sum, "sb_partial_sum_add", x));
    if (terms < 1 || terms > MAX_TERMS - sum->next || (terms & (terms - 1)) != 0 ||
        sum->next % terms != 0)
        return sb_context_refuse(sum->context, SB_CAUSE_VALUE,
                                 "sb_partial_sum_add: %" PRId64 " terms from number %" PRId64
                                 " on are not an aligned power of two",
                                 terms, sum->next);
    SB_TRY(start_piece(sum, x, terms));
    sum->next += terms;
    for (; sum->count > 1; sum->count--) {
        sb_sum_piece *right = &sum->pieces[sum->count - 1], *left = right - 1;
        if (left->terms != right->terms || left->first % (2 * left->terms) != 0)
            break;
        SB_TRY(sb_add(sum->context, left->sum, left->sum, right->sum));
        left->terms *= 2;
        sb_tensor_release(sum->context, &right->sum);
    }
    return SB_OK;
}

sb_sum_piece sb_partial_sum_piece(const sb_partial_sum *sum, int index) {
    return index >= 0 && index < sum->count ? sum->pieces[index]
                                            : (sb_sum_piece){.first = sum->next};
}

sb_status sb_partial_sum_total(const sb_partial_sum *sum, sb_tensor y) {
    SB_TRY(check_length(sum, "sb_partial_sum_total", y));
    if (sb_partial_sum_piece(sum, 0).first != 0)
        return sb_context_refuse(sum->context, SB_CAUSE_VALUE,
                                 "sb_partial_sum_total: the terms do not start at number 0");
    if (sum->count == 0)
        return sb_fill(sum->context, y, 0);
    SB_TRY(sb_copy(sum->context, y, sum->pieces[sum->count - 1].sum));
    for (int i = sum->count - 2; i >= 0; i--)
        SB_TRY(sb_add(sum->context, y, sum->pieces[i].sum, y));
    return SB_OK;
}
