// Sums over MPI ranks in the pairwise order. Each rank owns a slice of the elements. It receives
// that slice of every rank's pieces, finishes the pairwise tree on its device, and shares the
// result. MPI only moves bytes.
//
// A piece is one of the largest aligned subtrees within a rank's terms. With k terms a rank has at
// most 2 log2(k) + 1 pieces, and only one if every rank has the same power of two. With p pieces of
// B bytes and N ranks, it sends (p + 1) B (N - 1) / N bytes, which for p = 1 is what a ring sends.
//
// A piece is one of the largest aligned subtrees of a rank's terms. With B bytes in a term, N ranks
// and p pieces, a rank sends (p + 1) B (N - 1) / N bytes. With k terms on a rank, p is at most
// 2 log2(k) + 1. It is 1 when every rank has the same power of two, which equals a ring all-reduce.
#include "status.h"

#include <inttypes.h>
#include <limits.h>
#include <samebits/mpi.h>
#include <stdlib.h>

// A rank's share is the terms from `first` up to `end`, with n elements each.
typedef struct share {
    int64_t first, end, n;
} share;

typedef struct exchange {
    sb_context *context;
    MPI_Comm ranks;
    int rank, size;
    int64_t n, slice, own_pieces, all_pieces;
    share *shares;
    int *counts;      // [4, size]: MPI_Alltoallv's counts and offsets, to send and to receive
    float *out, *in;  // [size, own pieces or 1, slice] and [all pieces, slice]
    sb_tensor staged; // on the device, with room for either
} exchange;

static sb_status check_mpi(sb_context *context, int code) {
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    if (code == MPI_SUCCESS)
        return SB_OK;
    MPI_Error_string(code, text, &length);
    return sb_context_fail(context, SB_ERROR_COMMUNICATION, "sb_mpi_sum: %s", text);
}

// Fails on all ranks if one has failed, so that no rank waits for one that has given up.
static sb_status agree(sb_context *context, MPI_Comm ranks, sb_status mine) {
    int worst[2] = {(int)mine, 0};
    SB_TRY(check_mpi(context, MPI_Comm_rank(ranks, &worst[1])));
    SB_TRY(check_mpi(context, MPI_Allreduce(MPI_IN_PLACE, worst, 1, MPI_2INT, MPI_MAXLOC, ranks)));
    if (mine != SB_OK || worst[0] == SB_OK)
        return mine;
    return sb_context_fail(context, (sb_status)worst[0], "sb_mpi_sum: rank %d failed", worst[1]);
}

// Returns the number of terms in the piece that starts at `first`.
static int64_t piece_at(int64_t first, int64_t end) {
    int64_t terms = 1;
    while (first % (2 * terms) == 0 && first + 2 * terms <= end)
        terms *= 2;
    return terms;
}

static int64_t piece_count(share s) {
    int64_t count = 0;
    for (; s.first < s.end; s.first += piece_at(s.first, s.end))
        count++;
    return count;
}

static sb_status plan(exchange *e) {
    for (int r = 0; r < e->size; r++) {
        const share *s = &e->shares[r];
        if (s->n != e->n || s->first != (r ? s[-1].end : 0))
            return sb_context_refuse(e->context, SB_CAUSE_SHAPE,
                                     "sb_mpi_sum: rank %d has %" PRId64
                                     " elements in the terms from %" PRId64
                                     " on, which does not fit the other ranks",
                                     r, s->n, s->first);
        e->all_pieces += piece_count(*s);
    }
    e->own_pieces = piece_count(e->shares[e->rank]);
    e->slice = (e->n + e->size - 1) / e->size;
    int64_t outgoing = (e->own_pieces ? e->own_pieces : 1) * e->size,
            rows = outgoing > e->all_pieces ? outgoing : e->all_pieces;
    if (e->slice > INT_MAX / rows)
        return sb_context_refuse(
            e->context, SB_CAUSE_SHAPE,
            "sb_mpi_sum: %" PRId64 " elements pass MPI's limit on counts; sum them in parts", e->n);
    int *to = e->counts, *from = to + (size_t)2 * (size_t)e->size;
    for (int r = 0, received = 0; r < e->size; received += from[r++]) {
        to[r] = (int)(e->own_pieces * e->slice);
        to[e->size + r] = r * to[r];
        from[r] = (int)(piece_count(e->shares[r]) * e->slice);
        from[e->size + r] = received;
    }
    e->out = calloc((size_t)(outgoing * e->slice) + 1, sizeof *e->out);
    e->in = calloc((size_t)(e->all_pieces * e->slice) + 1, sizeof *e->in);
    return e->out && e->in
               ? sb_tensor_create(e->context, &e->staged, SB_FLOAT32, SB_SHAPE(rows + 1, e->slice))
               : sb_out_of_memory(e->context);
}

static size_t bytes_of(sb_tensor x) {
    return (size_t)sb_element_count(x) * sizeof(float);
}

static sb_status read_pieces(const exchange *e, const sb_partial_sum *part) {
    sb_tensor used = sb_slice(e->staged, 0, 0, e->own_pieces * e->size),
              padded = sb_reshape(used, SB_SHAPE(e->own_pieces, e->size * e->slice));
    SB_TRY(sb_fill(e->context, used, 0));
    for (int i = 0; i < e->own_pieces; i++)
        SB_TRY(sb_copy(e->context, sb_slice(sb_select(padded, 0, i), 0, 0, e->n),
                       sb_partial_sum_piece(part, i).sum));
    return sb_read(
        e->context, e->out, bytes_of(used),
        sb_transpose(sb_reshape(used, SB_SHAPE(e->own_pieces, e->size, e->slice)), 0, 1));
}

