// The cases and the reference of the LSTM and the GRU. The sizes are the steps, the batch, the
// inputs and the units.
#include "conformance/reference.h"

enum {
    NO_INITIAL_STATE = 1,
    NO_BIAS = 2,
    LAST_STATE_ONLY = 4,
    ONE_BIAS = 8,
    RAGGED = 16,
    REVERSE = 32
};
enum { GRU = 3, LSTM = 4 }; // Each is its number of gates.

// The operands are the inputs, their gradients in the same order, the results, and their gradients.
enum { X, W_INPUT, W_HIDDEN, B_INPUT, B_HIDDEN, H0, C0, D };
enum { OUTPUTS = 2 * D, LAST_H, LAST_C, D_OUTPUTS, D_LAST_H, D_LAST_C, LENGTHS };

// The lengths fall from all steps to none, and then start again.
static int32_t length_of(const sb_problem *p, int64_t row) {
    return (int32_t)(p->spec->size[0] - row % (p->spec->size[0] + 1));
}

static void describe(sb_problem *p) {
    static const char *const gradient_names[] = {
        "dx", "d_input", "d_hidden", "d_input_bias", "d_hidden_bias", "d_h0", "d_c0"};
    const int64_t *size = p->spec->size, units = size[3];
    int option = p->spec->option, gates = p->spec->op->variant;
    sb_declare_input(p, "x", SB_VALUES_SMALL, 3, size);
    sb_declare_input(p, "input", SB_VALUES_SMALL, SB_SHAPE(gates * units, size[2]));
    sb_declare_input(p, "hidden", SB_VALUES_SMALL, SB_SHAPE(gates * units, units));
    sb_leave_out(sb_declare_input(p, "input_bias", SB_VALUES_SMALL, SB_SHAPE(gates * units)),
                 option & (NO_BIAS | ONE_BIAS));
    sb_leave_out(sb_declare_input(p, "hidden_bias", SB_VALUES_SMALL, SB_SHAPE(gates * units)),
                 option & NO_BIAS);
    sb_leave_out(sb_declare_input(p, "h0", SB_VALUES_SMALL, SB_SHAPE(size[1], units)),
                 option & NO_INITIAL_STATE);
    sb_leave_out(sb_declare_input(p, "c0", SB_VALUES_SMALL, SB_SHAPE(size[1], units)),
                 (option & NO_INITIAL_STATE) || gates == GRU);
    for (int i = 0; i < D; i++)
        sb_declare_gradient(p, gradient_names[i], &p->operands[i]);
    sb_declare_output(p, "outputs", SB_SHAPE(size[0], size[1], units));
    sb_declare_output(p, "last_hidden", SB_SHAPE(size[1], units));
    sb_leave_out(sb_declare_output(p, "last_cell", SB_SHAPE(size[1], units)), gates == GRU);
    sb_leave_out(sb_declare_gradient(p, "d_outputs", &p->operands[OUTPUTS]),
                 option & LAST_STATE_ONLY);
    sb_declare_gradient(p, "d_last_hidden", &p->operands[LAST_H]);
    sb_leave_out(sb_declare_gradient(p, "d_last_cell", &p->operands[LAST_C]),
                 option & LAST_STATE_ONLY);
    sb_array *lengths = sb_declare_indices(p, "lengths", 0, 1, size + 1);
    lengths->prescribed = length_of;
    sb_leave_out(lengths, !(option & RAGGED));
}

