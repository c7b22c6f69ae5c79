// Stockham's transform in float64. A strip is D_LANES lines side by side, and the grid is
// [strips, the elements of a line that the stage writes].
#define SCALAR_PROGRAM
#include "../args/fft.h"
#include "../lib/float64/angles.h"
#include "../lib/float64/elements.h"
#include "../lib/grid.h"

typedef struct {
    f64_lanes re, im;
} complex_lanes;

// total + z * (factor[0] + i factor[1])
INLINE complex_lanes with_product(complex_lanes total, complex_lanes z, global const f64 *factor) {
    const f64_lanes c = (f64_lanes)(factor[0]), s = (f64_lanes)(factor[1]);
    const complex_lanes y = {
        d_fma(z.re, c, d_fma(z.im, (f64_lanes)(d_negate(factor[1])), total.re)),
        d_fma(z.im, c, d_fma(z.re, s, total.im))};
    return y;
}

INLINE complex_lanes times(complex_lanes z, global const f64 *factor) {
    const complex_lanes zero = {(f64_lanes)(D(0.0f)), (f64_lanes)(D(0.0f))};
    return with_product(zero, z, factor);
}

// exp(-2 pi i k / size), or Bluestein's exp(-pi i k^2 / size).
KERNEL fft_tables(fft_args args, TENSOR(f64, to)) {
    const patch mine = my_patch(args.plan);
    FOR_EACH_SPAN (k, mine) {
        const long halves =
            args.stage == FFT_ROOTS ? 2 * k : split_index(k * k, 2 * args.size).inner;
        const rotation r = d_half_turns(d_div(d_from_int(-halves), d_from_int(args.size)));
        DATA(to)[2 * k] = r.cosine;
        DATA(to)[2 * k + 1] = r.sine;
    }
}

// Before, a line is [done, radix, rest]: the transforms of every (radix * rest)-th term. After, it
// is [radix * done, rest].
KERNEL fft_pass(fft_args args, TENSOR(f64, to), TENSOR(const f64, from), TENSOR(const f64, table)) {
    const patch mine = my_patch(args.plan);
    const long rest = args.size / (args.radix * args.done);
    FOR_EACH_ROW (strip, mine) {
        global const complex_lanes *from =
            (global const complex_lanes *)DATA(from) + strip * args.size;
        global complex_lanes *to = (global complex_lanes *)DATA(to) + strip * args.size;
        index_pair at = split_index(mine.column, rest);
        long known = split_index(at.outer, args.done).inner;
        FOR_EACH_SPAN (place, mine) {
            global const complex_lanes *terms = from + known * args.radix * rest + at.inner;
            complex_lanes total = terms[0];
            long root = 0;
            IN_ORDER
            for (long q = 1; q < args.radix; q++) {
                root += at.outer * rest;
                root -= root < args.size ? 0 : args.size;
                total = with_product(total, terms[q * rest], DATA(table) + 2 * root);
            }
            to[place] = total;
            if (++at.inner == rest) {
                at.inner = 0;
                at.outer++;
                known = known + 1 == args.done ? 0 : known + 1;
            }
        }
    }
}

// The same for a radix of 4, with a work-item for the four outputs that share their terms. Those
// lie a quarter of the line apart, so the grid is [strips, size / 4].
KERNEL fft_pass_of_four(fft_args args, TENSOR(f64, to), TENSOR(const f64, from),
                        TENSOR(const f64, table)) {
    const patch mine = my_patch(args.plan);
    const long quarter = args.size >> 2, rest = quarter / args.done;
    FOR_EACH_ROW (strip, mine) {
        global const complex_lanes *from =
            (global const complex_lanes *)DATA(from) + strip * args.size;
        global complex_lanes *to = (global complex_lanes *)DATA(to) + strip * args.size;
        index_pair at = split_index(mine.column, rest);
        FOR_EACH_SPAN (place, mine) {
            complex_lanes terms[4];
            D_UNROLL
            for (int q = 0; q < 4; q++)
                terms[q] = from[(4 * at.outer + q) * rest + at.inner];
            D_UNROLL
            for (int output = 0; output < 4; output++) {
                complex_lanes total = terms[0];
                long root = 0;
                D_UNROLL
                for (int q = 1; q < 4; q++) {
                    root += at.outer * rest + output * quarter;
                    root -= root < args.size ? 0 : args.size;
                    total = with_product(total, terms[q], DATA(table) + 2 * root);
                }
                to[place + output * quarter] = total;
            }
            if (++at.inner == rest) {
                at.inner = 0;
                at.outer++;
            }
        }
    }
}

