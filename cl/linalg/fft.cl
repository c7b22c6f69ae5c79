// The FFT in float64, and the stages of Bluestein's around it. A line is one signal, and a strip is
// D_LANES lines side by side. A problem of lib/steps.h is a slot of working memory, which takes one
// strip after another through all stages. A step is a stage, and a task is a run of elements.
//
// The terms are loaded in digit-reversed order, so the transforms that a pass joins lie next to
// each other. Each output has the same terms and roots as in Stockham's transform.
#include "../lib/steps.h"

#include "../args/fft.h"
#include "../lib/float64/angles.h"
#include "lanes.h"

#define RUN FFT_RUN(D_LANES)
#define ZEROS EACH_LANE(D(0.0f))

typedef struct {
    f64_lanes re, im;
} complex_lanes;

// Returns total + z * (factor[0] + i factor[1]).
INLINE complex_lanes complex_fma(complex_lanes total, complex_lanes z, global const f64 *factor) {
    const f64_lanes c = EACH_LANE(factor[0]), s = EACH_LANE(factor[1]);
    const complex_lanes y = {d_fma(z.re, c, d_fma(z.im, negated_lanes(s), total.re)),
                             d_fma(z.im, c, d_fma(z.re, s, total.im))};
    return y;
}

INLINE complex_lanes complex_multiply(complex_lanes z, global const f64 *factor) {
    const complex_lanes zero = {ZEROS, ZEROS};
    return complex_fma(zero, z, factor);
}

INLINE f64_lanes conjugated(f64_lanes im, bool is_wanted) {
    return is_wanted ? d_sub(ZEROS, im) : im;
}

// Writes the roots of unity exp(-2 pi i k / size), and the place at which each term is loaded. Or
// it writes Bluestein's chirp exp(-pi i k^2 / size).
KERNEL fft_tables(fft_table_args args, TENSOR(f64, table), TENSOR(int, places),
                  TENSOR(const long, stages)) {
    const patch mine = my_patch(args.plan);
    FOR_EACH_SPAN (k, mine) {
        const long halves = PRESENT(places) ? 2 * k : split_index(k * k, 2 * args.size).inner;
        const rotation r = d_sincospi(d_div(d_from_int(-halves), d_from_int(args.size)));
        DATA(table)[2 * k] = r.cosine;
        DATA(table)[2 * k + 1] = r.sine;
        index_pair digits = {k, 0};
        long place = 0;
        for (long pass = args.passes; pass > 0; pass--) {
            digits = split_index(digits.outer, DATA(stages)[pass * STAGE_WORDS + STAGE_RADIX]);
            place += digits.inner * DATA(stages)[pass * STAGE_WORDS + STAGE_DONE];
        }
        if (PRESENT(places))
            DATA(places)[k] = (int)place;
    }
}

// This is one task's part of a pass. Before the pass, a line is [rest, radix, done].
typedef struct {
    global complex_lanes *to, *from;
    global const f64 *roots;
    long size, done, first, end;
} pass_run;

// Computes one output after another, for any radix.
INLINE void join(pass_run p, long radix) {
    const long joined = radix * p.done, rest = p.size / joined;
    for (long k = p.first; k < p.end; k++) {
        const index_pair at = split_index(k, joined);
        global const complex_lanes *terms =
            p.from + at.outer * joined + split_index(at.inner, p.done).inner;
        complex_lanes total = terms[0];
        long root = 0;
        IN_ORDER
        for (long q = 1; q < radix; q++) {
            root += at.inner * rest;
            root -= root < p.size ? 0 : p.size;
            total = complex_fma(total, terms[q * p.done], p.roots + 2 * root);
        }
        p.to[k] = total;
    }
}

#if D_LANES > 1
#define MOST_TERMS_JOINED LARGEST_BUTTERFLY(D_LANES)
// The loop's bound is a constant, so that it is unrolled before the radix is known.
#define FOR_EACH_TERM(q, radix)                                                                    \
    D_UNROLL                                                                                       \
    for (int q = 0; q < MOST_TERMS_JOINED; q++)                                                    \
        if (q < (radix))

