// The cases and the reference of matrix multiplication and of the linear layer.
#include "conformance/reference.h"

// The sizes of a matmul are m, n, k, and then up to two batch dimensions.
enum {
    SCALED = 1,
    ADD_C = 2,
    SHARE_A = 4,
    SHARE_B = 8,
    TRANSPOSE_A = 16, // the operand is stored transposed
    TRANSPOSE_B = 32,
    MEDIUM_TILE = 64, // whatever the shape, it takes the tile of that class
    LARGE_TILE = 128,
    SWAP_BATCHES = 256,  // the op sees the two batch dimensions swapped, so that they do not merge
    SPLIT_BATCHES = 512, // it also splits each of even length in two, so that no two merge
};
#define ALPHA 0.7F
#define BETA (-1.3F)

static sb_array *declare_matrices(sb_problem *p, const char *name, sb_role role, bool shared,
                                  int64_t rows, int64_t columns) {
    const int64_t *size = p->spec->size, shape[] = {size[4], size[3], rows, columns};
    int rank = shared || size[3] == 0 ? 2 : size[4] == 0 ? 3 : 4;
    return sb_declare(p, name, role, SB_FLOAT32, rank, shape + 4 - rank);
}

static void describe_matmul(sb_problem *p) {
    const int64_t *size = p->spec->size;
    bool transposes_a = p->spec->option & TRANSPOSE_A, transposes_b = p->spec->option & TRANSPOSE_B;
    declare_matrices(p, "a", SB_INPUT, p->spec->option & SHARE_A, size[transposes_a ? 2 : 0],
                     size[transposes_a ? 0 : 2]);
    declare_matrices(p, "b", SB_INPUT, p->spec->option & SHARE_B, size[transposes_b ? 1 : 2],
                     size[transposes_b ? 2 : 1]);
    declare_matrices(p, "c", p->spec->option & ADD_C ? SB_IN_OUT : SB_OUTPUT, false, size[0],
                     size[1]);
}

static sb_tensor with_batches_of(int option, sb_tensor x) {
    if (!(option & SPLIT_BATCHES) || x.rank < 4)
        return sb_transpose(x, 0, option & SWAP_BATCHES ? 1 : 0);
    x = sb_transpose(x, 0, 1);
    for (int axis = 0; axis < 4; axis += 2) {
        x = sb_insert_axis(x, axis);
        const int64_t parts = x.shape[axis + 1] % 2 == 0 ? 2 : 1;
        x.shape[axis] = parts;
        x.shape[axis + 1] /= parts;
        x.strides[axis] = x.strides[axis + 1];
        x.strides[axis + 1] *= parts;
    }
    return x;
}

static sb_status multiply(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    int option = p->spec->option;
    const sb_tensor a = sb_transpose(with_batches_of(option, t[0]), -1,
                                     option & TRANSPOSE_A ? -2 : -1),
                    b = sb_transpose(with_batches_of(option, t[1]), -1,
                                     option & TRANSPOSE_B ? -2 : -1),
                    c = with_batches_of(option, t[2]);
    if (!(option & (SCALED | ADD_C)))
        return sb_matmul(context, c, a, b);
    return sb_gemm(context, c, ALPHA, a, b, option & ADD_C ? BETA : 0);
}

static sb_status run_matmul(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    if (!(p->spec->option & (MEDIUM_TILE | LARGE_TILE)))
        return multiply(context, t, p);
    return with_tile_of(p->spec->option & LARGE_TILE ? SB_SHAPES_LARGE : SB_SHAPES_MEDIUM, multiply,
                        context, t, p);
}

