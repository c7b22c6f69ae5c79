// The float64 functions hold their constants as bits, since a device may lack doubles.
// A polynomial starts at its highest power. scripts/fit_float64.py derives them.
#pragma once

#include "arithmetic.h"

// clang-format off
#define LN_2 d_from_bits(0x3fe62e42fefa39efUL)
#define LN_2_LOW d_from_bits(0x3c7abc9e3b39803fUL)
#define LOG2_E d_from_bits(0x3ff71547652b82feUL)
#define LOG2_E_LOW d_from_bits(0x3c7777d0ffda0d24UL)
#define LOG10_E d_from_bits(0x3fdbcb7b1526e50eUL)
#define LOG10_E_LOW d_from_bits(0x3c695355baaafad3UL)
#define TWO_THIRDS d_from_bits(0x3fe5555555555555UL)
#define TWO_THIRDS_LOW d_from_bits(0x3c85555555555555UL)
#define HALF_PI d_from_bits(0x3ff921fb54442d18UL)
#define HALF_PI_LOW d_from_bits(0x3c91a62633145c07UL)
#define HALF_PI_LOWEST d_from_bits(0xb91f1976b7ed8fbcUL)
#define TWO_OVER_PI d_from_bits(0x3fe45f306dc9c883UL)
#define ROOT_2 d_from_bits(0x3ff6a09e667f3bcdUL)
#define LOG_ROOT_2_PI d_from_bits(0x3fed67f1c864beb5UL)

// The binary digits of 2 / pi, after a word of zeros
TABLE u64 TWO_OVER_PI_WORDS[] = {
    0x0000000000000000UL, 0xa2f9836e4e441529UL, 0xfc2757d1f534ddc0UL, 0xdb6295993c439041UL,
    0xfe5163abdebbc561UL, 0xb7246e3a424dd2e0UL, 0x06492eea09d1921cUL, 0xfe1deb1cb129a73eUL,
    0xe88235f52ebb4484UL, 0xe99c7026b45f7e41UL, 0x3991d639835339f4UL, 0x9c845f8bbdf9283bUL,
    0x1ff897ffde05980fUL, 0xef2f118b5a0a6d1fUL, 0x6d367ecf27cb09b7UL, 0x4f463f669e5fea2dUL,
    0x7527bac7ebe5f17bUL, 0x3d0739f78a5292eaUL, 0x6bfb5fb11f8d5d08UL, 0x56033046fc7b6babUL,
    0xf0cfbc209af4361dUL
};

// B(n) / n!, for n = 2, 4 and so on
TABLE u64 BERNOULLI_RATIOS[] = {
    0x3fb5555555555555UL, 0xbf56c16c16c16c17UL, 0x3f01566abc011567UL, 0xbeabbd779334ef0bUL,
    0x3e566a8f2bf70ebeUL, 0xbe022805d644267fUL, 0x3dad6db2c4e09162UL, 0xbd57da4e1f79955cUL,
    0x3d0355871d652e9eUL, 0xbcaf57d968caacf1UL, 0x3c5967e1f09c376fUL, 0xbc0497d9033a2b5cUL
};

// (exp(r) - 1 - r) / r^2
TABLE u64 EXP_CURVE[] = {
    0x3e21f7741b49ea04UL, 0x3e5af4e712f68d83UL, 0x3e927e4d8f486101UL, 0x3ec71de01f04ab0eUL,
    0x3efa01a01a7d1d74UL, 0x3f2a01a01abfc9c7UL, 0x3f56c16c16c1604fUL, 0x3f811111111100b6UL,
    0x3fa5555555555556UL, 0x3fc5555555555557UL, 0x3fe0000000000000UL
};

// 2 (atanh(x) - x - x^3 / 3) / x^5, of x^2
TABLE u64 LOG_TAIL[] = {
    0x3fbe034acd3ef1f6UL, 0x3fbdf7c29ddc57bcUL, 0x3fc1118cb0237345UL, 0x3fc3b1395c28d74dUL,
    0x3fc745d177abe21cUL, 0x3fcc71c71c6ea6eeUL, 0x3fd2492492492522UL, 0x3fd999999999999aUL
};

// (sin(x) - x) / x^3, of x^2
TABLE u64 SIN_CURVE[] = {
    0xbd6ab163f27b6d24UL, 0x3de61217c5225428UL, 0xbe5ae64540f4481bUL, 0x3ec71de3a545e842UL,
    0xbf2a01a01a019926UL, 0x3f81111111111110UL, 0xbfc5555555555555UL
};

