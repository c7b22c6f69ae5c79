// Sizes: steps, batch, inputs, units.
#include "reference.h"

enum { NO_INITIAL_STATE = 1, NO_BIAS = 2, LAST_STATE_ONLY = 4, ONE_BIAS = 8 };

// The inputs, their gradients in the same order, the results, and the results' gradients.
enum {
    X,
    W_INPUT,
    W_HIDDEN,
    B_INPUT,
    B_HIDDEN,
    H0,
    C0,
    D,
    OUTPUTS = 2 * D,
    LAST_H,
    LAST_C,
    D_OUTPUTS,
    D_LAST_H,
    D_LAST_C
};

static void describe(sb_problem *p) {
    static const char *const gradient_names[] = {
        "dx", "d_input", "d_hidden", "d_input_bias", "d_hidden_bias", "d_h0", "d_c0"};
    const int64_t *size = p->spec->size, units = size[3];
    int option = p->spec->option;
    sb_declare_input(p, "x", SB_VALUES_SMALL, 3, size);
    sb_declare_input(p, "input", SB_VALUES_SMALL, SB_SHAPE(4 * units, size[2]));
    sb_declare_input(p, "hidden", SB_VALUES_SMALL, SB_SHAPE(4 * units, units));
    sb_leave_out(sb_declare_input(p, "input_bias", SB_VALUES_SMALL, SB_SHAPE(4 * units)),
                 option & (NO_BIAS | ONE_BIAS));
    sb_leave_out(sb_declare_input(p, "hidden_bias", SB_VALUES_SMALL, SB_SHAPE(4 * units)),
                 option & NO_BIAS);
    sb_leave_out(sb_declare_input(p, "h0", SB_VALUES_SMALL, SB_SHAPE(size[1], units)),
                 option & NO_INITIAL_STATE);
    sb_leave_out(sb_declare_input(p, "c0", SB_VALUES_SMALL, SB_SHAPE(size[1], units)),
                 option & NO_INITIAL_STATE);
    for (int i = 0; i < D; i++)
        sb_declare_gradient(p, gradient_names[i], &p->operands[i]);
    sb_declare_output(p, "outputs", SB_SHAPE(size[0], size[1], units));
    sb_declare_output(p, "last_hidden", SB_SHAPE(size[1], units));
    sb_declare_output(p, "last_cell", SB_SHAPE(size[1], units));
    sb_leave_out(sb_declare_gradient(p, "d_outputs", &p->operands[OUTPUTS]),
                 option & LAST_STATE_ONLY);
    sb_declare_gradient(p, "d_last_hidden", &p->operands[LAST_H]);
    sb_leave_out(sb_declare_gradient(p, "d_last_cell", &p->operands[LAST_C]),
                 option & LAST_STATE_ONLY);
}

static sb_status run_with_states(sb_context *context, const sb_tensor *t,
                                 const sb_lstm_states *states) {
    int64_t steps = t[X].shape[0];
    const sb_lstm_weights weights = {t[W_INPUT], t[W_HIDDEN], t[B_INPUT], t[B_HIDDEN]};
    const sb_lstm_weights d_weights = {t[D + W_INPUT], t[D + W_HIDDEN], t[D + B_INPUT],
                                       t[D + B_HIDDEN]};
    TRY(sb_lstm(context, states, t[X], t[H0], t[C0], &weights));
    TRY(sb_copy(context, t[OUTPUTS], sb_slice(states->hidden, 0, 1, steps)));
    TRY(sb_copy(context, t[LAST_H], sb_select(states->hidden, 0, steps)));
    TRY(sb_copy(context, t[LAST_C], sb_select(states->cell, 0, steps)));
    return sb_lstm_backward(context, &(sb_lstm_flow){t[D + X], t[D + H0], t[D + C0]}, &d_weights,
                            &(sb_lstm_flow){t[D_OUTPUTS], t[D_LAST_H], t[D_LAST_C]}, states, t[X],
                            &weights);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const int64_t *size = p->spec->size;
    sb_tensor both = SB_NONE, gates = SB_NONE;
    sb_status status =
        sb_tensor_create(context, &both, SB_FLOAT32, SB_SHAPE(2, size[0] + 1, size[1], size[3]));
    if (status == SB_OK)
        status =
            sb_tensor_create(context, &gates, SB_FLOAT32, SB_SHAPE(size[0], size[1], 4 * size[3]));
    // The states are strided whenever x is.
    sb_lstm_states states = {sb_select(both, 0, 0), sb_select(both, 0, 1), gates};
    if (!sb_is_dense(t[X]))
        states =
            (sb_lstm_states){sb_flip(states.hidden, 0), sb_flip(states.cell, 1), sb_flip(gates, 2)};
    if (status == SB_OK)
        status = run_with_states(context, t, &states);
    sb_tensor_release(context, &both);
    sb_tensor_release(context, &gates);
    return status;
}

// Rows are numbered step * batch + row. h and c have one more step than the gates.
typedef struct history {
    int64_t steps, batch, inputs, units;
    scalar *h, *c, *gates, *d_gates;
} history;

static scalar or_zero(const scalar *x, int64_t i) {
    return x ? x[i] : 0;
}

