// The negative log-likelihood of labels[outer, inner] under x[outer, classes, inner]. A label
// outside the classes counts as ignored, and the op reports it.
#include "../args/loss.h"
#include "../index/gather.h"
#include "../lib/map.h"

INLINE vi32 is_counted(vi32 label, int classes, int ignored_label) {
    return (v_unsigned(label) < (uint)classes) & (label != ignored_label);
}

// Writes each term and its weight. The grid is [outer, inner], and a work-item takes a patch of it.
KERNEL nll_terms(nll_args args, TENSOR(real, terms), TENSOR(real, term_weights),
                 TENSOR(const real, x), TENSOR(const real, labels), TENSOR(const real, weights)) {
    const patch mine = my_patch(args.plan);
    FOR_EACH_ROW (i, mine) {
        FOR_EACH_SPAN (j, mine) {
            const long at = i * args.inner + j, count = args.inner - j;
            const vi32 label = load_indices(DATA(labels) + at, count);
            const vi32 counts = is_counted(label, args.classes, args.ignored_label);
            const vi32 chosen = counts ? label : (vi32)(0);
            const vreal x = gather(DATA(x) + i * args.classes * args.inner + j,
                                   chosen * (int)args.inner + lanes_within(count));
            const vreal weight = PRESENT(weights) ? gather(DATA(weights), chosen) : V(1.0f);
            store_result(DATA(terms) + at, count,
                         v_select(counts, v_negate(v_mul(x, weight)), V(0.0f)));
            store_span(
                DATA(term_weights) + at, count,
                v_select(counts, PRESENT(weights) ? weight : v_from_bits((vu32)(1)), V(0.0f)));
        }
    }
}

MAP map_nll_gradient(span dx, span dy, span weight, span label_bits, span class_bits,
                     nll_scalars s) {
    const vi32 label = v_signed(v_bits(get(label_bits)));
    const vi32 counts = is_counted(label, s.classes, s.ignored_label);
    const vi32 is_chosen = v_signed(v_bits(get(class_bits))) == (counts ? label : (vi32)(0));
    const vreal g = v_select(counts, v_mul(get(dy), get(weight)), V(0.0f));
    put(dx, v_select(is_chosen, v_negate(g), v_mul(g, V(0.0f))));
}
