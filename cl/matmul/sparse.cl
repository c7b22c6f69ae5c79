// Products with a sparse matrix, in float32 or, in a variant that defines SB_DOUBLES, in float64.
// All operands are dense, and indices are int32.
//
// A row's entries are added in blocks of K_BLOCK, as in a matmul, and each block has work-items of
// its own, so one long row holds up nothing. The first block's sum goes to y. A later block that
// starts at entry e goes to slot e / K_BLOCK, in which no other later block can start.
#include "../args/sparse.h"
#include "../lib/grid.h"

#include "../cpu/transpose.h"
#include "../index/offsets.h"

// `numbers` are the N_LANES elements that a work-item handles at once.
#ifdef SB_DOUBLES
#include "../lib/float64/arithmetic.h"
typedef f64 number;
typedef f64 numbers;
#define N_LANES 1
#define N_ZERO D(0.0f)
#define n_add d_add
#define n_fma d_fma
#define n_load(p, count) (*(p))
#define n_store(p, count, x) (*(p) = d_canonical(x))
#define n_transpose(square)
#else
typedef real number;
typedef vreal numbers;
#define N_LANES SB_LANES
#define N_ZERO V(0.0f)
#define n_add v_add
#define n_fma v_fma
#define n_load load_span
#define n_store store_result
#define n_transpose transpose_vectors
#endif

// A CPU keeps this many vectors of a row of y in registers, so that their FMAs overlap.
#define WIDE_VECTORS (SB_GPU ? 1 : 4)

// A block is the entries of one row from `first` on. It is empty unless first < row_end.
typedef struct {
    int row, row_start, first, row_end;
} sparse_block;

INLINE sparse_block first_block(global const int *offsets, int row) {
    const sparse_block block = {row, offsets[row], offsets[row], offsets[row + 1]};
    return block;
}

// The row of a slot's block is the one that holds the slot's first entry.
INLINE sparse_block block_in_slot(global const int *offsets, int rows, int slot) {
    const int entry = slot * K_BLOCK, row = count_up_to(offsets, rows + 1, entry) - 1;
    sparse_block block = first_block(offsets, larger(smaller(row, rows - 1), 0));
    const bool is_later = (block.row == row) & (block.row_start < entry);
    block.first = is_later ? entry + (block.row_start & (K_BLOCK - 1)) : block.row_end;
    return block;
}

typedef struct {
    global const int *columns, *order;
    global const number *values;
    int is_ordered, k;
} sparse_entries;

// Stores a block's sums for `vectors` vectors of columns, of which the last has `count` or more.
INLINE void sum_block(global number *to, global const number *x, long n, const sparse_entries *a,
                      int first, int end, int vectors, long count) {
    numbers sums[WIDE_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++)
        sums[v] = N_ZERO;
    IN_ORDER
    for (int e = first; e < end; e++) {
        const int at = a->is_ordered ? e : a->order[e], column = a->columns[at];
        if ((uint)column >= (uint)a->k)
            continue;
        const numbers value = (numbers)(a->values[at]);
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[v] = n_fma(value, n_load(x + column * n + v * N_LANES, count), sums[v]);
    }
    UNROLL
    for (int v = 0; v < vectors; v++)
        n_store(to + v * N_LANES, count, n_add(N_ZERO, sums[v]));
}