// A transform of real terms needs only the first half of each spectrum. See `is_halved`.
enum { WHOLE_SPECTRA, HALF_SPECTRA, REAL_TERMS };

// Returns the root of term q in an output of the butterfly with that frequency.
INLINE global const f64 *root_of(pass_run p, const int radix, long rest, long frequency, int output,
                                 int q) {
    const long root = (q * frequency + q * output % radix * p.done) * rest;
    const bool may_wrap = q + q * output % radix > radix;
    return p.roots + 2 * (may_wrap && root >= p.size ? root - p.size : root);
}

// Replaces the terms own[q * done] by their outputs. In half a spectrum, an output of the second
// half is stored as its conjugate, at its mirror image in the first.
INLINE void butterfly(pass_run p, const int radix, const int form, long rest, long frequency,
                      global complex_lanes *own) {
    f64_lanes re[MOST_TERMS_JOINED], im[MOST_TERMS_JOINED];
    FOR_EACH_TERM (q, radix) {
        const complex_lanes z = {own[q * p.done].re,
                                 form == REAL_TERMS ? ZEROS : own[q * p.done].im};
        FOR_EACH_TERM (output, radix) {
            global const f64 *root = root_of(p, radix, rest, frequency, output, q);
            complex_lanes total = z;
            if (q > 0 && form == REAL_TERMS) {
                total.re = d_fma(z.re, EACH_LANE(root[0]), re[output]);
                total.im = d_fma(z.re, EACH_LANE(root[1]), im[output]);
            } else if (q > 0) {
                const complex_lanes before = {re[output], im[output]};
                total = complex_fma(before, z, root);
            }
            re[output] = total.re;
            im[output] = total.im;
        }
    }
    const bool has_images = form == HALF_SPECTRA && frequency > 0 && 2 * frequency < p.done;
    FOR_EACH_TERM (output, form == REAL_TERMS ? radix / 2 + 1 : radix) {
        const bool is_mirrored = 2 * output >= radix && has_images;
        const long at = is_mirrored ? (radix - output) * p.done - 2 * frequency : output * p.done;
        own[at].re = re[output];
        own[at].im = conjugated(im[output], is_mirrored);
    }
}

// Runs a pass of a constant radix and form. The loop over the butterflies lies inside that over
// their frequency, which alone decides their roots.
INLINE void join_in_place(pass_run p, const int radix, const int form) {
    const long joined = radix * p.done, rest = p.size / joined;
    const long first = p.first / radix, end = p.end / radix;
    index_pair at = split_index(first, p.done);
    for (long i = first; i < smaller(end, first + p.done); i++) {
        global complex_lanes *own = p.from + at.outer * joined + at.inner;
        const bool is_needed = form == WHOLE_SPECTRA || 2 * at.inner <= p.done;
        IN_ORDER
        for (long j = is_needed ? i : end; j < end; j += p.done, own += joined)
            butterfly(p, radix, form, rest, at.inner, own);
        if (++at.inner == p.done) {
            at.inner = 0;
            at.outer++;
        }
    }
}
#endif

INLINE void run_pass(pass_run p, long radix, bool is_halved) {
    if (radix > LARGEST_BUTTERFLY(D_LANES))
        join(p, radix);
#if D_LANES > 1
    else if (is_halved && p.done == 1)
        join_in_place(p, 4, REAL_TERMS);
    else if (is_halved && radix == 4)
        join_in_place(p, 4, HALF_SPECTRA);
    else if (is_halved)
        join_in_place(p, 2, HALF_SPECTRA);
    else if (radix == 4)
        join_in_place(p, 4, WHOLE_SPECTRA);
    else if (radix == 2)
        join_in_place(p, 2, WHOLE_SPECTRA);
    else if (radix == 3)
        join_in_place(p, 3, WHOLE_SPECTRA);
    else
        join_in_place(p, 5, WHOLE_SPECTRA);
#endif
}

// Finds where each lane's line starts in [outer, count, inner, parts]. Lanes past the last line
// repeat it.
INLINE void find_lines(long *starts, long strip, long lines, long count, long inner, long parts) {
    D_UNROLL
    for (int lane = 0; lane < D_LANES; lane++) {
        const index_pair line = split_index(smaller(strip * D_LANES + lane, lines - 1), inner);
        starts[lane] = (line.outer * count * inner + line.inner) * parts;
    }
}

