// Arguments of copy_lists.cl.
#pragma once

#include "types.h"

#define COPY_AXES 3

// One side of a copy. Its offset and strides count words.
typedef struct copy_side {
    i64 offset, strides[COPY_AXES];
    u32 buffer; // an index into the kernel's BUFFER_LIST
    u32 type;   // a TYPE_ constant; where the two sides' differ, a word is an element
} copy_side;

// An entry copies `count` words, as [outer, middle, inner]. Chunks are numbered through the list.
typedef struct copy_entry {
    i64 first_chunk;
    copy_side to, from;
    u32 count, middle, inner;
    u32 word_bytes; // 1, 2, 4, 8 or 16
} copy_entry;

typedef struct copy_list_args {
    launch_plan plan;
    tensor_arg entries; // copy_entry[entry_count]
    i32 entry_count, chunk_length;
} copy_list_args;
