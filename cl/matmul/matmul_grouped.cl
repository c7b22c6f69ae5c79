// The grouped matmul, in one launch that reads the groups' ends on the device. A work-group
// computes one block of C over all its k. The schedule's header has the kernel.
//
// Where the groups divide m, only the device knows how many blocks of rows each has. So group g
// starts at slot start / rows + g, which leaves it room enough, and a spare slot does nothing. The
// rows past the last group are one more group, with no k.
#include "../args/matmul.h"
#include "../index/offsets.h"

// A block has nothing to store unless `rows` is above zero.
typedef struct {
    long c, a, b; // the offsets of its first elements
    int rows, columns, depth;
    int unused;
} grouped_block;

// Work-groups go through the blocks across C, then down it, and then through the groups.
INLINE grouped_block my_grouped_block(grouped_matmul_args args, global const int *ends, int rows,
                                      int columns) {
    const index_pair at = split_index(group_index(args.plan), blocks_of(args.n, columns));
    const index_pair down = split_index(at.outer, blocks_of(args.m, rows));
    const int groups = (int)args.groups, slot = (int)at.outer;
    const int group =
        args.divides_k ? (int)down.outer : count_keys_up_to(ends, groups, rows, 1, slot - 1);
    const int start = group > 0 ? ends[group - 1] : 0,
              end = group < groups ? ends[group] : (int)args.m;
    const long row = args.divides_k ? down.inner * rows
                                    : start + (long)(slot - group - start / rows) * rows,
               column = at.inner * columns, k = args.divides_k ? start : 0;
    const int rows_left = (args.divides_k ? (int)args.m : end) - (int)row;
    const int depth = args.divides_k ? larger(end - start, 0) : group < groups ? (int)args.k : 0;
    const grouped_block mine = {
        .c = group * args.c_strides.batch + row * args.c_strides.row +
             column * args.c_strides.column,
        .a = group * args.a_strides.batch + row * args.a_strides.row + k * args.a_strides.column,
        .b = group * args.b_strides.batch + k * args.b_strides.row + column * args.b_strides.column,
        .rows = larger(smaller(rows_left, rows), 0),
        .columns = (int)smaller(args.n - column, columns),
        .depth = rows_left > 0 ? depth : 0};
    return mine;
}

#if SB_GPU
#include "../gpu/matmul_grouped.h"
#else
#include "../cpu/matmul_grouped.h"
#endif