static void matmul_reference(sb_problem *p) {
    int64_t m = p->spec->size[0], n = p->spec->size[1], k = p->spec->size[2];
    int option = p->spec->option;
    scalar *c = floats(p, 2);
    for (int64_t at = 0; at < p->operands[2].count; at++) {
        int64_t batch = at / (m * n), i = at / n % m, j = at % n;
        const scalar *a = floats(p, 0) + (option & SHARE_A ? 0 : batch * m * k),
                     *b = floats(p, 1) + (option & SHARE_B ? 0 : batch * k * n);
        line row = option & TRANSPOSE_A ? (line){a + i, m} : (line){a + i * k, 1};
        line column = option & TRANSPOSE_B ? (line){b + j * k, 1} : (line){b + j, n};
        scalar t = matmul_element(row, column, k);
        c[at] = stored(option & ADD_C    ? fma((scalar)ALPHA, t, BETA * c[at])
                       : option & SCALED ? ALPHA * t
                                         : t);
    }
}

// The sizes of a linear layer are two leading dimensions, the inputs and the outputs.
enum { NO_BIAS = 1 };
enum { X, WEIGHT, BIAS, Y, DY, DX, D_WEIGHT, D_BIAS };

static void describe_linear(sb_problem *p) {
    const int64_t *size = p->spec->size;
    sb_declare_input(p, "x", SB_VALUES_WIDE, 3, size);
    sb_declare_input(p, "weight", SB_VALUES_SMALL, SB_SHAPE(size[3], size[2]));
    sb_leave_out(sb_declare_input(p, "bias", SB_VALUES_SMALL, 1, size + 3),
                 p->spec->option & NO_BIAS);
    declare_layer_results(p, SB_SHAPE(size[0], size[1], size[3]));
}

static sb_status both_passes(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    TRY(sb_linear(context, t[Y], t[X], t[WEIGHT], t[BIAS]));
    return sb_linear_backward(context, t[DX], t[D_WEIGHT], t[D_BIAS], t[DY], t[X], t[WEIGHT]);
}

static sb_status run_linear(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    return p->spec->option & LARGE_TILE ? with_tile_of(SB_SHAPES_LARGE, both_passes, context, t, p)
                                        : both_passes(context, t, p);
}

static void linear_reference(sb_problem *p) {
    int64_t rows = p->spec->size[0] * p->spec->size[1], in = p->spec->size[2],
            out = p->spec->size[3];
    for (int64_t at = 0; at < rows * out; at++) {
        scalar t = matmul_element((line){floats(p, X) + at / out * in, 1},
                                  (line){floats(p, WEIGHT) + at % out * in, 1}, in);
        floats(p, Y)[at] = stored(floats(p, BIAS) ? t + floats(p, BIAS)[at % out] : t);
    }
    linear_gradients(floats(p, DX), floats(p, D_WEIGHT), floats(p, D_BIAS), floats(p, DY),
                     floats(p, X), floats(p, WEIGHT), rows, in, out);
}

static const sb_case_op matmul = {"matmul", describe_matmul, run_matmul, matmul_reference};
static const sb_case_op linear = {"linear", describe_linear, run_linear, linear_reference};

