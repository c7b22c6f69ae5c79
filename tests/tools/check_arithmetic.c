// Compares a device's six basic operations with the host's, bit for bit, on hard and random
// operands. SAMEBITS_ARITHMETIC chooses what is checked.
// Usage: check_arithmetic MILLIONS   (of operands for each operation)
#include "common/device.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK = 1000000, OPERATIONS = 6 };
static float operands[3][CHUNK], results[OPERATIONS][CHUNK];
static const char *const names[OPERATIONS] = {"add",    "subtract", "multiply",
                                              "divide", "sqrt",     "fma"};

static uint32_t next_word(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 32);
}

static uint32_t bits_of(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}
static float from_bits(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

// Returns random bits, or a significand that is one run of ones, which makes ties and long carries.
// It often has an exponent at an edge of the range.
static float hard_float(void) {
    static const uint32_t exponents[] = {0,   0,   1,   2,   24,  63,  64,  103, 126,
                                         127, 127, 128, 150, 190, 191, 253, 254, 255};
    uint32_t bits = next_word(), choice = next_word();
    if (choice & 1)
        bits = (bits & 0xff800000U) |
               ((0x7fffffU >> (choice >> 8) % 24) ^ (0x7fffffU >> (choice >> 16) % 24));
    if (choice & 2)
        bits = (bits & 0x807fffffU) | exponents[(choice >> 24) % COUNT_OF(exponents)] << 23;
    return from_bits(bits);
}

static float near(float x) {
    return from_bits(bits_of(x) + next_word() % 5 - 2);
}

static void make_operands(size_t i) {
    float a = hard_float(), b = hard_float(), c = hard_float();
    switch (i % 8) {
    case 0: // The fma cancels.
        c = near(-a * b);
        break;
    case 1: // The sum cancels.
        b = near(i % 16 < 8 ? a : -a);
        break;
    case 2: // The quotient is nearly exact.
        a = near(b * c);
        break;
    case 3: // The root is nearly a tie.
        a = near(b * from_bits(bits_of(b) + 1));
        break;
    case 4: // The addend overlaps the product's last bits.
        c = ldexpf(a * b, (int)(next_word() % 100) - 50);
        c = from_bits(bits_of(c) ^ (next_word() & 0x807fffffU));
        break;
    case 5:
        b = ldexpf(near(a), (int)(next_word() % 56) - 28);
        break;
    default:
        break;
    }
    operands[0][i] = a;
    operands[1][i] = b;
    operands[2][i] = c;
}

static bool run_on_device(sb_context *context, sb_tensor in, sb_tensor out) {
    sb_tensor a = sb_select(in, 0, 0), b = sb_select(in, 0, 1), c = sb_select(in, 0, 2);
    bool failed = sb_write(context, in, operands, sizeof operands) ||
                  sb_add(context, sb_select(out, 0, 0), a, b) ||
                  sb_subtract(context, sb_select(out, 0, 1), a, b) ||
                  sb_multiply(context, sb_select(out, 0, 2), a, b) ||
                  sb_divide(context, sb_select(out, 0, 3), a, b) ||
                  sb_sqrt(context, sb_select(out, 0, 4), a) ||
                  sb_fma(context, sb_select(out, 0, 5), a, b, c) ||
                  sb_read(context, results, sizeof results, out);
    return !failed || fail("%s", sb_context_error(context));
}

static bool matches_host(size_t i) {
    float a = operands[0][i], b = operands[1][i], c = operands[2][i];
    const float expected[OPERATIONS] = {a + b,        a - b, a * b, a / b, a < 0 ? NAN : sqrtf(a),
                                        fmaf(a, b, c)};
    for (int op = 0; op < OPERATIONS; op++)
        if (bits_of(results[op][i]) != (isnan(expected[op]) ? 0x7fc00000U : bits_of(expected[op])))
            return fail("%s of %a, %a, %a gives %a, and the host %a", names[op], (double)a,
                        (double)b, (double)c, (double)results[op][i], (double)expected[op]);
    return true;
}

int main(int argc, char **argv) {
    long millions = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    sb_context *context =
        millions > 0 || fail("usage: check_arithmetic MILLIONS") ? open_device(NULL) : NULL;
    sb_tensor in, out;
    bool ok = context &&
              succeeded(context, sb_tensor_create(context, &in, SB_FLOAT32, SB_SHAPE(3, CHUNK))) &&
              succeeded(context,
                        sb_tensor_create(context, &out, SB_FLOAT32, SB_SHAPE(OPERATIONS, CHUNK)));
    for (long round = 0; ok && round < millions; round++) {
        for (size_t i = 0; i < CHUNK; i++)
            make_operands(i);
        ok = run_on_device(context, in, out);
        for (size_t i = 0; ok && i < CHUNK; i++)
            ok = matches_host(i);
    }
    if (ok)
        printf("%s arithmetic: %ld million results equal the host's\n",
               sb_arithmetic_name(sb_context_arithmetic(context)), OPERATIONS * millions);
    sb_context_close(context);
    return ok ? 0 : 1;
}