// (cos(x) - 1) / x^2, of x^2
TABLE u64 COS_CURVE[] = {
    0xbda8ff8267128683UL, 0x3e21eea7c4153536UL, 0xbe927e4f8e0ead17UL, 0x3efa01a019ddccdaUL,
    0xbf56c16c16c15d53UL, 0x3fa5555555555551UL, 0xbfe0000000000000UL
};

// (atan(x) - x) / x^3, of x^2
TABLE u64 ATAN_CURVE[] = {
    0x3f90ab12db4f3a30UL, 0xbfa1b240dc4ef906UL, 0x3fa74d7a30df50ecUL, 0xbfaac7931b52c102UL,
    0x3fae199e2abe8578UL, 0xbfb110e85dae95bbUL, 0x3fb3b1392b9d456bUL, 0xbfb745d165ccd9a6UL,
    0x3fbc71c71c2fe844UL, 0xbfc249249248d763UL, 0x3fc9999999999953UL, 0xbfd5555555555555UL
};

// erf(x) / x, of x^2
TABLE u64 ERF_RATIO[] = {
    0xbe0ac8d1d0fcfe1fUL, 0x3e4d76811f8f1006UL, 0xbe85c12a6b754ae7UL, 0x3ebb981c4eefb3f9UL,
    0xbeef4ca8196a93c6UL, 0x3f1f9a2be2d8c091UL, 0xbf4c02db064e225dUL, 0x3f7565bccfa399a0UL,
    0xbf9b82ce312031f7UL, 0x3fbce2f21a040f4eUL, 0xbfd812746b0379c0UL, 0x3ff20dd750429b6dUL
};

// What Stirling's formula leaves of lgamma(1 / x), over x, of x^2
TABLE u64 STIRLING_REST[] = {
    0x3f74bfa4636ea0c3UL, 0xbf5ef8c6b334b888UL, 0x3f4b92c2a8e21badUL, 0xbf438134d3b8eba8UL,
    0x3f4a01a017dbbf9dUL, 0xbf66c16c16c149d6UL, 0x3fb5555555555555UL
};

// (digamma(1 / x) + log(x) + x / 2) / x^2, of x^2
TABLE u64 DIGAMMA_REST[] = {
    0x3fd3295418755a1dUL, 0xbfb47c4fc9fcbfd0UL, 0x3f958e668fbee738UL, 0xbf7f0771f1213563UL,
    0x3f711110c0dbfe6bUL, 0xbf704104101942aaUL, 0x3f81111111110d4bUL, 0xbfb5555555555555UL
};

// (1 + 2 x) erfcx(x), of (x - 4) / (x + 4)
TABLE u64 ERFCX_SCALED[] = {
    0x3e10941725f9ab9dUL, 0x3e1afdddf7c32037UL, 0xbe4aeee26c226577UL, 0xbe519024f89c2c5dUL,
    0x3e7cad1463e3a5a2UL, 0x3e73173016ec0e7cUL, 0xbeab93222b193deeUL, 0x3e9400a6daaa87a2UL,
    0x3ed7f01774e2bf18UL, 0xbee78a73b7c1c722UL, 0xbef9955185e6be3dUL, 0x3f23be12bc729328UL,
    0xbf2a1df4a66a5f3cUL, 0xbf48d4aaa91b8ae1UL, 0x3f749c672b9f4131UL, 0xbf90962386d9fd5aUL,
    0x3fa3079edf5d73d6UL, 0xbfb0fb06dfee492eUL, 0x3fb7fee004e16ef0UL, 0xbfb9ddb23c3e0c0aUL,
    0x3fb16ecefcfa5204UL, 0x3f8f7f5df66fc17aUL, 0xbfc1df1ad154a28eUL, 0x3ff3ba5916e9fd7fUL
};

// erfinv(y) / y, of w - 3.125, where w = -log(1 - y^2)
TABLE u64 ERFINV_CENTRE[] = {
    0x3bae9636e99b827cUL, 0xbb950a62796e9275UL, 0xbc19d040fc6a8098UL, 0x3c3536eca4b27522UL,
    0x3c71f3db23c166fcUL, 0xbca2c26a861ecbcdUL, 0xbc873299edd232aeUL, 0x3cfdb525b0165457UL,
    0xbd2686711a97d659UL, 0xbd36d9ed3e792a2fUL, 0x3d8723539e63b5afUL, 0xbdac8956437900aaUL,
    0xbdcdc3eece62b0a5UL, 0x3e120f4e6bb6a638UL, 0xbe31a9eb1a8c6a71UL, 0xbe5f36ce4ae0fb38UL,
    0x3e9c6b4f89021332UL, 0xbeb6e8a53f108374UL, 0xbeed1d1f7ca3d558UL, 0x3f2879c2a20da45bUL,
    0xbf48457694835424UL, 0xbf78b6c33114eeafUL, 0x3fcebd80d9b13df9UL, 0x3ffa755e7c99ae86UL
};

