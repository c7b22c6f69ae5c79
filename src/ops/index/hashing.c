// Layers over hashed ids: each hashes them to rows of a table, and gathers or scatters those.
#include "ops/index/indices.h"
#include "ops/reduce/reduce.h"
#include "ops/sequence/segments.h"
#include "schedule/grid.h"
#include "schedule/index/embedding.h"

enum { EMBED_KEYS = 4, SPARSE_KEYS = 2 }; // for each id
typedef enum layer_pass { FORWARD, BACKWARD } layer_pass;

static void check_table(sb_call *call, const char *name, sb_tensor table, int flags,
                        sb_tensor ids) {
    sb_check(call, name, table, SB_FLOAT32, flags);
    sb_check_rank(call, name, table, 2, 2);
    sb_require_cause(call, SB_CAUSE_SHAPE,
                     !sb_is_present(table) || (table.shape[0] > 0 && table.shape[0] <= INT32_MAX),
                     "%s has shape %s, and must have from 1 to 2^31 - 1 rows", name,
                     sb_shape_text(table).text);
    sb_check(call, "ids", ids, SB_INT32, SB_IN);
    sb_check_shape(call, "ids", ids, SB_SHAPE(ids.shape[0], 2));
    sb_require_cause(call, SB_CAUSE_SHAPE, ids.shape[0] < 1 << 29,
                     "ids has shape %s, and must have fewer than 2^29 rows",
                     sb_shape_text(ids).text);
}

// Returns the table's rows that the ids hash to, as int32 scratch [ids, count].
static sb_tensor keys_of(sb_call *call, sb_tensor ids, int count, sb_tensor table, uint32_t seed) {
    sb_tensor keys = sb_scratch(call, SB_INT32, SB_SHAPE(ids.shape[0], count));
    ids = sb_dense_input(call, ids);
    sb_launch_grid(call,
                   SB_TASK(hash_ids, .keys = {&keys}, .ids = {&ids}, .count = (uint32_t)count,
                           .table_rows = (uint32_t)table.shape[0], .seed = seed),
                   (sb_grid){.rows = 1, .columns = ids.shape[0]});
    return keys;
}

sb_status sb_hash_embed(sb_context *context, sb_tensor y, sb_tensor table, sb_tensor ids,
                        uint32_t seed) {
    sb_call call = sb_call_begin(context, "sb_hash_embed");
    check_table(&call, "table", table, SB_IN, ids);
    sb_check_floats(&call, "y", y, SB_OUT, SB_SHAPE(ids.shape[0], table.shape[1]));
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    sb_tensor dense = sb_dense_output(&call, y),
              keys = keys_of(&call, ids, EMBED_KEYS, table, seed);
    sb_run_gather_add(&call, dense, sb_dense_input(&call, table), keys, SB_IGNORE_NOTHING);
    sb_commit_output(&call, y, dense);
    return sb_call_end(&call);
}

sb_status sb_hash_embed_backward(sb_context *context, sb_tensor d_table, sb_tensor dy,
                                 sb_tensor ids, uint32_t seed) {
    sb_call call = sb_call_begin(context, "sb_hash_embed_backward");
    check_table(&call, "d_table", d_table, SB_OUT, ids);
    sb_check_floats(&call, "dy", dy, SB_IN, SB_SHAPE(ids.shape[0], d_table.shape[1]));
    if (sb_call_ok(&call))
        sb_run_table_gradient(&call, d_table, keys_of(&call, ids, EMBED_KEYS, d_table, seed), dy,
                              EMBED_KEYS, SB_IGNORE_NOTHING);
    return sb_call_end(&call);
}

