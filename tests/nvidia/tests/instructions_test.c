// Instructions that the library's own cases may not reach, against the host and the PTX manual.
#include "harness.h"

#include <inttypes.h>
#include <stdio.h>

__extension__ typedef __int128 wide;
__extension__ typedef unsigned __int128 unsigned_wide;

TestSuite(instructions, .init = open_device);

typedef struct integer_type {
    const char *name;
    int bits;
    bool is_signed;
} integer_type;

static wide value_as(integer_type type, uint64_t bits) {
    const wide range = (wide)1 << type.bits, value = bits % range;
    return type.is_signed && value >= range / 2 ? value - range : value;
}

static int leading_zeros(uint64_t bits, int width) {
    int count = 0;
    while (count < width && !(bits >> (width - 1 - count) & 1))
        count++;
    return count;
}

// An expression in OpenCL C, and its value on the host before it is narrowed to the type T.
#define OPERATIONS(X)                                                                              \
    X("a + b", a + b)                                                                              \
    X("(ulong)a * (ulong)b", (unsigned_wide)a *(unsigned_wide)b)                                   \
    X("mul_hi(a, b)",                                                                              \
      a<0 || b<0 ? (unsigned_wide)(a * b >> width) : (unsigned_wide)a *(unsigned_wide)b>> width)   \
    X("b > 0 || (b != 0 && b != -1) ? a / b : 0", b > 0 || b < -1 ? a / b : 0)                     \
    X("b > 0 || (b != 0 && b != -1) ? a % b : 0", b > 0 || b < -1 ? a % b : 0)                     \
    X("a >> (b & (WIDTH - 1))", a >> count)                                                        \
    X("rotate(a, b)", raw << count | raw >> (width - count))                                       \
    X("clz(a)", leading_zeros((uint64_t)raw, width))                                               \
    X("popcount(a)", __builtin_popcountll((uint64_t)raw))                                          \
    X("abs(a)", a < 0 ? -a : a)                                                                    \
    X("abs_diff(a, b)", a < b ? b - a : a - b)                                                     \
    X("min(a, b)", a < b ? a : b)                                                                  \
    X("max(a, b)", a < b ? b : a)                                                                  \
    X("(a < b) + 2 * (a <= b) + 4 * (a == b)", (a < b) + 2 * (a <= b) + 4 * (a == b))

#define AS_TEXT(text, value) text,
#define AS_VALUE(text, value) (uint64_t)(value),
static const char *const operations[] = {OPERATIONS(AS_TEXT)};

static uint64_t expected(size_t operation, integer_type type, uint64_t x, uint64_t y) {
    const wide a = value_as(type, x), b = value_as(type, y);
    const int width = type.bits, count = (int)(b & (width - 1));
    const unsigned_wide raw = (unsigned_wide)a % ((unsigned_wide)1 << width);
    const uint64_t results[] = {OPERATIONS(AS_VALUE)};
    return (uint64_t)value_as(type, results[operation]);
}

static void check_operation(size_t operation, integer_type type) {
    static const uint64_t edges[16] = {0,          1,          7,          0x7f,
                                       0x80,       0xff,       0x8000,     0xffff,
                                       0x7fffffff, 0x80000000, 0xffffffff, 0x123456789abcdef,
                                       INT64_MAX,  1ULL << 63, UINT64_MAX, 0xfedcba9876543295};
    uint64_t x[ITEMS], y[ITEMS];
    for (size_t i = 0; i < ITEMS; i++)
        x[i] = edges[i / 16], y[i] = edges[i % 16];
    char body[512];
    snprintf(body, sizeof body,
             "typedef %s T; enum { WIDTH = %d };"
             "T a = *(global T *)(x + i), b = *(global T *)(y + i); x[i] = (T)(%s);",
             type.name, type.bits, operations[operation]);
    run_body(body, x, y);
    for (size_t i = 0; i < ITEMS; i++)
        cr_assert_eq(x[i], expected(operation, type, edges[i / 16], y[i]),
                     "%s of %s %#" PRIx64 " and %#" PRIx64 " gave %#" PRIx64, operations[operation],
                     type.name, edges[i / 16], y[i], x[i]);
}

Test(instructions, integers_of_every_width_agree_with_the_host) {
    const integer_type types[] = {{"char", 8, true},  {"uchar", 8},      {"short", 16, true},
                                  {"ushort", 16},     {"int", 32, true}, {"uint", 32},
                                  {"long", 64, true}, {"ulong", 64}};
    for (size_t t = 0; t < sizeof types / sizeof *types; t++)
        for (size_t operation = 0; operation < sizeof operations / sizeof *operations; operation++)
            check_operation(operation, types[t]);
}