// `room` is [6, steps + 1, batch, units]: the two states, and then the gates.
static sb_status run_with_states(sb_context *context, const sb_tensor *t, const sb_problem *p,
                                 sb_tensor room) {
    const int64_t *size = p->spec->size;
    bool lstm = p->spec->op->variant == LSTM;
    sb_rnn_states states = {sb_select(room, 0, 0), sb_select(room, 0, 1),
                            sb_tensor_wrap(room.buffer, sb_select(room, 0, 2).offset, SB_FLOAT32,
                                           SB_SHAPE(size[0], size[1], 4 * size[3]))};
    // The states are strided whenever x is.
    if (!sb_is_dense(t[X]))
        states = (sb_rnn_states){sb_flip(states.hidden, 0), sb_flip(states.cell, 1),
                                 sb_flip(states.gates, 2)};
    states.cell = lstm ? states.cell : SB_NONE;
    const sb_rnn_weights weights = {t[W_INPUT], t[W_HIDDEN], t[B_INPUT], t[B_HIDDEN]};
    const sb_rnn_weights d_weights = {t[D + W_INPUT], t[D + W_HIDDEN], t[D + B_INPUT],
                                      t[D + B_HIDDEN]};
    const sb_rnn_options options = {t[LENGTHS], p->spec->option & REVERSE};
    TRY((lstm ? sb_lstm : sb_gru)(context, &(sb_rnn_flow){t[OUTPUTS], t[LAST_H], t[LAST_C]},
                                  &states, &(sb_rnn_flow){t[X], t[H0], t[C0]}, &weights, &options));
    return (lstm ? sb_lstm_backward : sb_gru_backward)(
        context, &(sb_rnn_flow){t[D + X], t[D + H0], t[D + C0]}, &d_weights,
        &(sb_rnn_flow){t[D_OUTPUTS], t[D_LAST_H], t[D_LAST_C]}, &states, t[X], &weights, &options);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const int64_t *size = p->spec->size;
    return with_temporary(context, t, p, run_with_states, SB_FLOAT32,
                          SB_SHAPE(6, size[0] + 1, size[1], size[3]));
}

// Rows are numbered step * batch + row, with the steps in the order taken. h and c have one more
// step than the others. An LSTM has one gradient for both of its matmuls.
typedef struct history {
    int64_t steps, batch, inputs, units;
    scalar *x, *h, *c, *gates, *d_from_input, *d_from_hidden;
} history;

// Returns the row of the operands that a row of the history stands for, or -1 if it idles.
static int64_t source_of(const sb_problem *p, const history *s, int64_t row) {
    int64_t t = row / s->batch, sequence = row % s->batch,
            steps = ints(p, LENGTHS) ? ints(p, LENGTHS)[sequence] : s->steps;
    return t >= steps ? -1 : (p->spec->option & REVERSE ? steps - 1 - t : t) * s->batch + sequence;
}

static scalar plus_bias(scalar z, const scalar *bias, int64_t j) {
    return bias ? z + bias[j] : z;
}

static scalar from_input(const sb_problem *p, const history *s, int64_t row, int64_t j) {
    return matmul_element((line){s->x + row * s->inputs, 1},
                          (line){floats(p, W_INPUT) + j * s->inputs, 1}, s->inputs);
}

static scalar from_hidden(const sb_problem *p, const history *s, int64_t row, int64_t j) {
    return matmul_element((line){s->h + row * s->units, 1},
                          (line){floats(p, W_HIDDEN) + j * s->units, 1}, s->units);
}

static void lstm_row(const sb_problem *p, const history *s, int64_t row) {
    int64_t units = s->units;
    const scalar *b_hidden = floats(p, B_HIDDEN);
    scalar *gates = s->gates + row * 4 * units;
    for (int64_t j = 0; j < 4 * units; j++) {
        scalar z = from_input(p, s, row, j);
        if (b_hidden)
            z = z + plus_bias(b_hidden[j], floats(p, B_INPUT), j);
        z = z + from_hidden(p, s, row, j);
        gates[j] = j / units == 2 ? tanh_of(z) : sigmoid_of(z);
    }
    for (int64_t u = 0; u < units; u++) {
        int64_t after = (row + s->batch) * units + u;
        s->c[after] =
            stored(fma(gates[units + u], s->c[row * units + u], gates[u] * gates[2 * units + u]));
        s->h[after] = stored(gates[3 * units + u] * tanh_of(s->c[after]));
    }
}