// erfinv(y) / y / sqrt(w), of (log(w) - 4.25) / 2.5
TABLE u64 ERFINV_TAIL[] = {
    0xbfd7426eb7006d77UL, 0x3fb117282cfb521eUL, 0x4014842932b87ec7UL, 0xbff17974c4c9619cUL,
    0xc04117dd69ed8915UL, 0x4020b1d8d39c7c74UL, 0x4061df64587b393eUL, 0xc043d7f2211266e1UL,
    0xc07a469bb43e48a5UL, 0x40607712ecbfc38fUL, 0x408cd3ee1c12770dUL, 0xc07445f61a15b114UL,
    0xc098718130d42751UL, 0x408333a0f70b45a7UL, 0x40a05c5508c29c56UL, 0xc08c9b080ef7fbe5UL,
    0xc0a1802d8b13db13UL, 0x4090fa4650547804UL, 0x409e162d5654085bUL, 0xc09029893cf023d3UL,
    0xc094cb560640d052UL, 0x4088b6af6b46f5d9UL, 0x40870a29cf9c058eUL, 0xc07e46d9e5ab82ccUL,
    0xc0745e588baa06e9UL, 0x406d971abe8d3ce1UL, 0x405cad0a509a8d50UL, 0xc05700622ab6ae8bUL,
    0xc04026d2a13e1046UL, 0x403c813be0309ed5UL, 0x401d614b41101cc8UL, 0xc01c55116918d517UL,
    0xbff582732b5780c4UL, 0x3ff68c932330ef93UL, 0x3fc939184fd862fcUL, 0xbfcc93f0966a7628UL,
    0xbf976b2e160652b1UL, 0x3f9c83c1d0989ecaUL, 0x3f60eeb8f9cbf664UL, 0xbf6607ebf06165cbUL,
    0xbf22776ac2912c52UL, 0x3f2a04e22e959a77UL, 0xbed912f53cd59cbeUL, 0x3ef707db0c2a2bbeUL,
    0xbf081d8582bcaa07UL, 0xbedbfb8af2781383UL, 0x3f31a52b075d110bUL, 0xbf4edda1440456fbUL,
    0x3f60619507e520f6UL, 0xbf63e621f3cb3306UL, 0xbf411e4c8221462dUL, 0x3f841d9da9a95017UL,
    0xbf9749302477ff42UL, 0x3f9ba93a2a223221UL, 0x3fef8a7b1eb03c45UL
};

// lgamma(2 + t) / t
TABLE u64 LGAMMA_RATIO[] = {
    0x3e926df3880bcefeUL, 0xbea37fcd8c168b89UL, 0x3eaf04bce2b07ff8UL, 0xbec08fcfaff20c88UL,
    0x3ed261fd9ff60608UL, 0xbee3d4ce1c4570c9UL, 0x3ef5808bdd33c74bUL, 0xbf078d8f8a5222c8UL,
    0x3f1a127cd1870e65UL, 0xbf2d3fd6a8ed3ec8UL, 0x3f40b36af5a8d49aUL, 0xbf538ac5bfce7823UL,
    0x3f67add6eadfa108UL, 0xbf7e404fc21d8f81UL, 0x3f951322ac7d834bUL, 0xbfb13e001a557556UL,
    0x3fd4a34cc4a60fa6UL, 0x3fdb0ee6072093ceUL
};

