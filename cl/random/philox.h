// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), one block in each lane.
#pragma once

#include "../lib/types.h"

typedef struct {
    vu32 word[4];
} philox_block;

INLINE philox_block philox(philox_block x, vu32 key_low, vu32 key_high) {
    UNROLL
    for (int pass = 0; pass < 10; pass++) {
        wide_product first = v_wide_product(x.word[0], (vu32)(0xd2511f53U)),
                     second = v_wide_product(x.word[2], (vu32)(0xcd9e8d57U));
        philox_block next = {{second.high ^ x.word[1] ^ key_low, second.low,
                              first.high ^ x.word[3] ^ key_high, first.low}};
        x = next;
        key_low += 0x9e3779b9U;
        key_high += 0xbb67ae85U;
    }
    return x;
}
