// Checks the operands of a routine as CLBlast does, and turns them into tensors.
#pragma once

#include "clblast/session.h"
#include "clblast/views.h"

#include <string.h>

typedef struct operand {
    cl_mem buffer;
    size_t offset;
    size_t stride; // a vector's increment, or a matrix's leading dimension
    // CLBlast returns these for a zero or short stride, for no buffer, and for a buffer too small.
    CLBlastStatusCode bad_stride, bad_buffer, small_buffer;
} operand;

// The letter says which of CLBlast's status codes an operand has.
#define MATRIX_AT(letter, buffer, offset, ld)                                                      \
    ((operand){buffer, offset, ld, CLBlastInvalidLeadDim##letter, CLBlastInvalidMatrix##letter,    \
               CLBlastInsufficientMemory##letter})
#define VECTOR_AT(letter, buffer, offset, inc)                                                     \
    ((operand){buffer, offset, inc, CLBlastInvalidIncrement##letter, CLBlastInvalidVector##letter, \
               CLBlastInsufficientMemory##letter})
#define SCALAR_AT(buffer, offset)                                                                  \
    ((operand){buffer, offset, 1, CLBlastUnexpectedError, CLBlastInvalidVectorScalar,              \
               CLBlastInsufficientMemoryScalar})

// These collect the parameters that have the same names in all of CLBlast's routines.
#define MATRIX_A MATRIX_AT(A, a_buffer, a_offset, a_ld)
#define MATRIX_B MATRIX_AT(B, b_buffer, b_offset, b_ld)
#define MATRIX_C MATRIX_AT(C, c_buffer, c_offset, c_ld)
#define PACKED_A MATRIX_AT(A, ap_buffer, ap_offset, 1)
#define VECTOR_X VECTOR_AT(X, x_buffer, x_offset, x_inc)
#define VECTOR_Y VECTOR_AT(Y, y_buffer, y_offset, y_inc)

// Returns `lines` runs of `length` adjacent elements, a stride apart, as [lines, length].
sb_tensor sb_lines_operand(session *s, operand x, size_t lines, size_t length);
// Returns [n].
sb_tensor sb_vector_operand(session *s, operand x, size_t n);
// Returns [rows, columns], which is the shape after the transposition.
sb_tensor sb_matrix_operand(session *s, operand x, CLBlastLayout layout, CLBlastTranspose transpose,
                            size_t rows, size_t columns);
// Returns a dense tensor of that shape, from an operand whose stride is 1.
sb_tensor sb_dense_operand(session *s, operand x, int rank, const int64_t *shape);

// Returns whether a matrix, after the transposition, is stored row by row.
static inline bool is_stored_by_rows(CLBlastLayout layout, CLBlastTranspose transpose) {
    return (layout == CLBlastLayoutRowMajor) == (transpose == CLBlastTransposeNo);
}

// Reads the bits, so that the caller's flush-to-zero mode cannot change the answer.
static inline bool is_zero(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits << 1 == 0;
}
