#include "conformance/shared.h"

#define SB_KIND KIND_NATIVE
#include "lib/power.h"
#include "lib/trigonometric.h"
#include "random/normal.h"
#include "random/philox.h"

float sb_shared_exp(float x) {
    return v_exp(x);
}
float sb_shared_log(float x) {
    return v_log(x);
}
float sb_shared_tanh(float x) {
    return v_tanh(x);
}
float sb_shared_sigmoid(float x) {
    return v_sigmoid(x);
}
float sb_shared_expm1(float x) {
    return v_expm1(x);
}
float sb_shared_erf(float x) {
    return v_erf(x);
}
float sb_shared_sin(float x) {
    return v_sin(x);
}
float sb_shared_cos(float x) {
    return v_cos(x);
}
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