static const sb_case cases[] = {
    {&matmul, {1, 1, 1}},
    {&matmul, {5, 15, 17}},
    {&matmul, {6, 16, 16}},
    {&matmul, {7, 17, 15}},
    {&matmul, {13, 33, 5}, SCALED},
    {&matmul, {7, 19, 9}, ADD_C},
    {&matmul, {2, 3, 257}},
    {&matmul, {2, 3, 530}, ADD_C},
    {&matmul, {9, 1, 33}},
    {&matmul, {1, 9, 33}},
    {&matmul, {3, 4, 5, 3}},
    {&matmul, {3, 4, 5, 2}, SHARE_A},
    {&matmul, {3, 4, 5, 2}, SHARE_B | ADD_C},
    {&matmul, {2, 3, 4, 2, 2}},
    {&matmul, {0, 4, 5}},
    {&matmul, {4, 0, 5}},
    {&matmul, {4, 5, 0}},
    {&matmul, {4, 5, 0}, ADD_C},
    {&matmul, {12, 17, 2}, 0, SB_SPECIAL},
    {&matmul, {12, 17, 2}, ADD_C, SB_SPECIAL},
    {&matmul, {7, 17, 2}, 0, SB_TIES},
    {&matmul, {7, 17, 9}, 0, SB_SUBNORMAL},
    {&matmul, {63, 65, 255}, 0, SB_LARGE},
    {&matmul, {64, 64, 256}, 0, SB_LARGE},
    {&matmul, {65, 63, 257}, SCALED, SB_LARGE},
    {&matmul, {97, 129, 512}, 0, SB_LARGE},
    {&matmul, {193, 131, 513}, ADD_C, SB_LARGE},
    {&matmul, {301, 1, 777}, 0, SB_LARGE},
    {&matmul, {1, 301, 777}, 0, SB_LARGE},
    {&matmul, {1, 2100, 300, 2}, ADD_C, SB_LARGE},
    {&matmul, {20, 9, 71680}, 0, SB_LARGE},
    {&matmul, {2, 3, 300000}, ADD_C, SB_LARGE},
    {&matmul, {16400, 3, 4, 2}, SHARE_B | ADD_C, SB_LARGE | SB_SPECIAL},
    {&matmul, {7, 9, 1000, 2}, SHARE_B, SB_LARGE},
    {&matmul, {33, 35, 37, 3, 5}, 0, SB_LARGE},
    {&linear, {2, 3, 5, 7}},
    {&linear, {1, 13, 9, 33}},
    {&linear, {1, 4, 3, 2}, NO_BIAS},
    {&linear, {1, 0, 3, 2}},
    {&linear, {1, 3, 0, 2}},
    {&linear, {1, 7, 2, 17}, 0, SB_SPECIAL},
    {&linear, {7, 100, 50, 200}, 0, SB_LARGE},
    {&matmul, {20, 36, 20}, LARGE_TILE},
    {&matmul, {20, 36, 12}, LARGE_TILE | TRANSPOSE_A | TRANSPOSE_B | ADD_C},
    {&matmul, {132, 140, 268}, LARGE_TILE | TRANSPOSE_A, SB_LARGE},
    {&matmul, {132, 140, 260}, LARGE_TILE | TRANSPOSE_B | SCALED, SB_LARGE},
    {&matmul, {68, 72, 276}, MEDIUM_TILE, SB_LARGE},
    {&matmul, {68, 72, 4, 2}, MEDIUM_TILE | TRANSPOSE_A | TRANSPOSE_B, SB_LARGE},
    {&matmul, {1, 70, 264}, TRANSPOSE_B},
    {&matmul, {13, 12, 9}, ADD_C, SB_SPECIAL, SB_FLOAT16},
    {&matmul, {132, 68, 260}, LARGE_TILE | TRANSPOSE_B, SB_LARGE, SB_BFLOAT16},
    {&matmul, {37, 1, 300}, 0, SB_LARGE, SB_BFLOAT16, 2 | 4},
    {&matmul, {1, 37, 300}, 0, SB_LARGE, SB_FLOAT16},
    {&linear, {1, 40, 24, 36}, 0, SB_LARGE, SB_BFLOAT16, 1 << D_WEIGHT},
    {&matmul, {20, 36, 20, 3, 2}, LARGE_TILE | SWAP_BATCHES, SB_LARGE},
    {&matmul, {3, 5, 4400, 2, 3}, SWAP_BATCHES | TRANSPOSE_B | ADD_C, SB_LARGE},
    {&matmul, {21, 35, 530}, LARGE_TILE | ADD_C, SB_LARGE},
    {&linear, {1, 40, 24, 36}, LARGE_TILE, SB_LARGE, SB_FLOAT16},
    {&matmul, {12, 13, 5, 4, 6}, SPLIT_BATCHES | SHARE_B, SB_LARGE},
    {&matmul, {2, 3, 530, 4, 4}, SPLIT_BATCHES | ADD_C, SB_LARGE},
};
FAMILY(matmul, cases);
