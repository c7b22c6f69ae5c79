// Creates the tables of a ragged batch, and pools its segments by sum, mean or maximum.
#include "ops/sequence/segments.h"
#include "ops/index/indices.h"
#include "schedule/elementwise/copy.h"
#include "schedule/grid.h"
#include "schedule/index/embedding.h"
#include "schedule/layout.h"

#include <inttypes.h>
#include <samebits/scalar.h>
#include <stdlib.h>

static sb_tensor column_at(const sb_segments *s, int64_t first, int64_t count, sb_dtype dtype) {
    return sb_tensor_wrap(s->storage.buffer, first, dtype, SB_SHAPE(count, 1));
}

static void upload_tables(sb_call *call, sb_segments *s, const int32_t *lengths) {
    int64_t words = 2 * (s->count + s->rows);
    s->storage = sb_tensor_wrap(NULL, 0, SB_INT32, SB_SHAPE(words));
    sb_pool_take(call, &s->storage, SB_FOR_TENSOR);
    uint32_t *table = sb_call_ok(call) ? malloc((size_t)(words + 1) * sizeof *table) : NULL;
    if (!table) {
        sb_call_fail(call, SB_ERROR_MEMORY, "out of host memory");
        return;
    }
    uint32_t *row = table + 2 * s->count;
    for (int64_t i = 0; i < s->count; i++) {
        table[i] = (uint32_t)lengths[i];
        table[s->count + i] = sb_float_bits(sb_scalar_from_int(sb_larger(lengths[i], 1)));
        for (int32_t position = 0; position < lengths[i]; position++, row++) {
            row[0] = (uint32_t)i;
            row[s->rows] = (uint32_t)position;
        }
    }
    sb_upload(call, s->storage, table);
    free(table);
    s->lengths = column_at(s, 0, s->count, SB_INT32);
    s->divisors = column_at(s, s->count, s->count, SB_FLOAT32);
    s->segment_ids = column_at(s, 2 * s->count, s->rows, SB_INT32);
    s->positions = column_at(s, 2 * s->count + s->rows, s->rows, SB_INT32);
}

sb_status sb_segments_create(sb_segments **segments, sb_context *context, const int32_t *lengths,
                             int64_t count) {
    sb_call call = sb_call_begin(context, "sb_segments_create");
    sb_require(&call, segments && (lengths || count == 0), "an argument is NULL");
    sb_require(&call, count >= 0 && count <= INT32_MAX,
               "the count is %" PRId64 ", and must be from 0 to 2^31 - 1", count);
    if (!segments)
        return sb_call_end(&call);
    *segments = NULL;
    sb_segments s = {.context = context, .count = count};
    for (int64_t i = 0; lengths && i < count && sb_call_ok(&call); i++) {
        sb_require(&call, lengths[i] >= 0, "length %" PRId64 " is %d, and must not be negative", i,
                   lengths[i]);
        s.rows += lengths[i];
        s.longest = sb_larger(s.longest, lengths[i]);
    }
    sb_require(&call, s.rows <= INT32_MAX,
               "the lengths add up to %" PRId64 ", and the limit is 2^31 - 1", s.rows);
    if (!sb_call_ok(&call) || (!lengths && count != 0))
        return sb_call_end(&call);
    upload_tables(&call, &s, lengths);
    *segments = sb_call_ok(&call) ? malloc(sizeof s) : NULL;
    if (*segments) {
        **segments = s;
    } else {
        sb_tensor_release(context, &s.storage);
        sb_call_fail(&call, SB_ERROR_MEMORY, "out of host memory");
    }
    return sb_call_end(&call);
}

void sb_segments_destroy(sb_segments *segments) {
    if (segments)
        sb_tensor_release(segments->context, &segments->storage);
    free(segments);
}

int64_t sb_segments_count(const sb_segments *segments) {
    return segments ? segments->count : 0;
}

bool sb_check_ragged(sb_call *call, const char *name, sb_tensor x, int flags,
                     const sb_segments *segments, bool pooled) {
    sb_require(call, segments && segments->context == call->context,
               "the segments are NULL, or of another context");
    sb_check(call, name, x, SB_FLOAT32, flags);
    sb_check_rank(call, name, x, 2, 2);
    if (!sb_call_ok(call) || !segments)
        return false;
    sb_check_shape(call, name, x, SB_SHAPE(pooled ? segments->count : segments->rows, x.shape[1]));
    return sb_call_ok(call);
}

