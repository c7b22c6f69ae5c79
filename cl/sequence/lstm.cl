// The recurrence of an LSTM, with the cell fused into the matmul with the hidden weights. Over T
// steps, a batch of B and H units, the gates are [T, B, 4, H] and both states [T + 1, B, H]. This
// file has the cell, for one vector of units. cpu/lstm.h and gpu/lstm.h share out the work.
#include "../args/recurrent.h"
#include "../elementwise/derivatives.h"
#include "../lib/elementary.h"
#include "../lib/memory.h"

typedef struct {
    global real *gates, *hidden, *cell;
    global const int *order;
    bool has_order;
    long batch, units;
} forward_state;

typedef struct {
    global real *d_gates, *d_cell;
    global const real *d_hidden, *d_last, *gates, *cell;
    global const int *order;
    bool has_order, has_d_hidden, has_d_last;
    long steps, batch, units;
} backward_state;

#define FORWARD_STATE                                                                              \
    {                                                                                              \
        .gates = DATA(gates), .hidden = DATA(hidden), .cell = DATA(cell), .order = DATA(order),    \
        .has_order = PRESENT(order), .batch = args.extent.batch, .units = args.extent.units        \
    }
#define BACKWARD_STATE                                                                             \
    {                                                                                              \
        .d_gates = DATA(d_gates), .d_cell = DATA(d_cell), .d_hidden = DATA(d_hidden),              \
        .d_last = DATA(d_last), .gates = DATA(gates), .cell = DATA(cell), .order = DATA(order),    \
        .has_order = PRESENT(order), .has_d_hidden = PRESENT(d_hidden),                            \
        .has_d_last = PRESENT(d_last), .steps = args.extent.steps, .batch = args.extent.batch,     \
        .units = args.extent.units                                                                 \
    }

#define IDLES(s, t, row) ((s)->has_order && (s)->order[(t) * (s)->batch + (row)] < 0)

// Computes the gates and the cell state for one vector of units of one row. r_i to r_o are the
// gates' terms from the hidden state.
INLINE void cell_forward(const forward_state *s, long t, long row, long unit, vreal r_i, vreal r_f,
                         vreal r_g, vreal r_o) {
    long units = s->units, count = units - unit, before = (t * s->batch + row) * units + unit;
    global real *gate = s->gates + (t * s->batch + row) * 4 * units + unit;
    vreal i = v_sigmoid(v_add(load_span(gate, count), r_i));
    vreal f = v_sigmoid(v_add(load_span(gate + units, count), r_f));
    vreal g = v_tanh(v_add(load_span(gate + 2 * units, count), r_g));
    vreal o = v_sigmoid(v_add(load_span(gate + 3 * units, count), r_o));
    vreal c = v_fma(f, load_span(s->cell + before, count), v_mul(i, g));
    store_span(gate, count, i);
    store_span(gate + units, count, f);
    store_span(gate + 2 * units, count, g);
    store_span(gate + 3 * units, count, o);
    store_result(s->cell + before + s->batch * units, count,
                 IDLES(s, t, row) ? load_span(s->cell + before, count) : c);
}

// Computes the hidden state. This is a pass of its own so that a CPU can overlap many short chains.
INLINE void cell_output(const forward_state *s, long t, long row, long unit) {
    long units = s->units, count = units - unit, before = (t * s->batch + row) * units + unit,
         after = before + s->batch * units;
    vreal o = load_span(s->gates + ((t * s->batch + row) * 4 + 3) * units + unit, count);
    store_result(s->hidden + after, count,
                 IDLES(s, t, row) ? load_span(s->hidden + before, count)
                                  : v_mul(o, v_tanh(load_span(s->cell + after, count))));
}

// from_next is the gradient that step t + 1 sends to the hidden state. The last step ignores it.
INLINE void cell_backward(const backward_state *s, long t, long row, long unit, vreal from_next) {
    long units = s->units, count = units - unit, before = (t * s->batch + row) * units + unit;
    long gate = (t * s->batch + row) * 4 * units + unit, carried = row * units + unit;
    if (IDLES(s, t, row)) {
        NO_UNROLL
        for (int g = 0; g < 4; g++)
            store_span(s->d_gates + gate + g * units, count, V(0.0f));
        return;
    }
    if (t == s->steps - 1 || IDLES(s, t + 1, row))
        from_next = s->has_d_last ? load_span(s->d_last + carried, count) : V(0.0f);
    vreal dh = v_add(s->has_d_hidden ? load_span(s->d_hidden + before, count) : V(0.0f), from_next);
    vreal i = load_span(s->gates + gate, count);
    vreal f = load_span(s->gates + gate + units, count);
    vreal g = load_span(s->gates + gate + 2 * units, count);
    vreal o = load_span(s->gates + gate + 3 * units, count);
    vreal tanh_c = v_tanh(load_span(s->cell + before + s->batch * units, count));
    vreal dc = v_add(load_span(s->d_cell + carried, count), tanh_gradient(v_mul(dh, o), tanh_c));
    // Only matmuls and sums read d_gates, and they make its NaNs canonical.
    store_span(s->d_gates + gate, count, sigmoid_gradient(v_mul(dc, g), i));
    store_span(s->d_gates + gate + units, count,
               sigmoid_gradient(v_mul(dc, load_span(s->cell + before, count)), f));
    store_span(s->d_gates + gate + 2 * units, count, tanh_gradient(v_mul(dc, i), g));
    store_span(s->d_gates + gate + 3 * units, count, sigmoid_gradient(v_mul(dh, tanh_c), o));
    store_result(s->d_cell + carried, count, v_mul(dc, f));
}

#if SB_GPU
#include "../gpu/lstm.h"
#else
#include "../cpu/lstm.h"
#endif