static bool check_sparse_layer(sb_call *call, layer_pass pass, sb_tensor y, sb_tensor weight,
                               sb_tensor bias, sb_tensor ids, sb_tensor values,
                               const sb_segments *segments) {
    const bool backward = pass == BACKWARD;
    if (!sb_check_ragged(call, backward ? "dy" : "y", y, backward ? SB_IN : SB_OUT, segments, true))
        return false;
    const char *name = backward ? "d_weight" : "weight";
    int flags = backward ? SB_OUT | SB_OPTIONAL : SB_IN;
    check_table(call, name, weight, flags, ids);
    sb_check_shape(call, name, weight, SB_SHAPE(weight.shape[0], y.shape[1]));
    sb_check_floats(call, backward ? "d_bias" : "bias", bias, flags | SB_OPTIONAL, 1, y.shape + 1);
    sb_check_shape(call, "ids", ids, SB_SHAPE(segments->rows, 2));
    sb_check_floats(call, "values", values, SB_OPTIONAL, 1, ids.shape);
    return sb_call_ok(call);
}

// Thinc stores the weights as [out, buckets], and a dense copy would cost far more than the layer.
// So such a table is used as one column, with keys [rows * out, count].
static void see_as_column(sb_call *call, sb_tensor *table, sb_tensor *keys) {
    const int64_t rows = keys->shape[0], buckets = table->shape[0], out = table->shape[1];
    if (sb_is_dense(*table) || !sb_is_dense(sb_transpose(*table, 0, 1)) ||
        sb_larger(buckets, rows * SPARSE_KEYS) > INT32_MAX / out)
        return;
    sb_tensor wide = sb_scratch(call, SB_INT32, SB_SHAPE(rows, out, SPARSE_KEYS));
    sb_map(call, SB_MAP(map_add_indices),
           SB_TENSORS(wide, sb_insert_axis(*keys, 1),
                      sb_insert_axis(sb_offsets(call, 0, 1, &out, &buckets), 1)));
    *keys = sb_reshape(wide, SB_SHAPE(rows * out, SPARSE_KEYS));
    *table = sb_reshape(sb_transpose(*table, 0, 1), SB_SHAPE(buckets * out, 1));
}

static void weigh(sb_call *call, sb_tensor rows, sb_tensor values) {
    if (sb_is_present(values))
        sb_map(call, SB_MAP(map_multiply), SB_TENSORS(rows, rows, sb_insert_axis(values, 1)));
}

sb_status sb_sparse_linear(sb_context *context, sb_tensor y, sb_tensor weight, sb_tensor bias,
                           sb_tensor ids, sb_tensor values, const sb_segments *segments) {
    sb_call call = sb_call_begin(context, "sb_sparse_linear");
    if (!check_sparse_layer(&call, FORWARD, y, weight, bias, ids, values, segments))
        return sb_call_end(&call);
    sb_tensor rows = sb_scratch(&call, SB_FLOAT32, SB_SHAPE(segments->rows, y.shape[1])),
              keys = keys_of(&call, ids, SPARSE_KEYS, weight, 0);
    see_as_column(&call, &weight, &keys);
    sb_run_gather_add(&call, rows, sb_dense_input(&call, weight), keys, SB_IGNORE_NOTHING);
    weigh(&call, rows, values);
    sb_run_segment_sum(&call, y, rows, segments);
    if (sb_is_present(bias))
        sb_map(&call, SB_MAP(map_add), SB_TENSORS(y, y, bias));
    return sb_call_end(&call);
}

sb_status sb_sparse_linear_backward(sb_context *context, sb_tensor d_weight, sb_tensor d_bias,
                                    sb_tensor dy, sb_tensor ids, sb_tensor values,
                                    const sb_segments *segments) {
    sb_call call = sb_call_begin(context, "sb_sparse_linear_backward");
    if (!check_sparse_layer(&call, BACKWARD, dy, d_weight, d_bias, ids, values, segments))
        return sb_call_end(&call);
    sb_run_sum_of_rows(&call, d_bias, dy, SB_NONE);
    if (sb_is_present(d_weight)) {
        sb_tensor rows = sb_spread(&call, dy, segments);
        weigh(&call, rows, values);
        sb_tensor keys = keys_of(&call, ids, SPARSE_KEYS, d_weight, 0);
        see_as_column(&call, &d_weight, &keys);
        sb_run_table_gradient(&call, d_weight, keys, rows, SPARSE_KEYS, SB_IGNORE_NOTHING);
    }
    return sb_call_end(&call);
}
