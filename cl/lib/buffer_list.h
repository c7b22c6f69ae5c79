// Lets a kernel take many tensors. OpenCL 1.2 has no table of pointers, so a list's LIST_BUFFERS
// buffers are all arguments, and a table says which of them a tensor is in.
#pragma once

#include "memory.h"

// The buffers are declared as twelve rows of eight.
#define BUFFER_ROW(each, i)                                                                        \
    each(i, 0), each(i, 1), each(i, 2), each(i, 3), each(i, 4), each(i, 5), each(i, 6), each(i, 7)
#define ALL_ROWS(row, each)                                                                        \
    row(each, 0), row(each, 1), row(each, 2), row(each, 3), row(each, 4), row(each, 5),            \
        row(each, 6), row(each, 7), row(each, 8), row(each, 9), row(each, 10), row(each, 11)
#define DECLARED(i, j) global uchar *buffer_##i##_##j
#define NAMED(i, j) buffer_##i##_##j
#define BUFFER_LIST ALL_ROWS(BUFFER_ROW, DECLARED)
#define BUFFER_LIST_NAMES ALL_ROWS(BUFFER_ROW, NAMED)

// An array would lie on a GPU's stack. Two steps keep the conditions shallow.
#define PICK(i, j) (found = index % 8 == (j) ? NAMED(i, j) : found)
#define PICK_IN_ROW(each, i) (index / 8 == (i) ? (BUFFER_ROW(each, i)) : found)

INLINE global uchar *buffer_at(uint index, BUFFER_LIST) {
    global uchar *found = buffer_0_0;
    (void)(ALL_ROWS(PICK_IN_ROW, PICK));
    return found;
}