// Leaves the result in this rank's slice of `out`.
static sb_status add_slices(const exchange *e, sb_partial_sum *sum) {
    sb_tensor pieces = sb_slice(e->staged, 0, 0, e->all_pieces),
              result = sb_select(e->staged, 0, e->staged.shape[0] - 1);
    SB_TRY(sb_write(e->context, pieces, e->in, bytes_of(pieces)));
    int64_t index = 0;
    for (const share *s = e->shares; s < e->shares + e->size; s++)
        for (int64_t first = s->first; first < s->end; first += piece_at(first, s->end))
            SB_TRY(sb_partial_sum_add(sum, sb_select(pieces, 0, index++), piece_at(first, s->end)));
    SB_TRY(sb_partial_sum_total(sum, result));
    return sb_read(e->context, e->out + e->rank * e->slice, bytes_of(result), result);
}

static sb_status run_exchange(exchange *e, sb_tensor total, const sb_partial_sum *part) {
    share mine = {.first = sb_partial_sum_piece(part, 0).first,
                  .end = sb_partial_sum_piece(part, INT_MAX).first,
                  .n = e->n};
    SB_TRY(check_mpi(e->context,
                     MPI_Allgather(&mine, 3, MPI_INT64_T, e->shares, 3, MPI_INT64_T, e->ranks)));
    sb_status status = plan(e);
    SB_TRY(agree(e->context, e->ranks, status == SB_OK ? read_pieces(e, part) : status));
    const int *counts = e->counts;
    size_t size = (size_t)e->size;
    SB_TRY(check_mpi(e->context,
                     MPI_Alltoallv(e->out, counts, counts + size, MPI_UINT32_T, e->in,
                                   counts + 2 * size, counts + 3 * size, MPI_UINT32_T, e->ranks)));
    sb_partial_sum *sum = NULL;
    status = sb_partial_sum_create(&sum, e->context, e->slice, 0);
    status = status == SB_OK ? add_slices(e, sum) : status;
    sb_partial_sum_destroy(sum);
    SB_TRY(agree(e->context, e->ranks, status));
    SB_TRY(check_mpi(e->context, MPI_Allgather(MPI_IN_PLACE, 0, MPI_UINT32_T, e->out, (int)e->slice,
                                               MPI_UINT32_T, e->ranks)));
    return agree(e->context, e->ranks,
                 sb_write(e->context, total, e->out, (size_t)e->n * sizeof(float)));
}

sb_status sb_mpi_sum_parts(sb_context *context, sb_tensor total, const sb_partial_sum *part,
                           MPI_Comm ranks, uint64_t *sent) {
    exchange e = {.context = context, .ranks = ranks, .n = sb_element_count(total)};
    SB_TRY(check_mpi(context, MPI_Comm_rank(ranks, &e.rank)));
    SB_TRY(check_mpi(context, MPI_Comm_size(ranks, &e.size)));
    e.shares = calloc((size_t)e.size, sizeof *e.shares);
    e.counts = calloc((size_t)e.size * 4, sizeof *e.counts);
    sb_status status = e.shares && e.counts ? SB_OK : sb_out_of_memory(context);
    sb_sum_piece first = part ? sb_partial_sum_piece(part, 0) : (sb_sum_piece){0};
    if (!context || !part || total.dtype != SB_FLOAT32 || total.rank != 1 ||
        (first.terms > 0 && first.sum.shape[0] != e.n))
        status = sb_context_refuse(context, SB_CAUSE_VALUE,
                                   "sb_mpi_sum: an argument is NULL, or the total is not a float "
                                   "vector as long as a term");
    status = agree(context, ranks, status);
    if (status == SB_OK && e.shares && e.counts)
        status = run_exchange(&e, total, part);
    if (sent)
        *sent = (uint64_t)((e.own_pieces + 1) * (e.size - 1) * e.slice) * sizeof(float);
    sb_tensor_release(context, &e.staged);
    void *const owned[] = {e.shares, e.counts, e.out, e.in};
    for (size_t i = 0; i < SB_COUNT_OF(owned); i++)
        free(owned[i]);
    return status;
}

sb_status sb_mpi_sum(sb_context *context, sb_tensor total, sb_tensor terms, MPI_Comm ranks,
                     uint64_t *sent) {
    int64_t count = terms.rank == 2 ? terms.shape[0] : 0, end = 0;
    SB_TRY(check_mpi(context, MPI_Scan(&count, &end, 1, MPI_INT64_T, MPI_SUM, ranks)));
    sb_partial_sum *part = NULL;
    sb_status status =
        terms.rank == 2
            ? sb_partial_sum_create(&part, context, terms.shape[1], end - count)
            : sb_context_refuse(context, SB_CAUSE_SHAPE, "sb_mpi_sum: the terms must have rank 2");
    for (int64_t i = 0; i < count && status == SB_OK; i++)
        status = sb_partial_sum_add(part, sb_select(terms, 0, i), 1);
    status = agree(context, ranks, status);
    if (status == SB_OK)
        status = sb_mpi_sum_parts(context, total, part, ranks, sent);
    sb_partial_sum_destroy(part);
    return status;
}
