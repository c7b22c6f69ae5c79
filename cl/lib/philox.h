// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), one block in each lane.
#ifndef SB_CL_PHILOX_H
#define SB_CL_PHILOX_H

#include "types.h"

typedef struct {
    vu32 word[4];
} philox_block;

INLINE philox_block philox(philox_block x, vu32 key_low, vu32 key_high) {
#ifdef __OPENCL_C_VERSION__
    UNROLL
#endif
    for (int turn = 0; turn < 10; turn++) {
        philox_block next = {{v_high_product(x.word[2], (vu32)(0xcd9e8d57U)) ^ x.word[1] ^ key_low,
                              x.word[2] * 0xcd9e8d57U,
                              v_high_product(x.word[0], (vu32)(0xd2511f53U)) ^ x.word[3] ^ key_high,
                              x.word[0] * 0xd2511f53U}};
        x = next;
        key_low += 0x9e3779b9U;
        key_high += 0xbb67ae85U;
    }
    return x;
}

#endif
