// Compiles the kernels' float32 elementary functions and Philox for the host.
#include "conformance/shared.h"

#define SB_KIND KIND_NATIVE
#include "lib/power.h"
#include "lib/trigonometric.h"
#include "random/normal.h"
#include "random/philox.h"

#define DEFINE_UNARY(name)                                                                         \
    float sb_shared_##name(float x) {                                                              \
        return v_##name(x);                                                                        \
    }
SB_SHARED_FUNCTIONS(DEFINE_UNARY)

float sb_shared_pow(float a, float b) {
    return v_pow(a, b);
}
float sb_shared_normal(uint32_t word) {
    return v_normal_from_word(word);
}

void sb_shared_philox(uint32_t counter[4], uint32_t key_low, uint32_t key_high) {
    philox_block block = {{counter[0], counter[1], counter[2], counter[3]}};
    memcpy(counter, philox(block, key_low, key_high).word, sizeof block.word);
}
