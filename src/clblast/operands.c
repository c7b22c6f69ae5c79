#include "clblast/operands.h"

sb_tensor sb_lines_operand(session *s, operand x, size_t lines, size_t length) {
    size_t bytes = 0;
    sb_session_refuse(s, lines == 0 || length == 0, CLBlastInvalidDimension);
    sb_session_refuse(s, x.stride < length, x.bad_stride);
    sb_session_refuse(
        s, clGetMemObjectInfo(x.buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL) != CL_SUCCESS,
        x.bad_buffer);
    size_t end = 0;
    const bool overflows = __builtin_mul_overflow(lines - 1, x.stride, &end) ||
                           __builtin_add_overflow(end, length, &end) ||
                           __builtin_add_overflow(end, x.offset, &end);
    sb_session_refuse(s, overflows || end > bytes / sizeof(float), x.small_buffer);
    if (s->status != CLBlastSuccess)
        return SB_NONE;
    return (sb_tensor){.buffer = x.buffer,
                       .offset = (int64_t)x.offset,
                       .dtype = SB_FLOAT32,
                       .rank = 2,
                       .shape = {(int64_t)lines, (int64_t)length},
                       .strides = {lines > 1 ? (int64_t)x.stride : (int64_t)length, 1}};
}

sb_tensor sb_vector_operand(session *s, operand x, size_t n) {
    return sb_select(sb_lines_operand(s, x, n, 1), 1, 0);
}

sb_tensor sb_matrix_operand(session *s, operand x, CLBlastLayout layout, CLBlastTranspose transpose,
                            size_t rows, size_t columns) {
    if (is_stored_by_rows(layout, transpose))
        return sb_lines_operand(s, x, rows, columns);
    return transposed(sb_lines_operand(s, x, columns, rows));
}

sb_tensor sb_dense_operand(session *s, operand x, int rank, const int64_t *shape) {
    size_t count = 1;
    for (int axis = 0; axis < rank; axis++)
        if (__builtin_mul_overflow(count, shape[axis], &count))
            count = SIZE_MAX;
    return sb_reshape(sb_vector_operand(s, x, count), rank, shape);
}
