// The optimisers' steps and the two halves of gradient clipping. The MAP functions take one tensor
// of each operand. The other kernels take a list of dense tensors, cut into chunks, and a group
// takes a chunk.
//
// The variant's LIST_HALVES has a bit for each 16-bit operand.
#include "../args/optimizer.h"
#include "../lib/map.h"

#include "../lib/buffer_list.h"
#include "../lib/flag.h"

// Without decay, an infinite weight must not turn its gradient into NaN.
INLINE vreal with_decay(vreal g, vreal weight, vreal decay) {
    return v_select(v_magnitude(decay) == 0, g, v_fma(decay, weight, g));
}

INLINE void adam_step(span weight, span first, span second, span gradient, adam_scalars s) {
    vreal w = get(weight), m = get(first);
    vreal g = with_decay(get(gradient), w, (vreal)(s.decay));
    m = v_fma((vreal)(s.first_rate), v_sub(g, m), m);
    vreal v = v_fma(v_mul((vreal)(s.second_rate), g), g, v_mul((vreal)(s.beta2), get(second)));
    vreal direction = v_div(m, v_fma(v_sqrt(v), (vreal)(s.root_correction), (vreal)(s.epsilon)));
    put(first, m);
    put(second, v);
    w = v_fma(v_negate((vreal)(s.step_size)), direction, v_mul(w, (vreal)(s.shrink_before)));
    put(weight, v_mul(w, (vreal)(s.shrink_after)));
}

INLINE void sgd_step(span weight, span velocity, span gradient, sgd_scalars s) {
    vreal momentum = (vreal)(s.momentum), w = get(weight);
    vreal g = with_decay(get(gradient), w, (vreal)(s.decay));
    vreal v = v_fma(momentum, get(velocity), g);
    put(velocity, v);
    put(weight, v_fma(v_negate((vreal)(s.rate)), s.nesterov ? v_fma(momentum, v, g) : v, w));
}

MAP map_adam(span weight, span first, span second, span gradient, adam_scalars s) {
    adam_step(weight, first, second, gradient, s);
}

MAP map_sgd(span weight, span velocity, span gradient, sgd_scalars s) {
    sgd_step(weight, velocity, gradient, s);
}

#define HAS_HALVES(t) ((LIST_HALVES >> (t)) & 1)
#define SIZE_OF(t) (HAS_HALVES(t) ? 2 : 4)

typedef struct {
    global const list_entry *entry;
    long start; // within its tensors
    int length;
} list_chunk;

INLINE list_chunk chunk_at(long number, global const long *table, list_args args) {
    global const list_entry *entries = (global const list_entry *)table;
    int low = 0;
    for (int count = (int)args.entry_count; count > 1; count -= count / 2)
        low += entries[low + count / 2].first_chunk <= number ? count / 2 : 0;
    long start = (number - entries[low].first_chunk) * args.chunk_length;
    list_chunk chunk = {entries + low, start,
                        (int)smaller(args.chunk_length, entries[low].count - start)};
    return chunk;
}

#define FIRST_OF(chunk, t)                                                                         \
    (buffer_at((chunk).entry->buffers[t], BUFFER_LIST_NAMES) +                                     \
     ((chunk).entry->offsets[t] + (chunk).start) * SIZE_OF(t))

// A group takes a chunk, and goes through the spans of its `count` operands.
#define OPERAND(t) span_at(first[t] + j * SIZE_OF(t), 1, chunk.length - j, HAS_HALVES(t))
#define FOR_EACH_LISTED_SPAN(count)                                                                \
    const list_chunk chunk = chunk_at(group_index(args.plan), DATA(entries), args);                \
    global uchar *first[count];                                                                    \
    UNROLL                                                                                         \
    for (int t = 0; t < (count); t++)                                                              \
        first[t] = FIRST_OF(chunk, t);                                                             \
    NO_UNROLL                                                                                      \
    for (int j = index_in_group() * SB_LANES; j < chunk.length; j += GROUP_SIZE * SB_LANES)

KERNEL adam_list(list_args args, TENSOR(const long, entries), BUFFER_LIST, adam_scalars s) {
    FOR_EACH_LISTED_SPAN (4)
        adam_step(OPERAND(0), OPERAND(1), OPERAND(2), OPERAND(3), s);
}

KERNEL sgd_list(list_args args, TENSOR(const long, entries), BUFFER_LIST, sgd_scalars s) {
    FOR_EACH_LISTED_SPAN (3)
        sgd_step(OPERAND(0), OPERAND(1), OPERAND(2), s);
}

KERNEL multiply_list(list_args args, TENSOR(const long, entries), TENSOR(const real, shared),
                     BUFFER_LIST) {
    const vreal factor = (vreal)(*DATA(shared));
    FOR_EACH_LISTED_SPAN (1)
        put(OPERAND(0), v_mul(get(OPERAND(0)), factor));
}

// Lanes past a span's end hold zero.
KERNEL mark_non_finite_list(list_args args, TENSOR(const long, entries), TENSOR(real, shared),
                            BUFFER_LIST) {
    vi32 largest = 0;
    FOR_EACH_LISTED_SPAN (1)
        largest = v_larger(largest, v_magnitude(get(OPERAND(0))));
    if (v_any(largest >= (i32)INFINITY_BITS))
        raise_flag(DATA(shared), (int)ONE_BITS);
}

#if defined(ROW_LAYOUT) || defined(ROW_VEC4S)
#include "../lib/rows.h"

#if LIST_HALVES
typedef half_bits listed_element;
#else
typedef real listed_element;
#endif

// Each chunk is a row. The variant's SQUARES says whether it sums the elements' squares.
KERNEL sum_list(list_args args, TENSOR(const long, entries), TENSOR(real, shared), BUFFER_LIST) {
    held x;
    FOR_EACH_TEAM_ROW (row) {
        const list_chunk chunk = chunk_at(row.number, DATA(entries), args);
        global const listed_element *first = (global const listed_element *)FIRST_OF(chunk, 0);
        row.at.first = 0;
        row.at.n = row.at.n > 0 ? chunk.length : 0;
        row_sum sum;
        begin_sum(&sum);
        FOR_EACH_PART (row) {
            HOLD(x, first, row);
            FOR_EACH_SLOT (k, row) {
                PREFETCH_SLOT(first, row, k);
            }
            add_terms(&sum, row, &x, &x, SQUARES);
        }
        store_row_values(DATA(shared), row, v_canonical(end_sum(&sum)));
    }
}
#endif
