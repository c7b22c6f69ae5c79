// Declares Fourier transforms, their windows, and complex arithmetic. A complex tensor is a real
// one whose last axis has the real and the imaginary part.
#ifndef SAMEBITS_SIGNAL_H
#define SAMEBITS_SIGNAL_H

#include <samebits/tensor.h>

typedef enum sb_fft_scale {
    SB_FFT_UNSCALED,
    SB_FFT_BY_ROOT,   // divides by sqrt(n)
    SB_FFT_BY_LENGTH, // divides by n
} sb_fft_scale;

// Transforms along an axis other than the last, of any length n up to 2^26. It computes in float64,
// for operands of any float types. A last axis of size 1 makes x real, or keeps the real part of y.
// Along the axis, one of the two may have only n / 2 + 1 elements. In y those are the first ones,
// and in x they stand for the whole spectrum of a real signal.
//
// The algorithm is Stockham's. Its passes have the radix 4 while that divides the rest of the
// length, and then the primes up to 61 in increasing order. An output of a pass starts from its
// first term, and adds each other term z times one root of unity, c + i s:
//
//     re = fma(z.re, c, fma(z.im, -s, re))
//     im = fma(z.im, c, fma(z.re, s, im))
//
// A length with a larger prime factor uses Bluestein's convolution, whose length is the first power
// of two from 2 n - 1 on. The inverse is the conjugate of the transform of the conjugate. Scaling
// is one division at the end.
SB_API sb_status sb_fft(sb_context *context, sb_tensor y, sb_tensor x, int axis, bool inverse,
                        sb_fft_scale scale);

// Each shape is a function of a position t from -1 to 1.
typedef enum sb_window_shape {
    SB_WINDOW_COSINE,   // alpha + beta cos(pi t): Hann's and Hamming's
    SB_WINDOW_BLACKMAN, // 0.42 + 0.5 cos(pi t) + 0.08 cos(2 pi t)
    SB_WINDOW_BARTLETT, // 1 - |t|
    SB_WINDOW_KAISER,   // i0(beta sqrt(1 - t^2)) / i0(beta)
} sb_window_shape;

// y[n] has any float type, and is computed in float64. Element i has the position
// t = (2 i - span) / span. The span is n - 1, or n for a periodic window, which is thus the window
// of n + 1 elements without its last. A single element is 1.
SB_API sb_status sb_window(sb_context *context, sb_tensor y, sb_window_shape shape,
                           bool is_periodic, double alpha, double beta);

// These take float32. a and b broadcast to y. The product is:
//
//     y.re = fma(a.re, b.re, -(a.im * b.im))
//     y.im = fma(a.im, b.re, a.re * b.im)
//
// The quotient is that product with the conjugate of b, divided by fma(b.re, b.re, b.im * b.im).
SB_API sb_status sb_complex_multiply(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_complex_divide(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);

#endif
