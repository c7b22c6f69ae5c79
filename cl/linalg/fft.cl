// Stockham's FFT in float64, and the stages of Bluestein's around it. A line is one signal, and a
// strip is D_LANES lines side by side, so the working memory is [strips, size, 2, D_LANES]. The
// grid is [strips, the elements of a line that the kernel writes].
#define SCALAR_PROGRAM
#include "../args/fft.h"
#include "../lib/float64/angles.h"
#include "../lib/float64/elements.h"
#include "../lib/grid.h"

typedef struct {
    f64_lanes re, im;
} complex_lanes;

// Returns total + z * (factor[0] + i factor[1]).
INLINE complex_lanes complex_fma(complex_lanes total, complex_lanes z, global const f64 *factor) {
    const f64_lanes c = (f64_lanes)(factor[0]), s = (f64_lanes)(factor[1]);
    const complex_lanes y = {
        d_fma(z.re, c, d_fma(z.im, (f64_lanes)(d_negate(factor[1])), total.re)),
        d_fma(z.im, c, d_fma(z.re, s, total.im))};
    return y;
}

INLINE complex_lanes complex_multiply(complex_lanes z, global const f64 *factor) {
    const complex_lanes zero = {(f64_lanes)(D(0.0f)), (f64_lanes)(D(0.0f))};
    return complex_fma(zero, z, factor);
}

// Writes the roots of unity exp(-2 pi i k / size), or Bluestein's chirp exp(-pi i k^2 / size).
KERNEL fft_tables(fft_args args, TENSOR(f64, to)) {
    const patch mine = my_patch(args.plan);
    FOR_EACH_SPAN (k, mine) {
        const long halves =
            args.stage == FFT_ROOTS ? 2 * k : split_index(k * k, 2 * args.size).inner;
        const rotation r = d_sincospi(d_div(d_from_int(-halves), d_from_int(args.size)));
        DATA(to)[2 * k] = r.cosine;
        DATA(to)[2 * k + 1] = r.sine;
    }
}

// Before a pass, a line is [done, radix, rest], and holds the transforms of every (radix * rest)-th
// term. After the pass, it is [radix * done, rest].
KERNEL fft_pass(fft_args args, TENSOR(f64, to), TENSOR(const f64, from), TENSOR(const f64, table)) {
    const patch mine = my_patch(args.plan);
    const long rest = args.size / (args.radix * args.done);
    FOR_EACH_ROW (strip, mine) {
        global const complex_lanes *from =
            (global const complex_lanes *)DATA(from) + strip * args.size;
        global complex_lanes *to = (global complex_lanes *)DATA(to) + strip * args.size;
        index_pair at = split_index(mine.column, rest);
        long frequency = split_index(at.outer, args.done).inner;
        FOR_EACH_SPAN (k, mine) {
            global const complex_lanes *terms = from + frequency * args.radix * rest + at.inner;
            complex_lanes total = terms[0];
            long root = 0;
            IN_ORDER
            for (long q = 1; q < args.radix; q++) {
                root += at.outer * rest;
                root -= root < args.size ? 0 : args.size;
                total = complex_fma(total, terms[q * rest], DATA(table) + 2 * root);
            }
            to[k] = total;
            if (++at.inner == rest) {
                at.inner = 0;
                at.outer++;
                frequency = frequency + 1 == args.done ? 0 : frequency + 1;
            }
        }
    }
}

// Runs a pass of radix 4, with one work-item for the four outputs that share their terms. Those lie
// a quarter of the line apart, so the grid is [strips, size / 4].
KERNEL fft_pass_of_four(fft_args args, TENSOR(f64, to), TENSOR(const f64, from),
                        TENSOR(const f64, table)) {
    const patch mine = my_patch(args.plan);
    const long quarter = args.size >> 2, rest = quarter / args.done;
    FOR_EACH_ROW (strip, mine) {
        global const complex_lanes *from =
            (global const complex_lanes *)DATA(from) + strip * args.size;
        global complex_lanes *to = (global complex_lanes *)DATA(to) + strip * args.size;
        index_pair at = split_index(mine.column, rest);
        FOR_EACH_SPAN (k, mine) {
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
                    total = complex_fma(total, terms[q], DATA(table) + 2 * root);
                }
                to[k + output * quarter] = total;
            }
            if (++at.inner == rest) {
                at.inner = 0;
                at.outer++;
            }
        }
    }
}

// Loads the real or the imaginary part of one element of each lane's line.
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
                        z = complex_multiply(z, DATA(table) + 2 * k);
                }
                *own = z;
                continue;
            }
            // Bluestein's second transform is an inverse one, and so has a conjugate on each side.
            z = *own;
            if (PRESENT(table)) {
                z.im = args.stage == FFT_STORE ? d_sub(zero, z.im) : z.im;
                z = complex_multiply(z, DATA(table) + 2 * k);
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