static void gru_row(const sb_problem *p, const history *s, int64_t row) {
    int64_t units = s->units;
    scalar *gates = s->gates + row * 4 * units;
    for (int64_t j = 0; j < 3 * units; j++) {
        scalar a = plus_bias(from_input(p, s, row, j), floats(p, B_INPUT), j),
               b = plus_bias(from_hidden(p, s, row, j), floats(p, B_HIDDEN), j);
        gates[j] = j < 2 * units ? sigmoid_of(a + b) : tanh_of(fma(gates[j - 2 * units], b, a));
        gates[3 * units + j % units] = b;
    }
    for (int64_t u = 0; u < units; u++) {
        scalar n = gates[2 * units + u];
        s->h[(row + s->batch) * units + u] =
            stored(fma(gates[units + u], s->h[row * units + u] - n, n));
    }
}

// dh and dc are the row's [units], and become the gradients of the state before the step.
static void lstm_row_backward(const sb_problem *p, const history *s, int64_t row, scalar *dh,
                              scalar *dc) {
    int64_t units = s->units;
    const scalar *gates = s->gates + row * 4 * units;
    scalar *dz = s->d_from_input + row * 4 * units;
    for (int64_t u = 0; u < units; u++) {
        scalar i = gates[u], f = gates[units + u], g = gates[2 * units + u],
               o = gates[3 * units + u];
        scalar tanh_c = tanh_of(s->c[(row + s->batch) * units + u]);
        scalar d_hidden = float_or(p, D_OUTPUTS, source_of(p, s, row) * units + u, 0) + dh[u];
        scalar d_cell = dc[u] + d_hidden * o * fma(-tanh_c, tanh_c, (scalar)1);
        dz[u] = d_cell * g * fma(-i, i, i);
        dz[units + u] = d_cell * s->c[row * units + u] * fma(-f, f, f);
        dz[2 * units + u] = d_cell * i * fma(-g, g, (scalar)1);
        dz[3 * units + u] = d_hidden * tanh_c * fma(-o, o, o);
        dc[u] = stored(d_cell * f);
    }
    for (int64_t u = 0; u < units; u++)
        dh[u] = stored(
            matmul_element((line){dz, 1}, (line){floats(p, W_HIDDEN) + u, units}, 4 * units));
}

static void gru_row_backward(const sb_problem *p, const history *s, int64_t row, scalar *dh) {
    int64_t units = s->units, source = source_of(p, s, row);
    const scalar *gates = s->gates + row * 4 * units;
    scalar *da = s->d_from_input + row * 3 * units, *db = s->d_from_hidden + row * 3 * units;
    for (int64_t u = 0; u < units && source >= 0; u++) {
        scalar r = gates[u], z = gates[units + u], n = gates[2 * units + u];
        scalar d_hidden = float_or(p, D_OUTPUTS, source * units + u, 0) + dh[u];
        scalar dn = da[2 * units + u] = d_hidden * (1 - z) * fma(-n, n, (scalar)1);
        db[2 * units + u] = dn * r;
        da[u] = db[u] = dn * gates[3 * units + u] * fma(-r, r, r);
        da[units + u] = db[units + u] = d_hidden * (s->h[row * units + u] - n) * fma(-z, z, z);
        dh[u] = d_hidden * z;
    }
    for (int64_t u = 0; u < units; u++)
        dh[u] = stored(dh[u] + matmul_element((line){db, 1}, (line){floats(p, W_HIDDEN) + u, units},
                                              3 * units));
}

static void copy_out(scalar *to, const scalar *from, int64_t count) {
    if (to && from)
        memcpy(to, from, (size_t)count * sizeof *to);
}

static void forward(sb_problem *p, const history *s) {
    int64_t rows = s->steps * s->batch, units = s->units, state = s->batch * units;
    copy_out(s->h, floats(p, H0), state);
    copy_out(s->c, floats(p, C0), state);
    for (int64_t row = 0; row < rows; row++) {
        int64_t source = source_of(p, s, row);
        if (source < 0) {
            for (int64_t at = row * units; at < (row + 1) * units; at++) {
                s->h[at + state] = stored(s->h[at]);
                s->c[at + state] = stored(s->c[at]);
            }
            continue;
        }
        copy_out(s->x + row * s->inputs, floats(p, X) + source * s->inputs, s->inputs);
        (p->spec->op->variant == LSTM ? lstm_row : gru_row)(p, s, row);
        copy_out(floats(p, OUTPUTS) + source * units, s->h + row * units + state, units);
    }
    copy_out(floats(p, LAST_H), s->h + rows * units, state);
    copy_out(floats(p, LAST_C), s->c + rows * units, state);
}

