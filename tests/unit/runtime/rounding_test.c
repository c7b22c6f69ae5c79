// The host's conversions between float and double equal the processor's in its default modes.
#include "runtime/call.h"
#include "runtime/rounding.h"
#include "support.h"

#include <math.h>

Test(rounding, floats_and_the_doubles_between_them) {
    int wrong = 0;
    for (uint32_t exponent = 0; exponent < 0x200; exponent++) {
        const uint32_t fractions[] = {0, 1, 2, 0x2aaaab, 0x7ffffe, 0x7fffff};
        for (size_t i = 0; i < COUNT_OF(fractions) && (exponent & 0xff) != 0xff; i++) {
            const float x = sb_float_from_bits(exponent << 23 | fractions[i]);
            const float next = sb_float_from_bits(sb_float_bits(x) + 1);
            const double beyond = isinf(next) ? copysign(0x1p128, (double)x) : (double)next;
            const double middle = ((double)x + beyond) / 2;
            const double probes[] = {
                (double)x,         nextafter(middle, 0), middle, nextafter(middle, beyond),
                middle * 0x1p-200, middle * 0x1p200};
            wrong += sb_double_bits(sb_widened(x)) != sb_double_bits((double)x);
            for (size_t k = 0; k < COUNT_OF(probes); k++)
                wrong += sb_float_bits(sb_narrowed(probes[k])) != sb_float_bits((float)probes[k]);
        }
    }
    cr_expect_eq(wrong, 0);
    cr_expect(isnan(sb_narrowed((double)NAN)) && isinf(sb_narrowed(HUGE_VAL)));
}
