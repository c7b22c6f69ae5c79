// Runs many copies in few launches, on operands that are already checked.
#pragma once

#include "schedule/buffer_list.h"

enum { SB_COPIES_A_LAUNCH = 256 };

// Holds the copies that wait for a launch. None may write what another reads or writes.
typedef struct sb_copies {
    bool are_few; // so each gets a launch of its own
    bool converts;
    int count;
    int64_t chunks;
    sb_buffer_list buffers;
    copy_entry entries[SB_COPIES_A_LAUNCH];
} sb_copies;

// Prepares for about that many copies.
void sb_begin_copies(sb_copies *copies, int count);
// Copies the bits of x into y, or casts if their types differ, now or later. Both have one shape.
void sb_add_copy(sb_call *call, sb_copies *copies, sb_tensor y, sb_tensor x);
// Launches the copies that still wait.
void sb_finish_copies(sb_call *call, sb_copies *copies);
