// Compares the device's own doubles with software floating point. The grid is [1, cases]: a
// work-item takes a patch of the cases, makes their operands, and sets failures[j] if j differs.
#define SCALAR_PROGRAM
#include "../args/float64.h"
#include "../lib/float64/elements.h"
#include "../lib/grid.h"

// Returns a full significand. In one case of four, operands 0 and 2 are subnormal or nearly.
INLINE u64 probe_operand(long number, int operand) {
    u64 word = (u64)(3 * number + operand + 1) * 0x9e3779b97f4a7c15UL;
    word = (word ^ (word >> 29)) * 0xbf58476d1ce4e5b9UL;
    const u64 field = (number & 3) == 3 && operand != 1 ? 0 : 1022;
    return (word & (D_SIGN | D_HIDDEN | D_FRACTION)) + (field << 52);
}

// Converts a float32 to float64 and back, each way a subnormal one in one case of four.
INLINE bool converts_wrongly(long number, u64 random) {
    const bool is_tiny = (number & 3) == 3;
    const u32 narrow = (u32)random & (SIGN_BIT | FRACTION_BITS | (is_tiny ? 0 : ONE_BITS));
    const u64 wide = (random & (D_SIGN | D_FRACTION)) | (u64)(is_tiny ? 1023 - 130 : 1023) << 52;
    return (d_bits(d_widened(narrow)) != float_from_float(narrow, TYPE_FLOAT64, TYPE_FLOAT32)) |
           (d_narrowed(d_from_bits(wide)) != float_from_float(wide, TYPE_FLOAT32, TYPE_FLOAT64));
}

KERNEL probe_float64(float64_probe_args args, TENSOR(int, failures)) {
    const patch mine = my_patch(args.plan);
    FOR_EACH_SPAN (j, mine) {
        const u64 a = probe_operand(j, 0), b = probe_operand(j, 1), c = probe_operand(j, 2);
        const f64 x = d_from_bits(a), y = d_from_bits(b), z = d_from_bits(c);
        const u64 product = soft_fma64(a, b, D_SIGN), sum = soft_fma64(a, D_ONE_BITS, c);
        DATA(failures)
        [j] = (d_bits(d_fma(x, y, z)) != soft_fma64(a, b, c)) |
              (d_bits(d_add(d_mul(x, y), z)) != soft_fma64(product, D_ONE_BITS, c)) |
              (d_bits(d_sub(d_add(x, z), x)) != soft_fma64(sum, D_ONE_BITS, a ^ D_SIGN)) |
              (d_bits(d_div(x, y)) != soft_div64(a, b)) |
              (d_bits(d_sqrt(d_abs(x))) != soft_sqrt64(a & D_MAGNITUDE)) |
              (d_less(d_abs(x), d_abs(z)) != (d_magnitude(x) < d_magnitude(z))) |
              converts_wrongly(j, b);
    }
}