// One part of an element of each lane's line.
INLINE f64_lanes load_part(element x, const long *starts) {
    f64 parts[D_LANES];
    D_UNROLL
    for (int lane = 0; lane < D_LANES; lane++)
        parts[lane] = d_load(element_at(x.buffer, x.type, x.index + starts[lane]));
    return *(f64_lanes *)parts;
}

INLINE void store_part(element y, const long *starts, long lines, f64_lanes x) {
    f64 parts[D_LANES];
    *(f64_lanes *)parts = x;
    D_UNROLL
    for (int lane = 0; lane < D_LANES; lane++)
        if (lane < lines)
            d_store(element_at(y.buffer, y.type, y.index + starts[lane]), parts[lane]);
}

// Moves between the data and `to`, and multiplies by the table if there is one. Lanes past the last
// line repeat it, and are not stored.
KERNEL fft_move(fft_args args, TENSOR(f64, to), TENSOR(uchar, data), TENSOR(const f64, table),
                TENSOR(const f64, divisor)) {
    const patch mine = my_patch(args.plan);
    const uint type = TYPES_OF(args);
    const f64_lanes zero = (f64_lanes)(D(0.0f));
    FOR_EACH_ROW (strip, mine) {
        const long first_line = args.first_line + strip * D_LANES;
        long starts[D_LANES];
        D_UNROLL
        for (int lane = 0; lane < D_LANES; lane++) {
            const index_pair line =
                split_index(smaller(first_line + lane, args.lines - 1), args.inner);
            starts[lane] = (line.outer * args.count * args.inner + line.inner) * args.parts;
        }
        FOR_EACH_SPAN (k, mine) {
            global complex_lanes *own = (global complex_lanes *)DATA(to) + strip * args.size + k;
            const bool is_mirrored = k >= args.count;
            const long along = (is_mirrored ? args.length - k : k) * args.inner * args.parts;
            const element re = ELEMENT(data, type, along), im = ELEMENT(data, type, along + 1);
            complex_lanes z = {zero, zero};
            if (args.stage == FFT_LOAD) {
                if (k < args.length) {
                    z.re = load_part(re, starts);
                    z.im = args.parts == 2 ? load_part(im, starts) : zero;
                    z.im = is_mirrored != (args.conjugates != 0) ? d_sub(zero, z.im) : z.im;
                    if (PRESENT(table))
                        z = times(z, DATA(table) + 2 * k);
                }
                *own = z;
                continue;
            }
            // Bluestein's second transform is an inverse one, and so has a conjugate on each side.
            z = *own;
            if (PRESENT(table)) {
                z.im = args.stage == FFT_STORE ? d_sub(zero, z.im) : z.im;
                z = times(z, DATA(table) + 2 * k);
            }
            z.im = args.conjugates || args.stage == FFT_FILTER ? d_sub(zero, z.im) : z.im;
            if (PRESENT(divisor)) {
                z.re = d_div(z.re, (f64_lanes)(*DATA(divisor)));
                z.im = d_div(z.im, (f64_lanes)(*DATA(divisor)));
            }
            if (args.stage == FFT_FILTER) {
                *own = z;
                continue;
            }
            store_part(re, starts, args.lines - first_line, z.re);
            if (args.parts == 2)
                store_part(im, starts, args.lines - first_line, z.im);
        }
    }
}