// exp(-x) I0(x), of x / 4 - 1
TABLE u64 I0_NEAR[] = {
    0x3e32dd24c7593883UL, 0xbe51838fda019180UL, 0x3e5cca8de6298e31UL, 0xbe77124218f4518dUL,
    0x3e988da0b8ffa375UL, 0xbeb3289e64257929UL, 0x3ecb1db68db8f795UL, 0xbee34294094479a5UL,
    0x3efa6c2ec1a492c1UL, 0xbf11302f42366a2fUL, 0x3f254986c3af92b1UL, 0xbf39176a75094a42UL,
    0x3f4c0f472b7f2ba2UL, 0xbf5dafac00e285f3UL, 0x3f6da1aa5ef07a17UL, 0xbf7bd25799f7151dUL,
    0x3f887e86748f681aUL, 0xbf9427b0ab8ed6fbUL, 0x3f9ee6f5657e4adcUL, 0xbfa602411cd59831UL,
    0x3fad11e10f55f5d6UL, 0xbfb1cd73a8f652a1UL, 0x3fb44b6196a7e898UL, 0xbfb5c028fe63ac15UL,
    0x3fb65c235bfea662UL, 0xbfb6cb8d0c915d75UL, 0x3fb8322d1d8a3bcbUL, 0xbfbcedda00486203UL,
    0x3fca7f09f8eedf5aUL
};

// exp(-x) I0(x) sqrt(x), of 16 / x - 1
TABLE u64 I0_FAR[] = {
    0x3ddde649d54dd4aeUL, 0x3dc35b356e9445ffUL, 0xbe09abd7dec3c9d6UL, 0xbdf2de7a5e048f60UL,
    0x3e24985d6ff90f3cUL, 0x3e12c2675ebe27dfUL, 0xbe34d1d33fa9706fUL, 0xbe2ac8484682503cUL,
    0x3e3d28b79fcfee99UL, 0x3e3f738786307a80UL, 0xbe362bda8bfed254UL, 0xbe4c9a81ec8edd9dUL,
    0xbe3d3b63eedc6d2cUL, 0x3e402cef25d54949UL, 0x3e57257f9a752bd0UL, 0x3e651d5ff91f6f8dUL,
    0x3e77d0e5e33735b7UL, 0x3e93f49931fef8a6UL, 0x3eb8e513acdc30e8UL, 0x3ee75e5ee782b841UL,
    0x3f21daa72b5e2298UL, 0x3f6b87969bb93a46UL, 0x3fd9bd428ad249a5UL
};

// exp(-x) I1(x) / x, of x / 4 - 1
TABLE u64 I1_NEAR[] = {
    0x3df93472c2a24a86UL, 0xbe185631d7f0605fUL, 0x3e26b9ce5c066f74UL, 0xbe434c9a88285177UL,
    0x3e645893f14bfa70UL, 0xbe80acdbf3e0e977UL, 0x3e993eba0d8bdda2UL, 0xbeb300ff2dae9388UL,
    0x3ecba0f7545244e0UL, 0xbee32922fd12be86UL, 0x3ef969436dcf9284UL, 0xbf101a11a9aa277eUL,
    0x3f23742f92620a04UL, 0xbf365bfbdc0de729UL, 0x3f48656c3539cc11UL, 0xbf593681fb4d1c87UL,
    0x3f689f8a6722d17cUL, 0xbf76ab6a3e6746d2UL, 0x3f83a0c1a02293feUL, 0xbf8fe3d9bfac8186UL,
    0x3f984125b0d12e77UL, 0xbfa13d5f358ccd6cUL, 0x3fa6df95e8be0cb4UL, 0xbfac4daa5133fb9bUL,
    0x3fb0530f817ff9f9UL, 0xbfb1881379ffb627UL, 0x3fb16c390ddb08edUL, 0xbfaf4bb071a7752aUL,
    0x3fa6e14eb8e5d319UL
};

// exp(-x) I1(x) sqrt(x), of 16 / x - 1
TABLE u64 I1_FAR[] = {
    0xbddf2107dad46ee0UL, 0xbdc1f07c28b6490dUL, 0x3e0ac2b61c06f85fUL, 0x3df1ba63a0ba7c1eUL,
    0xbe258605045fdf32UL, 0xbe11fd1b3f1a9e0dUL, 0x3e35e01e8f21a54fUL, 0x3e2a615e118170eeUL,
    0xbe3f0492aef76162UL, 0xbe3feb9a1506ed61UL, 0x3e3893c9a10d1f2fUL, 0x3e4df66706d91546UL,
    0x3e3d2f633687be0eUL, 0xbe420defab2c98f8UL, 0xbe591b645abc59e9UL, 0xbe67280fea15208bUL,
    0xbe7ad8c949768614UL, 0xbe976136c756c70aUL, 0xbebec8e10ce91a75UL, 0xbeef89c230c25503UL,
    0xbf2cbc54df1e8973UL, 0xbf83f796198ee5e3UL, 0x3fd8ebe783a84030UL
};
// clang-format on
