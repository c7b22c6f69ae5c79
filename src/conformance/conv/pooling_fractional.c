// The reference and the case of the windows' starts in fractional pooling. The sizes are the
// windows, the planes, and how much longer a plane is than the shortest that holds those windows.
#include "conformance/doubles.h"

enum { STARTS, SHIFTS };
enum { WINDOW = 2 };

static int64_t last_start(const sb_problem *p) {
    return p->spec->size[0] - 1 + p->spec->size[2];
}

static void describe(sb_problem *p) {
    sb_declare(p, "starts", SB_OUTPUT, SB_INT64, SB_SHAPE(p->spec->size[1], p->spec->size[0]));
    sb_declare_input(p, "shifts", SB_VALUES_SMALL, 1, p->spec->size + 1)->adjusted = any_fraction;
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    return sb_fractional_starts(context, t[STARTS], t[SHIFTS], last_start(p) + WINDOW, WINDOW);
}

// This computes in float even where `scalar` is double, because its roundings decide indices.
static void reference(sb_problem *p) {
    const int64_t n = p->spec->size[0];
    const float step = (float)last_start(p) / (float)(n > 1 ? n - 1 : 1);
    for (int64_t at = 0; at < p->operands[STARTS].count; at++) {
        const float shift = (float)floats(p, SHIFTS)[at / n];
        const int64_t start = (int64_t)(((float)(at % n) + shift) * step) - (int64_t)(shift * step);
        set_integer(p, STARTS, at, at % n == n - 1 ? last_start(p) : start);
    }
}

static const sb_case_op starts = {"fractional_starts", describe, run, reference};

static const sb_case cases[] = {{&starts, {9, 3, 5}}};
FAMILY(pooling_fractional, cases);
