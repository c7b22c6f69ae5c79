#include "clblast/triangles.h"

enum { MAX_PACKED_SIDE = 65535 }; // so that the index of a packed element fits in int32

triangle_view sb_triangle_operand(session *s, operand a, CLBlastLayout layout,
                                  CLBlastTriangle triangle, size_t n) {
    return (triangle_view){sb_matrix_operand(s, a, layout, CLBlastTransposeNo, n, n),
                           triangle == CLBlastTriangleUpper};
}

// Adds blocks that are given for the lower triangle.
static void add_batch(triangle_cover *cover, block_batch b, bool is_upper) {
    const block_batch mirrored = {
        b.count, b.step, .row = b.column, .column = b.row, .rows = b.columns, .columns = b.rows};
    if (b.count > 0 && b.rows > 0)
        cover->batches[cover->count++] = is_upper ? mirrored : b;
}

triangle_cover sb_cover_triangle(triangle_view a) {
    const int64_t n = a.matrix.shape[0];
    triangle_cover cover = {0};
    add_batch(&cover, (block_batch){.count = n, .step = 1, .rows = 1, .columns = 1}, a.is_upper);
    for (int64_t side = 1; side < n; side *= 2) {
        const int64_t step = 2 * side, count = n / step, rest = count * step;
        const block_batch whole = {count, step, .row = side, .rows = side, .columns = side};
        const block_batch cut = {.count = 1,
                                 .row = rest + side,
                                 .column = rest,
                                 .rows = n - rest - side,
                                 .columns = side};
        add_batch(&cover, whole, a.is_upper);
        add_batch(&cover, cut, a.is_upper);
    }
    return cover;
}

sb_tensor sb_blocks_of(sb_tensor matrix, block_batch b) {
    return repeated(sb_slice(sb_slice(matrix, 0, b.row, b.rows), 1, b.column, b.columns), b.count,
                    b.step * (matrix.strides[0] + matrix.strides[1]));
}

sb_tensor sb_at_block_rows(sb_tensor x, block_batch b) {
    return repeated(sb_slice(x, 0, b.row, b.rows), b.count, b.step * x.strides[0]);
}

sb_tensor sb_at_block_columns(sb_tensor x, block_batch b) {
    return repeated(sb_slice(x, 0, b.column, b.columns), b.count, b.step * x.strides[0]);
}

packed_triangle sb_packed_operand(session *s, operand a, CLBlastLayout layout,
                                  CLBlastTriangle triangle, size_t n) {
    const bool lines_are_rows = layout == CLBlastLayoutRowMajor;
    const bool is_reversed = lines_are_rows == (triangle == CLBlastTriangleUpper);
    sb_session_refuse(s, n > MAX_PACKED_SIDE, CLBlastInvalidDimension);
    const sb_tensor elements = sb_vector_operand(s, a, n * (n + 1) / 2);
    return (packed_triangle){.elements = is_reversed ? sb_flip(elements, 0) : elements,
                             .n = s->status == CLBlastSuccess ? (int64_t)n : 0,
                             .is_reversed = is_reversed,
                             .lines_are_rows = lines_are_rows};
}

// Returns [n + 1]: the index at which each line starts, and then the number of elements.
static sb_tensor line_starts(session *s, int64_t n) {
    const sb_tensor lengths = sb_session_scratch(s, SB_INT32, SB_SHAPE(n + 1));
    const sb_tensor starts = sb_session_scratch_like(s, lengths);
    RUN(s, sb_arange, lengths, 0, 1);
    RUN(s, sb_cumulative_sum, starts, lengths, 0);
    return starts;
}

// Each line is copied with the elements that follow it, which end up outside the triangle.
triangle_view sb_unpack(session *s, packed_triangle a) {
    const sb_tensor starts = sb_slice(line_starts(s, a.n), 0, 0, a.n);
    const sb_tensor lines = sb_session_scratch(s, SB_FLOAT32, SB_SHAPE(a.n, a.n));
    const triangle_view full = {lines, .is_upper = a.is_reversed};
    RUN(s, sb_index, a.is_reversed ? sb_flip(sb_flip(lines, 0), 1) : lines,
        sliding_windows(a.elements, a.n), &starts, 1, 0);
    return a.lines_are_rows ? full : transposed_triangle(full);
}

packed_indices sb_packed_indices(session *s, packed_triangle a) {
    const sb_tensor starts = line_starts(s, a.n);
    const sb_tensor lines = sb_session_scratch(s, SB_INT32, 1, a.elements.shape);
    const sb_tensor in_line = sb_session_scratch_like(s, lines);
    const sb_tensor own_start = sb_session_scratch_like(s, lines);
    RUN(s, sb_expand_offsets, lines, starts);
    RUN(s, sb_index, own_start, starts, &lines, 1, 0);
    RUN(s, sb_arange, in_line, 0, 1);
    RUN(s, sb_subtract, in_line, in_line, own_start);
    return a.lines_are_rows ? (packed_indices){.rows = lines, .columns = in_line}
                            : (packed_indices){.rows = in_line, .columns = lines};
}
