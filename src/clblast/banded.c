// CLBlast's routines that multiply a vector by a band matrix. Each row's band is multiplied by a
// sliding window of x. Where the band reaches beyond the matrix, both are padded with zeros.
#include "clblast/scaling.h"

typedef struct band {
    sb_tensor lines; // the stored rows or columns, as [rows or columns, below + 1 + above]
    bool lines_are_rows;
    int64_t rows, columns;
    int64_t below, above; // the numbers of diagonals beside the main one
} band;

static band transposed_band(band a) {
    return (band){a.lines,           !a.lines_are_rows, .rows = a.columns,
                  .columns = a.rows, .below = a.above,  .above = a.below};
}

static band band_operand(session *s, operand a, CLBlastLayout layout, CLBlastTranspose transpose,
                         size_t m, size_t n, size_t below, size_t above) {
    const bool lines_are_rows = layout == CLBlastLayoutRowMajor;
    sb_session_refuse(s, m == 0 || n == 0 || (m | n | below | above) > INT32_MAX,
                      CLBlastInvalidDimension);
    const sb_tensor lines = sb_lines_operand(s, a, lines_are_rows ? m : n, below + 1 + above);
    if (s->status != CLBlastSuccess)
        return (band){0};
    const band stored = {lines,
                         lines_are_rows,
                         .rows = (int64_t)m,
                         .columns = (int64_t)n,
                         .below = (int64_t)below,
                         .above = (int64_t)above};
    return transpose == CLBlastTransposeNo ? stored : transposed_band(stored);
}

static band triangular_band_operand(session *s, operand a, CLBlastLayout layout,
                                    CLBlastTriangle triangle, CLBlastTranspose transpose, size_t n,
                                    size_t k) {
    const bool is_upper = triangle == CLBlastTriangleUpper;
    return band_operand(s, a, layout, transpose, n, n, is_upper ? 0 : k, is_upper ? k : 0);
}

// x[columns, ...] has an entry for each column of a. Returns one for each column that the band
// crosses, with zeros for those beyond the matrix: [below + rows + above, ...].
static sb_tensor padded(session *s, band a, sb_tensor x) {
    const int64_t reached = a.columns < a.rows + a.above ? a.columns : a.rows + a.above;
    const sb_tensor y =
        sb_session_scratch(s, x.dtype, x.rank, (int64_t[]){a.below + a.rows + a.above, x.shape[1]});
    RUN(s, sb_fill_int64, y, 0);
    RUN(s, sb_copy, sb_slice(y, 0, a.below, reached), sb_slice(x, 0, 0, reached));
    return y;
}

// Returns a copy of the band as [rows, below + 1 + above], with zeros beyond the matrix.
static sb_tensor band_rows(session *s, band a) {
    const int64_t width = a.lines.shape[1];
    if (a.lines_are_rows) {
        const sb_tensor yes = sb_session_scratch(s, SB_BOOL, 0, NULL);
        RUN(s, sb_fill_int64, yes, 1);
        const sb_tensor is_inside =
            sliding_windows(padded(s, a, repeated(yes, a.columns, 0)), width);
        const sb_tensor rows = sb_session_scratch(s, SB_FLOAT32, 2, a.lines.shape);
        const sb_tensor zero = sb_session_number(s, 0);
        RUN(s, sb_where, rows, is_inside, a.lines, zero);
        return rows;
    }
    // A row's next element is in the next stored column, one position nearer to its start.
    sb_tensor rows = sb_flip(sb_slice(padded(s, a, a.lines), 0, 0, a.rows), 1);
    rows.strides[1] += width;
    return rows;
}

// `rows` are those of the band a.
static void multiply(session *s, sb_tensor y, float alpha, band a, sb_tensor rows, sb_tensor x,
                     float beta) {
    const sb_tensor windows = sliding_windows(padded(s, a, x), rows.shape[1]);
    gemm_or_scale(s, as_column(as_column(y)), alpha, sb_insert_axis(rows, 1),
                  sb_insert_axis(windows, 2), beta);
}

SB_API CLBlastStatusCode CLBlastSgbmv(CLBlastLayout layout, CLBlastTranspose a_transpose, size_t m,
                                      size_t n, size_t kl, size_t ku, float alpha, cl_mem a_buffer,
                                      size_t a_offset, size_t a_ld, cl_mem x_buffer,
                                      size_t x_offset, size_t x_inc, float beta, cl_mem y_buffer,
                                      size_t y_offset, size_t y_inc, cl_command_queue *queue,
                                      cl_event *event) {
    session s = {0};
    const band a = band_operand(&s, MATRIX_A, layout, a_transpose, m, n, kl, ku);
    const sb_tensor x = sb_vector_operand(&s, VECTOR_X, (size_t)a.columns);
    const sb_tensor y = sb_vector_operand(&s, VECTOR_Y, (size_t)a.rows);
    sb_session_begin(&s, queue);
    multiply(&s, y, alpha, a, band_rows(&s, a), x, beta);
    return sb_session_end(&s, event);
}

SB_API CLBlastStatusCode CLBlastSsbmv(CLBlastLayout layout, CLBlastTriangle triangle, size_t n,
                                      size_t k, float alpha, cl_mem a_buffer, size_t a_offset,
                                      size_t a_ld, cl_mem x_buffer, size_t x_offset, size_t x_inc,
                                      float beta, cl_mem y_buffer, size_t y_offset, size_t y_inc,
                                      cl_command_queue *queue, cl_event *event) {
    session s = {0};
    const band a =
        triangular_band_operand(&s, MATRIX_A, layout, triangle, CLBlastTransposeNo, n, k);
    const sb_tensor x = sb_vector_operand(&s, VECTOR_X, n), y = sb_vector_operand(&s, VECTOR_Y, n);
    sb_session_begin(&s, queue);
    const band lower = a.above > 0 ? transposed_band(a) : a;
    const band whole = {
        .rows = a.rows, .columns = a.rows, .below = lower.below, .above = lower.below};
    const sb_tensor halves[] = {band_rows(&s, lower),
                                sb_slice(band_rows(&s, transposed_band(lower)), 1, 1, whole.above)};
    const sb_tensor rows =
        sb_session_scratch(&s, SB_FLOAT32, SB_SHAPE(a.rows, 2 * whole.above + 1));
    RUN(&s, sb_concatenate, rows, halves, 2, 1);
    multiply(&s, y, alpha, whole, rows, x, beta);
    return sb_session_end(&s, event);
}

SB_API CLBlastStatusCode CLBlastStbmv(CLBlastLayout layout, CLBlastTriangle triangle,
                                      CLBlastTranspose a_transpose, CLBlastDiagonal diagonal,
                                      size_t n, size_t k, cl_mem a_buffer, size_t a_offset,
                                      size_t a_ld, cl_mem x_buffer, size_t x_offset, size_t x_inc,
                                      cl_command_queue *queue, cl_event *event) {
    session s = {0};
    const band a = triangular_band_operand(&s, MATRIX_A, layout, triangle, a_transpose, n, k);
    const sb_tensor x = sb_vector_operand(&s, VECTOR_X, n);
    sb_session_begin(&s, queue);
    const sb_tensor rows = band_rows(&s, a);
    if (diagonal == CLBlastDiagonalUnit)
        RUN(&s, sb_fill, sb_select(rows, 1, a.below), 1);
    multiply(&s, x, 1, a, rows, x, 0);
    return sb_session_end(&s, event);
}
