// Non-maximum suppression of sorted boxes, one block of NMS_BLOCK boxes after another. For each
// block, find_overlaps compares its boxes with each other, settle_block goes through them in order,
// and suppress_later compares those that stay with all later boxes. So the memory is linear in the
// number of boxes. Each lane holds a box.
#include "../args/detection.h"
#include "../lib/grid.h"
#include "../lib/relations.h"

typedef struct {
    vreal left, top, right, bottom;
} box;

// Loads `count` boxes from corners[4, boxes], or one box into every lane if the stride is 0.
INLINE box load_boxes(global const real *p, long boxes, long stride, long count) {
    const box b = {load_strided_span(p, stride, count), load_strided_span(p + boxes, stride, count),
                   load_strided_span(p + 2 * boxes, stride, count),
                   load_strided_span(p + 3 * boxes, stride, count)};
    return b;
}

INLINE vreal area_of(box b) {
    return v_mul(v_sub(b.right, b.left), v_sub(b.bottom, b.top));
}

// Returns the length that two intervals share. A NaN here comes with a NaN area, which decides.
INLINE vreal shared_length(vreal a_low, vreal a_high, vreal b_low, vreal b_high) {
    const vreal low = v_select(signed_magnitude(a_low) < signed_magnitude(b_low), b_low, a_low);
    const vreal high =
        v_select(signed_magnitude(b_high) < signed_magnitude(a_high), b_high, a_high);
    const vreal length = v_sub(high, low);
    return v_select(v_sign(length) != 0U, V(0.0f), length);
}

// Returns 1 where the intersection over the union is above the threshold, and 0 elsewhere.
INLINE vu32 overlap(box a, box b, real threshold) {
    const vreal shared = v_mul(shared_length(a.left, a.right, b.left, b.right),
                               shared_length(a.top, a.bottom, b.top, b.bottom));
    const vreal ratio = v_div(shared, v_sub(v_add(area_of(a), area_of(b)), shared));
    return v_unsigned(v_less((vreal)(threshold), ratio)) & 1U;
}

// The grid is [NMS_WORDS, the block's boxes].
KERNEL find_overlaps(nms_args args, TENSOR(real, overlaps), TENSOR(const real, corners)) {
    const patch mine = my_patch(args.plan);
    global const real *block = DATA(corners) + args.first;
    FOR_EACH_ROW (word, mine) {
        FOR_EACH_SPAN (j, mine) {
            const long count = args.plan.columns - j;
            const box later = load_boxes(block + j, args.boxes, 1, count);
            const long end = smaller(32 * word + 32, smaller(j + SB_LANES, args.plan.columns));
            vu32 bits = (vu32)(0);
            for (long i = 32 * word; i < end; i++)
                bits |= overlap(load_boxes(block + i, args.boxes, 0, 1), later, args.threshold)
                        << (uint)(i & 31);
            store_span(DATA(overlaps) + word * NMS_BLOCK + j, count, v_from_bits(bits));
        }
    }
}

// One work-item does all of this. The bits of `kept` stand for the boxes that stay so far.
KERNEL settle_block(nms_args args, TENSOR(int, suppressed), TENSOR(int, survivors),
                    TENSOR(const uint, overlaps)) {
    if (item_index(args.plan) > 0)
        return;
    uint kept[NMS_WORDS];
    UNROLL
    for (int word = 0; word < NMS_WORDS; word++)
        kept[word] = 0;
    int count = 0;
    for (int j = 0; j < (int)(args.end - args.first); j++) {
        uint hits = (uint)DATA(suppressed)[args.first + j];
        UNROLL
        for (int word = 0; word < NMS_WORDS; word++)
            hits |= DATA(overlaps)[word * NMS_BLOCK + j] & kept[word];
        DATA(suppressed)[args.first + j] = hits != 0;
        UNROLL
        for (int word = 0; word < NMS_WORDS; word++)
            kept[word] |= (uint)((hits == 0) & (word == j >> 5)) << (j & 31);
        if (hits == 0)
            DATA(survivors)[++count] = j;
    }
    DATA(survivors)[0] = count;
}

// The grid is [1, the boxes after the block].
KERNEL suppress_later(nms_args args, TENSOR(real, suppressed), TENSOR(const int, survivors),
                      TENSOR(const real, corners)) {
    const patch mine = my_patch(args.plan);
    global const real *block = DATA(corners) + args.first;
    FOR_EACH_SPAN (j, mine) {
        const long count = args.plan.columns - j;
        global real *flags = DATA(suppressed) + args.end + j;
        const box later = load_boxes(DATA(corners) + args.end + j, args.boxes, 1, count);
        vu32 is_suppressed = v_bits(load_span(flags, count));
        for (int i = 1; i <= DATA(survivors)[0] && v_any(is_suppressed == 0U); i++)
            is_suppressed |= overlap(load_boxes(block + DATA(survivors)[i], args.boxes, 0, 1),
                                     later, args.threshold);
        store_span(flags, count, v_from_bits(is_suppressed));
    }
}