// This is what a load or a store needs beside its data.
typedef struct {
    global const int *places;
    global const f64 *chirp, *divisor;
    long length, count, parts, stride; // The data has `count` elements along a line.
    long lines;                        // from the strip's first on
    bool has_chirp, has_divisor, conjugates, is_halved;
} transfer;

INLINE void place_term(pass_run p, transfer t, long k, complex_lanes z, bool conjugates) {
    z.im = conjugated(z.im, conjugates);
    if (t.has_chirp)
        z = complex_multiply(z, t.chirp + 2 * k);
    global complex_lanes *own = p.from + t.places[k];
    own->re = z.re;
    if (!t.is_halved)
        own->im = z.im;
}

// Where x is half of a spectrum, an element's conjugate is also a term of the other half.
INLINE void place_element(pass_run p, transfer t, long k, f64_lanes re, f64_lanes im) {
    const complex_lanes z = {re, im};
    place_term(p, t, k, z, t.conjugates);
    if (k > 0 && t.length - k >= t.count)
        place_term(p, t, t.length - k, z, !t.conjugates);
}

// Writes the two parts of y's element k.
INLINE void find_element(f64_lanes *parts, pass_run p, transfer t, long k) {
    complex_lanes z = p.from[k];
    if (t.has_chirp) {
        z.im = conjugated(z.im, true);
        z = complex_multiply(z, t.chirp + 2 * k);
    }
    parts[0] = z.re;
    parts[1] = conjugated(z.im, t.conjugates);
    if (t.has_divisor)
        parts[0] = d_div(parts[0], EACH_LANE(*t.divisor));
    if (t.has_divisor && t.parts == 2)
        parts[1] = d_div(parts[1], EACH_LANE(*t.divisor));
}

#if D_LANES > 1
// Dense float32 lines move in squares, which have a vector of each line. These two functions take
// a constant number of parts, and return the first element that they have left.
INLINE long load_squares(pass_run p, transfer t, global const real *x, const long *starts,
                         const int parts) {
    long k = p.first;
    for (; k + D_LANES / parts <= smaller(p.end, t.count); k += D_LANES / parts) {
        f32_lanes square[D_LANES];
        D_UNROLL
        for (int lane = 0; lane < D_LANES; lane++)
            square[lane] = *(global const f32_lanes *)(x + starts[lane] + k * parts);
        transpose_lanes(square);
        D_UNROLL
        for (int i = 0; i < D_LANES; i += parts)
            place_element(p, t, k + i / parts, widened_lanes(square[i]),
                          parts == 2 ? widened_lanes(square[i | 1]) : ZEROS);
    }
    return k;
}

INLINE long store_squares(pass_run p, transfer t, global real *y, const long *starts,
                          const int parts) {
    long k = p.first;
    for (; k + D_LANES / parts <= smaller(p.end, t.count); k += D_LANES / parts) {
        f32_lanes square[D_LANES];
        D_UNROLL
        for (int i = 0; i < D_LANES; i += parts) {
            f64_lanes found[2];
            find_element(found, p, t, k + i / parts);
            square[i] = narrowed_lanes(found[0]);
            square[i + parts - 1] = narrowed_lanes(found[parts - 1]);
        }
        transpose_lanes(square);
        // A lane past the last line has that line's address, and its values too.
        D_UNROLL
        for (int lane = 0; lane < D_LANES; lane++)
            *(global f32_lanes *)(y + starts[lane] + k * parts) = square[lane];
    }
    return k;
}
#endif

INLINE void load_run(pass_run p, transfer t, element x, const long *starts) {
    long k = p.first;
#if D_LANES > 1
    global const real *dense = (global const real *)x.buffer + x.index;
    if (x.type == TYPE_FLOAT32 && t.stride == t.parts)
        k = t.parts == 1 ? load_squares(p, t, dense, starts, 1)
                         : load_squares(p, t, dense, starts, 2);
#endif
    for (; k < smaller(p.end, t.count); k++) {
        f64_lanes parts[2] = {ZEROS, ZEROS};
        for (int part = 0; part < t.parts; part++) {
            const element own = element_at(x.buffer, x.type, x.index + k * t.stride + part);
            const f64_lanes value = gather_lanes(own, starts);
            parts[0] = part ? parts[0] : value;
            parts[1] = part ? value : parts[1];
        }
        place_element(p, t, k, parts[0], parts[1]);
    }
    const complex_lanes zero = {ZEROS, ZEROS};
    for (k = larger(p.first, t.length); k < p.end; k++)
        p.from[t.places[k]] = zero;
}