Test(instructions, give_known_answers) {
    // The source %1 is 0x89abcd00 plus the lane, and the answer is that of lane 5.
    const struct {
        const char *instruction;
        uint32_t answer;
    } cases[] = {
        {"shl.b32 %0, %1, 32", 0},
        {"shr.s32 %0, %1, 70", 0xffffffff},
        {"bfe.u32 %0, %1, 8, 12", 0xbcd},
        {"bfe.s32 %0, %1, 8, 12", 0xfffffbcd},
        {"bfe.s32 %0, %1, 28, 8", 0xfffffff8},
        {"bfi.b32 %0, 0x123, %1, 4, 8", 0x89abc235},
        {"prmt.b32 %0, %1, 0x11223344, 0x7b40", 0x11ff4405},
        {"shf.l.wrap.b32 %0, %1, 1, 36", 0x18},
        {"shf.r.wrap.b32 %0, %1, 1, 36", 0x189abcd0},
        {"mad.hi.u32 %0, %1, 16, 1", 9},
        {"cvt.sat.u8.s32 %0, %1", 0},
        {"cvt.sat.s16.u32 %0, %1", 0x7fff},
        {"cvt.s32.s16 %0, %1", 0xffffcd05},
        {"shfl.sync.up.b32 %0, %1, 2, 0, -1", 0x89abcd03},
        {"shfl.sync.up.b32 %0, %1, 2, 0x1c00, -1", 0x89abcd05},
        {"shfl.sync.down.b32 %0, %1, 3, 31, -1", 0x89abcd08},
        {"shfl.sync.down.b32 %0, %1, 3, 0x181f, -1", 0x89abcd05},
        {"shfl.sync.bfly.b32 %0, %1, 17, 31, -1", 0x89abcd14},
        {"shfl.sync.idx.b32 %0, %1, 2, 0x1c1f, -1", 0x89abcd06},
    };
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        uint64_t x[ITEMS] = {0};
        char body[256];
        snprintf(body, sizeof body,
                 "uint r; __asm__(\"%s;\" : \"=r\"(r) : \"r\"(0x89abcd00 + i %% 32)); x[i] = r;",
                 cases[c].instruction);
        run_body(body, x, x);
        cr_expect_eq(x[5], cases[c].answer, "%s gave %#" PRIx64, cases[c].instruction, x[5]);
    }
}

Test(instructions, arithmetic_gives_one_nan) {
    uint64_t x[ITEMS] = {0xffc12345, 0x7f800000}, y[ITEMS] = {0x3f800000, 0xff800000};
    run_body("x[i] = as_uint(as_float((uint)x[i]) + as_float((uint)y[i]));", x, y);
    cr_expect(x[0] == 0x7fffffff && x[1] == 0x7fffffff && x[2] == 0);
}

Test(instructions, work_item_numbers_wrap_at_32_bits) {
    uint64_t x[ITEMS] = {0};
    run_program(build_body("", "x[i] = get_global_id(0);"), (size_t)INT32_MAX, x, x);
    cr_expect(x[0] == INT32_MAX && (int64_t)x[1] == INT32_MIN);
}

Test(instructions, atomics_count_every_work_item) {
    uint64_t x[ITEMS] = {0};
    run_body(
        "atomic_add((global uint *)x, i); atomic_min((global int *)(x + 1), 5 - (int)i);"
        "atomic_max((global uint *)(x + 2), 5 - i); atomic_xor((global uint *)(x + 3), i / 255);"
        "if (atomic_cmpxchg((global uint *)(x + 4), 0, 9) == 0) x[5]++;",
        x, x);
    cr_expect_arr_eq(x, ((uint64_t[]){(uint64_t)255 * 128, (uint32_t)-250, UINT32_MAX, 1, 9, 1}),
                     6 * sizeof *x);
}

Test(instructions, lanes_part_in_loops_and_calls_and_meet_again) {
    uint64_t x[ITEMS] = {0};
    const char *declarations =
        "constant int table[3] = {10, -20, 30}; typedef struct { long sum; int last; } pair;"
        "__attribute__((noinline)) pair add(pair p, int *own) {"
        "    p.last = table[*own % 3]; p.sum += p.last; ++*own; return p; }";
    const char *body = "local long sums[64]; pair p = {0, 0}; int step = 0;"
                       "while (step < i % 7) p = add(p, &step);"
                       "sums[i % 64] = p.sum; barrier(CLK_LOCAL_MEM_FENCE);"
                       "x[i] = sums[63 - i % 64];";
    run_program(build_body(declarations, body), 0, x, x);
    const int64_t sums[7] = {0, 10, -10, 20, 30, 10, 40};
    for (size_t i = 0; i < ITEMS; i++)
        cr_assert_eq((int64_t)x[i], sums[(i ^ 63) % 7]);
}