static void forward_row(const sb_problem *p, const history *s, int64_t row) {
    int64_t units = s->units;
    const scalar *b_input = floats(p, B_INPUT), *b_hidden = floats(p, B_HIDDEN);
    scalar *gates = s->gates + row * 4 * units;
    for (int64_t j = 0; j < 4 * units; j++) {
        scalar z = product_of((line){floats(p, X) + row * s->inputs, 1},
                              (line){floats(p, W_INPUT) + j * s->inputs, 1}, s->inputs);
        if (b_hidden)
            z = z + (b_input ? b_input[j] + b_hidden[j] : b_hidden[j]);
        z = z + product_of((line){s->h + row * units, 1},
                           (line){floats(p, W_HIDDEN) + j * units, 1}, units);
        gates[j] = j / units == 2 ? tanh_of(z) : sigmoid_of(z);
    }
    for (int64_t u = 0; u < units; u++) {
        int64_t after = (row + s->batch) * units + u;
        s->c[after] =
            stored(fma(gates[units + u], s->c[row * units + u], gates[u] * gates[2 * units + u]));
        s->h[after] = stored(gates[3 * units + u] * tanh_of(s->c[after]));
    }
}

// dh and dc are the row's [units], and become the gradients of the state before the step.
static void backward_row(const sb_problem *p, const history *s, int64_t row, scalar *dh,
                         scalar *dc) {
    int64_t units = s->units;
    const scalar *gates = s->gates + row * 4 * units;
    scalar *dz = s->d_gates + row * 4 * units;
    for (int64_t u = 0; u < units; u++) {
        scalar i = gates[u], f = gates[units + u], g = gates[2 * units + u],
               o = gates[3 * units + u];
        scalar squashed = tanh_of(s->c[(row + s->batch) * units + u]);
        scalar d_hidden = or_zero(floats(p, D_OUTPUTS), row * units + u) + dh[u];
        scalar d_cell = dc[u] + d_hidden * o * fma(-squashed, squashed, (scalar)1);
        dz[u] = d_cell * g * fma(-i, i, i);
        dz[units + u] = d_cell * s->c[row * units + u] * fma(-f, f, f);
        dz[2 * units + u] = d_cell * i * fma(-g, g, (scalar)1);
        dz[3 * units + u] = d_hidden * squashed * fma(-o, o, o);
        dc[u] = stored(d_cell * f);
    }
    for (int64_t u = 0; u < units; u++)
        dh[u] =
            stored(product_of((line){dz, 1}, (line){floats(p, W_HIDDEN) + u, units}, 4 * units));
}

static void copy_out(scalar *to, const scalar *from, int64_t count) {
    if (to && from)
        memcpy(to, from, (size_t)count * sizeof *to);
}

static void reference(sb_problem *p) {
    const int64_t *size = p->spec->size, rows = size[0] * size[1], units = size[3],
                  state = size[1] * units;
    history s = {size[0],
                 size[1],
                 size[2],
                 units,
                 working(rows * units + state, sizeof(scalar)),
                 working(rows * units + state, sizeof(scalar)),
                 working(rows * 4 * units, sizeof(scalar)),
                 working(rows * 4 * units, sizeof(scalar))};
    copy_out(s.h, floats(p, H0), state);
    copy_out(s.c, floats(p, C0), state);
    for (int64_t row = 0; row < rows; row++)
        forward_row(p, &s, row);
    copy_out(floats(p, OUTPUTS), s.h + state, rows * units);
    copy_out(floats(p, LAST_H), s.h + rows * units, state);
    copy_out(floats(p, LAST_C), s.c + rows * units, state);

    scalar *dh = working(state, sizeof *dh), *dc = working(state, sizeof *dc);
    copy_out(dh, floats(p, D_LAST_H), state);
    copy_out(dc, floats(p, D_LAST_C), state);
    for (int64_t row = rows - 1; row >= 0; row--)
        backward_row(p, &s, row, dh + row % s.batch * units, dc + row % s.batch * units);
    copy_out(floats(p, D + H0), dh, state);
    copy_out(floats(p, D + C0), dc, state);
    linear_gradients(floats(p, D + X), floats(p, D + W_INPUT), floats(p, D + B_INPUT), s.d_gates,
                     floats(p, X), floats(p, W_INPUT), rows, s.inputs, 4 * units);
    linear_gradients(NULL, floats(p, D + W_HIDDEN), floats(p, D + B_HIDDEN), s.d_gates, s.h,
                     floats(p, W_HIDDEN), rows, units, 4 * units);
    scalar *all[] = {s.h, s.c, s.gates, s.d_gates, dh, dc};
    for (size_t i = 0; i < SB_COUNT_OF(all); i++)
        free(all[i]);
}

static const sb_case_op lstm = {"lstm", describe, run, reference};

static const sb_case cases[] = {
    {&lstm, {1, 1, 1, 1}, ONE_BIAS},
    {&lstm, {3, 2, 3, 5}},
    {&lstm, {2, 7, 2, 17}, NO_INITIAL_STATE | LAST_STATE_ONLY},
    {&lstm, {2, 2, 2, 8}, NO_BIAS},
    {&lstm, {0, 2, 3, 4}},
    {&lstm, {2, 0, 3, 4}},
    {&lstm, {1, 12, 1, 2}, 0, SB_SPECIAL},
    {&lstm, {3, 6, 4, 16}, 0, SB_LARGE},
    {&lstm, {3, 65, 9, 65}, 0, SB_LARGE},
    {&lstm, {2, 3, 5, 260}, 0, SB_LARGE},
    {&lstm, {12, 100, 50, 50}, NO_INITIAL_STATE | LAST_STATE_ONLY, SB_LARGE},
    // So long that the gradients of the early steps are subnormal.
    {&lstm, {250, 2, 2, 3}, LAST_STATE_ONLY, SB_LARGE},
};
FAMILY(sb_family_lstm, "lstm", cases);