// The grid is [m + slots, n].
KERNEL sum_sparse_blocks(sparse_matmul_args args, TENSOR(number, y), TENSOR(number, slots),
                         TENSOR(const int, offsets), TENSOR(const int, columns),
                         TENSOR(const number, values), TENSOR(const int, order),
                         TENSOR(const number, x)) {
    const patch mine = my_patch(args.plan);
    const long n = args.plan.columns;
    const sparse_entries a = {DATA(columns), DATA(order), DATA(values), !PRESENT(order),
                              (int)args.k};
    FOR_EACH_ROW (i, mine) {
        const bool is_first = i < args.m;
        const sparse_block block =
            is_first ? first_block(DATA(offsets), (int)i)
                     : block_in_slot(DATA(offsets), (int)args.m, (int)(i - args.m));
        const int end = block.first + smaller(block.row_end - block.first, K_BLOCK);
        if (!is_first && end <= block.first)
            continue;
        global number *to = is_first ? DATA(y) + i * n : DATA(slots) + (i - args.m) * n;
        long j = mine.column;
#if !SB_GPU
        for (; j + WIDE_VECTORS * N_LANES <= mine.column_end; j += WIDE_VECTORS * N_LANES)
            sum_block(to + j, DATA(x) + j, n, &a, block.first, end, WIDE_VECTORS, N_LANES);
#endif
        for (; j < mine.column_end; j += N_LANES)
            sum_block(to + j, DATA(x) + j, n, &a, block.first, end, 1, n - j);
    }
}

// The grid is [the slots of one round, n]. A row's first slot in the round adds all its slots to y.
KERNEL add_sparse_blocks(sparse_matmul_args args, TENSOR(number, y), TENSOR(const number, slots),
                         TENSOR(const int, offsets)) {
    const patch mine = my_patch(args.plan);
    const long n = args.plan.columns;
    FOR_EACH_ROW (i, mine) {
        const long slot = args.first_slot + i;
        const sparse_block block = block_in_slot(DATA(offsets), (int)args.m, (int)slot);
        if (block.first >= block.row_end || (i > 0 && block.first - block.row_start > K_BLOCK))
            continue;
        const long count =
            smaller(blocks_of(block.row_end - block.first, K_BLOCK), args.plan.rows - i);
        global number *y = DATA(y) + block.row * n;
        for (long j = mine.column; j < mine.column_end; j += N_LANES) {
            numbers total = n_load(y + j, n - j);
            IN_ORDER
            for (long s = slot; s < slot + count; s++)
                total = n_add(total, n_load(DATA(slots) + s * n + j, n - j));
            n_store(y + j, n - j, total);
        }
    }
}

// The grid is [1, entries], and the lanes run across entries. So squares of a and of b are
// transposed, and the zeros that pad the last one change no sum. A bad index reads row 0.
KERNEL sampled_matmul(sampled_matmul_args args, TENSOR(number, values), TENSOR(const int, rows),
                      TENSOR(const int, columns), TENSOR(const number, a),
                      TENSOR(const number, b)) {
    const patch mine = my_patch(args.plan);
    const long entries = args.plan.columns;
    for (long e = mine.column; e < mine.column_end; e += N_LANES) {
        global const number *a[N_LANES], *b[N_LANES];
        UNROLL
        for (int lane = 0; lane < N_LANES; lane++) {
            const long at = smaller(e + lane, entries - 1);
            const uint row = DATA(rows)[at], column = DATA(columns)[at];
            a[lane] = DATA(a) + (row < (uint)args.m ? row : 0) * args.k;
            b[lane] = DATA(b) + (column < (uint)args.n ? column : 0) * args.k;
        }
        numbers total = args.first_k > 0 ? n_load(DATA(values) + e, entries - e) : N_ZERO;
        IN_ORDER
        for (long start = args.first_k; start < args.end_k; start += K_BLOCK) {
            const long end = smaller(start + K_BLOCK, args.end_k);
            numbers sum = N_ZERO;
            IN_ORDER
            for (long k = start; k < end; k += N_LANES) {
                numbers from_a[N_LANES], from_b[N_LANES];
                UNROLL
                for (int lane = 0; lane < N_LANES; lane++) {
                    from_a[lane] = n_load(a[lane] + k, end - k);
                    from_b[lane] = n_load(b[lane] + k, end - k);
                }
                n_transpose(from_a);
                n_transpose(from_b);
                UNROLL
                for (int step = 0; step < N_LANES; step++)
                    sum = n_fma(from_a[step], from_b[step], sum);
            }
            total = n_add(total, sum);
        }
        n_store(DATA(values) + e, entries - e, total);
    }
}