INLINE void store_run(pass_run p, transfer t, element y, const long *starts) {
    long k = p.first;
#if D_LANES > 1
    global real *dense = (global real *)y.buffer + y.index;
    if (y.type == TYPE_FLOAT32 && t.stride == t.parts)
        k = t.parts == 1 ? store_squares(p, t, dense, starts, 1)
                         : store_squares(p, t, dense, starts, 2);
#endif
    for (; k < smaller(p.end, t.count); k++) {
        f64_lanes parts[2];
        find_element(parts, p, t, k);
        for (int part = 0; part < t.parts; part++)
            scatter_lanes(element_at(y.buffer, y.type, y.index + k * t.stride + part), starts,
                          t.lines, part ? parts[1] : parts[0]);
    }
}

// Bluestein's second transform is an inverse one, and so has a conjugate on each side.
INLINE void filter_run(pass_run p, global const int *places, global const f64 *filter) {
    for (long k = p.first; k < p.end; k++) {
        complex_lanes z = complex_multiply(p.from[k], filter + 2 * k);
        z.im = conjugated(z.im, true);
        p.to[places[k]] = z;
    }
}

KERNEL fft_steps(fft_args args, TENSOR(uchar, y), TENSOR(const uchar, x), TENSOR(f64, work),
                 TENSOR(const long, stages), TENSOR(const f64, roots), TENSOR(const int, places),
                 TENSOR(const f64, chirp), TENSOR(const f64, filter), TENSOR(const f64, divisor)) {
    const patch mine = my_patch(args.plan);
    FOR_EACH_TASK (slot, step, task, mine) {
        const index_pair at = split_index(step, args.stage_count);
        const long strip = slot * args.turns + at.outer;
        if (strip * D_LANES >= args.lines)
            continue;
        global const long *stage = DATA(stages) + at.inner * STAGE_WORDS;
        global complex_lanes *buffers =
            (global complex_lanes *)DATA(work) + slot * args.buffers * args.size;
        const pass_run p = {.to = buffers + (1 - stage[STAGE_SOURCE]) * args.size,
                            .from = buffers + stage[STAGE_SOURCE] * args.size,
                            .roots = DATA(roots),
                            .size = args.size,
                            .done = stage[STAGE_DONE],
                            .first = task * RUN,
                            .end = RUN == 1 ? task + 1 : smaller((task + 1) * RUN, args.size)};
        if (stage[STAGE_KIND] == FFT_PASS) {
            run_pass(p, stage[STAGE_RADIX], args.is_halved != 0);
            continue;
        }
        if (stage[STAGE_KIND] == FFT_FILTER) {
            filter_run(p, DATA(places), DATA(filter));
            continue;
        }
        const bool loads = stage[STAGE_KIND] == FFT_LOAD;
        const long parts = loads ? args.x_parts : args.y_parts;
        const transfer t = {.places = DATA(places),
                            .chirp = DATA(chirp),
                            .divisor = DATA(divisor),
                            .length = args.length,
                            .count = loads ? args.x_count : args.y_count,
                            .parts = parts,
                            .stride = args.inner * parts,
                            .lines = args.lines - strip * D_LANES,
                            .has_chirp = PRESENT(chirp),
                            .has_divisor = PRESENT(divisor),
                            .is_halved = args.is_halved != 0,
                            .conjugates = (loads ? args.conjugates_x : args.conjugates_y) != 0};
        long starts[D_LANES];
        find_lines(starts, strip, args.lines, t.count, args.inner, parts);
        if (loads)
            load_run(p, t, ELEMENT(x, args.x_type, 0), starts);
        else
            store_run(p, t, ELEMENT(y, args.y_type, 0), starts);
    }
}