// Each pass reduces aligned runs of the rows that the pass before it left.
void sb_reduce_segments(sb_call *call, sb_tensor y, sb_tensor indices, sb_tensor x,
                        const sb_segments *s) {
    bool is_max = sb_is_present(indices), has_passes = s->longest > COLUMN_CHUNK;
    sb_tensor result = sb_dense_output(call, y), dense_indices = sb_indices_output(call, indices);
    sb_tensor partial = has_passes ? sb_scratch(call, SB_FLOAT32, 2, x.shape) : SB_NONE;
    sb_tensor partial_indices =
        has_passes && is_max ? sb_scratch(call, SB_INT32, 2, x.shape) : SB_NONE;
    sb_run_fill(call, result, 0);
    sb_run_fill(call, dense_indices, UINT32_MAX);
    const sb_kernel *kernel =
        is_max ? SB_KERNEL(reduce_segment_maxima) : SB_KERNEL(reduce_segment_sums);
    for (int64_t spacing = 1; spacing == 1 || spacing < s->longest;
         spacing *= COLUMN_CHUNK, x = partial) {
        const reduce_segments_args args = {.y = {&result},
                                           .indices = {&dense_indices},
                                           .partial = {&partial},
                                           .partial_indices = {&partial_indices},
                                           .x = {&x},
                                           SB_SEGMENT_TABLES(s),
                                           .spacing = spacing};
        sb_launch_grid(call, (sb_task){{kernel}, .args = &args},
                       (sb_grid){s->rows, y.shape[1], (int64_t)3 * COLUMN_CHUNK});
    }
    sb_commit_output(call, y, result);
    sb_commit_output(call, indices, dense_indices);
}

void sb_run_segment_sum(sb_call *call, sb_tensor y, sb_tensor x, const sb_segments *segments) {
    sb_reduce_segments(call, y, SB_NONE, x, segments);
}

sb_tensor sb_spread(sb_call *call, sb_tensor pooled, const sb_segments *segments) {
    sb_tensor rows = sb_scratch(call, pooled.dtype, SB_SHAPE(segments->rows, pooled.shape[1]));
    sb_run_gather(call, rows, sb_dense_input(call, pooled), segments->segment_ids,
                  SB_IGNORE_NOTHING);
    return rows;
}

typedef enum pooling { POOL_SUM, POOL_MEAN, POOL_MAX } pooling;

static bool check_pooling(sb_call *call, pooling kind, bool backward, sb_tensor y,
                          sb_tensor indices, sb_tensor x, const sb_segments *segments) {
    if (!sb_check_ragged(call, backward ? "dx" : "x", x, backward ? SB_OUT : SB_IN, segments,
                         false))
        return false;
    int flags = backward ? SB_IN : SB_OUT;
    sb_check_floats(call, backward ? "dy" : "y", y, flags, SB_SHAPE(segments->count, x.shape[1]));
    sb_check_indices(call, "places", indices, flags | (kind == POOL_MAX ? 0 : SB_OPTIONAL));
    sb_check_shape(call, "places", indices, y.rank, y.shape);
    return sb_call_ok(call);
}

static sb_status forward(sb_context *context, const char *op, pooling kind, sb_tensor y,
                         sb_tensor indices, sb_tensor x, const sb_segments *segments) {
    sb_call call = sb_call_begin(context, op);
    if (!check_pooling(&call, kind, false, y, indices, x, segments))
        return sb_call_end(&call);
    sb_reduce_segments(&call, y, indices, sb_dense_input(&call, x), segments);
    if (kind == POOL_MEAN)
        sb_map(&call, SB_MAP(map_divide), SB_TENSORS(y, y, segments->divisors));
    return sb_call_end(&call);
}

static sb_status backward(sb_context *context, const char *op, pooling kind, sb_tensor dx,
                          sb_tensor dy, sb_tensor indices, const sb_segments *segments) {
    sb_call call = sb_call_begin(context, op);
    if (!check_pooling(&call, kind, true, dy, indices, dx, segments))
        return sb_call_end(&call);
    if (kind == POOL_MEAN) {
        sb_tensor quotients = sb_scratch(&call, SB_FLOAT32, 2, dy.shape);
        sb_map(&call, SB_MAP(map_divide), SB_TENSORS(quotients, dy, segments->divisors));
        dy = quotients;
    }
    dy = sb_spread(&call, dy, segments);
    if (kind == POOL_MAX) {
        indices = sb_spread(&call, sb_unchecked_indices_input(&call, indices), segments);
        sb_run_where(&call, 0, SB_TENSORS(dx, dy, indices, segments->positions));
    } else {
        sb_run_copy(&call, dx, dy);
    }
    return sb_call_end(&call);
}

sb_status sb_segment_sum(sb_context *context, sb_tensor y, sb_tensor x,
                         const sb_segments *segments) {
    return forward(context, "sb_segment_sum", POOL_SUM, y, SB_NONE, x, segments);
}

sb_status sb_segment_sum_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                  const sb_segments *segments) {
    return backward(context, "sb_segment_sum_backward", POOL_SUM, dx, dy, SB_NONE, segments);
}

sb_status sb_segment_mean(sb_context *context, sb_tensor y, sb_tensor x,
                          const sb_segments *segments) {
    return forward(context, "sb_segment_mean", POOL_MEAN, y, SB_NONE, x, segments);
}

sb_status sb_segment_mean_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                   const sb_segments *segments) {
    return backward(context, "sb_segment_mean_backward", POOL_MEAN, dx, dy, SB_NONE, segments);
}

sb_status sb_segment_max(sb_context *context, sb_tensor y, sb_tensor places, sb_tensor x,
                         const sb_segments *segments) {
    return forward(context, "sb_segment_max", POOL_MAX, y, places, x, segments);
}

sb_status sb_segment_max_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor places,
                                  const sb_segments *segments) {
    return backward(context, "sb_segment_max_backward", POOL_MAX, dx, dy, places, segments);
}
