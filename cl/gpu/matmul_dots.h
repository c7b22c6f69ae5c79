// Matmul on a GPU without a tile, for a vector or for small matrices. The grid is [batch * slices *
// m, n], and a work-item computes one output. Neighbours take neighbouring columns, so a wide B
// that is dense along them is read in whole cache lines. Where both operands are aligned and dense
// along k, the variant has IN_VEC4S and reads four values of k at once.
#include "vec4.h"

#define LOADS_IN_FLIGHT 8

KERNEL matmul_dots(gemm_args args, TENSOR(c_element, c), TENSOR(const a_element, a),
                   TENSOR(const b_element, b), TENSOR(const bias_element, bias)) {
    patch mine = my_patch(args.plan);
    if (mine.row >= mine.row_end)
        return;
    index_pair row = split_index(mine.row, args.m);
    index_pair matrix = split_index(row.outer, blocks_of(args.k, args.slice_depth));
    long a_step = IN_VEC4S ? 1 : args.a_strides.column, b_step = IN_VEC4S ? 1 : args.b_strides.row;
    long first = matrix.inner * args.slice_depth;
    elements a = ELEMENTS(PAST_JUMPS(a, matrix.outer) + matrix.outer * args.a_strides.batch +
                          row.inner * args.a_strides.row + first * a_step);
    elements b = ELEMENTS(PAST_JUMPS(b, matrix.outer) + matrix.outer * args.b_strides.batch +
                          mine.column * args.b_strides.column + first * b_step);
    real total = V(0.0f);
    IN_ORDER
    for (long rest = smaller(args.slice_depth, args.k - first); rest > 0; rest -= K_BLOCK) {
        int left = (int)smaller(rest, K_BLOCK);
        real sum = V(0.0f);
        NO_UNROLL
        for (; left >= LOADS_IN_FLIGHT; left -= LOADS_IN_FLIGHT) {
            UNROLL
            for (int k = 0; k < LOADS_IN_FLIGHT; k += 4) {
                vec4 from_a = IN_VEC4S ? load_aligned(a) : load_strided(a, a_step, 4),
                     from_b = IN_VEC4S ? load_aligned(b) : load_strided(b, b_step, 4);
                UNROLL
                for (int part = 0; part < 4; part++)
                    sum = v_fma(from_a.part[part], from_b.part[part], sum);
                a = moved_by(a, 4 * a_step);
                b = moved_by(b, 4 * b_step);
            }
        }
        NO_UNROLL
        for (int k = 0; k < left; k++)
            sum = v_fma(load_element(moved_by(a, k * a_step)),
                        load_element(moved_by(b, k * b_step)), sum);
        total = v_add(total, sum);
    }
    const epilogue e = EPILOGUE(matrix.outer, matrix.inner);
    finish_span(&e, row.inner, mine.column, 1, total);
}
