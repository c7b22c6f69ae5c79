// The cell of a GRU at one step, with the operands that args/recurrent.h describes. The host does
// the matmuls. The grid is [batch, units], and a lane takes one unit of one row.
#include "../args/recurrent.h"
#include "../elementwise/derivatives.h"
#include "../lib/elementary.h"
#include "../lib/grid.h"

KERNEL gru_forward_step(gru_args args, TENSOR(real, gates), TENSOR(real, hidden),
                        TENSOR(const real, from_hidden), TENSOR(const int, order)) {
    patch mine = my_patch(args.plan);
    long batch = args.plan.rows, units = args.plan.columns;
    FOR_EACH_ROW (i, mine) {
        long row = args.step * batch + i;
        bool idle = PRESENT(order) && DATA(order)[row] < 0;
        FOR_EACH_SPAN (j, mine) {
            long count = units - j;
            global real *gate = DATA(gates) + row * 4 * units + j,
                        *state = DATA(hidden) + row * units + j;
            global const real *hidden_terms = DATA(from_hidden) + i * 3 * units + j;
            vreal h = load_span(state, count),
                  n_hidden = load_span(hidden_terms + 2 * units, count);
            vreal r = v_sigmoid(v_add(load_span(gate, count), load_span(hidden_terms, count)));
            vreal z = v_sigmoid(
                v_add(load_span(gate + units, count), load_span(hidden_terms + units, count)));
            vreal n = v_tanh(v_fma(r, n_hidden, load_span(gate + 2 * units, count)));
            store_span(gate, count, r);
            store_span(gate + units, count, z);
            store_span(gate + 2 * units, count, n);
            store_span(gate + 3 * units, count, n_hidden);
            store_result(state + batch * units, count, idle ? h : v_fma(z, v_sub(h, n), n));
        }
    }
}

KERNEL gru_backward_step(gru_backward_args args, TENSOR(real, d_from_input),
                         TENSOR(real, d_from_hidden), TENSOR(real, carry),
                         TENSOR(const real, d_outputs), TENSOR(const real, gates),
                         TENSOR(const real, hidden), TENSOR(const int, order)) {
    patch mine = my_patch(args.plan);
    long batch = args.plan.rows, units = args.plan.columns;
    FOR_EACH_ROW (i, mine) {
        long row = args.step * batch + i;
        bool idle = PRESENT(order) && DATA(order)[row] < 0;
        FOR_EACH_SPAN (j, mine) {
            long count = units - j, at = row * units + j;
            global const real *gate = DATA(gates) + row * 4 * units + j;
            global real *carried = DATA(carry) + i * units + j;
            vreal r = load_span(gate, count), z = load_span(gate + units, count),
                  n = load_span(gate + 2 * units, count);
            vreal dh = v_add(PRESENT(d_outputs) ? load_span(DATA(d_outputs) + at, count) : V(0.0f),
                             load_span(carried, count));
            vreal dn = tanh_gradient(v_mul(dh, v_sub(V(1.0f), z)), n);
            vreal dr = sigmoid_gradient(v_mul(dn, load_span(gate + 3 * units, count)), r);
            vreal dz =
                sigmoid_gradient(v_mul(dh, v_sub(load_span(DATA(hidden) + at, count), n)), z);
            NO_UNROLL
            for (int g = 0; g < 3; g++) {
                vreal d = g == 0 ? dr : g == 1 ? dz : dn;
                long to = (row * 3 + g) * units + j;
                store_span(DATA(d_from_input) + to, count, idle ? V(0.0f) : d);
                store_span(DATA(d_from_hidden) + to, count,
                           idle     ? V(0.0f)
                           : g == 2 ? v_mul(d, r)
                                    : d);
            }
            if (!idle)
                store_span(carried, count, v_mul(dh, z));
        }
    }
}