static void backward(sb_problem *p, const history *s) {
    int64_t gates = p->spec->op->variant, rows = s->steps * s->batch, units = s->units,
            state = s->batch * units;
    scalar *dh = working(2 * state + rows * s->inputs, sizeof *dh), *dc = dh + state,
           *dx = dc + state;
    copy_out(dh, floats(p, D_LAST_H), state);
    copy_out(dc, floats(p, D_LAST_C), state);
    for (int64_t row = rows - 1; row >= 0; row--) {
        int64_t at = row % s->batch * units;
        if (gates == GRU)
            gru_row_backward(p, s, row, dh + at);
        else if (source_of(p, s, row) >= 0)
            lstm_row_backward(p, s, row, dh + at, dc + at);
    }
    copy_out(floats(p, D + H0), dh, state);
    copy_out(floats(p, D + C0), dc, state);
    linear_gradients(dx, floats(p, D + W_INPUT), floats(p, D + B_INPUT), s->d_from_input, s->x,
                     floats(p, W_INPUT), rows, s->inputs, gates * units);
    linear_gradients(NULL, floats(p, D + W_HIDDEN), floats(p, D + B_HIDDEN),
                     gates == GRU ? s->d_from_hidden : s->d_from_input, s->h, floats(p, W_HIDDEN),
                     rows, units, gates * units);
    for (int64_t row = 0; row < rows; row++)
        if (source_of(p, s, row) >= 0)
            copy_out(floats(p, D + X) + source_of(p, s, row) * s->inputs, dx + row * s->inputs,
                     s->inputs);
    free(dh);
}

static void reference(sb_problem *p) {
    const int64_t *size = p->spec->size, room = (size[0] + 1) * size[1] * (4 * size[3] + size[2]);
    scalar *all = working(6 * room, sizeof *all);
    const history s = {.steps = size[0],
                       .batch = size[1],
                       .inputs = size[2],
                       .units = size[3],
                       .x = all,
                       .h = all + room,
                       .c = all + 2 * room,
                       .gates = all + 3 * room,
                       .d_from_input = all + 4 * room,
                       .d_from_hidden = all + 5 * room};
    forward(p, &s);
    backward(p, &s);
    free(all);
}

static const sb_case_op lstm = {"lstm", describe, run, reference, LSTM};
static const sb_case_op gru = {"gru", describe, run, reference, GRU};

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
    // This one is so long that the gradients of its early steps are subnormal.
    {&lstm, {250, 2, 2, 3}, LAST_STATE_ONLY, SB_LARGE},
    {&lstm, {3, 3, 2, 3}, RAGGED},
    {&lstm, {2, 7, 2, 3}, RAGGED | REVERSE},
    {&lstm, {3, 2, 2, 3}, REVERSE | NO_INITIAL_STATE},
    {&lstm, {2, 6, 1, 2}, RAGGED, SB_SPECIAL},
    {&lstm, {9, 70, 20, 33}, RAGGED | REVERSE | LAST_STATE_ONLY, SB_LARGE},
    {&gru, {3, 2, 3, 5}},
    {&gru, {2, 7, 2, 9}, RAGGED | REVERSE},
    {&gru, {3, 3, 2, 2}, RAGGED | NO_BIAS | NO_INITIAL_STATE | LAST_STATE_ONLY},
    {&gru, {0, 2, 3, 4}},
    {&gru, {2, 0, 3, 4}},
    {&gru, {2, 9, 1, 2}, RAGGED, SB_SPECIAL},
    {&gru, {9, 70, 20, 33}, ONE_BIAS, SB_LARGE},
    {&gru, {2, 3, 5, 260}, REVERSE, SB_LARGE},
};

FAMILY(recurrent, cases);
