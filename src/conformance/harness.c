// Places a case's operands on a device, runs its op, and checks the result's digest.
#include "conformance/harness.h"

#include "conformance/elements.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GUARD 64

static const char *const layout_names[] = {"dense", "padded", "transposed", "reversed", "mixed"};

// A placement is an operand inside a larger buffer, with the host's copies of that whole buffer.
typedef struct placement {
    sb_tensor buffer, view;
    void *before, *after;
    int64_t count;
    size_t bytes;
} placement;

// Returns a NaN, whose bits are far out of range as an index, and no bool that an op writes.
static uint64_t poison_of(sb_dtype dtype) {
    static const uint64_t by_size[] = {
        [1] = 0xa5, [2] = 0x7fa5, [4] = 0x7fa5a5a5, [8] = 0x7ff5a5a5a5a5a5a5};
    return by_size[sb_element_size(dtype)];
}

static placement lay_out(sb_tensor form, sb_layout layout) {
    placement placed = {.view = form};
    int64_t extent = layout == SB_LAYOUT_REVERSED ? 2 : 1;
    for (int i = 0; i < form.rank; i++) {
        int d = layout == SB_LAYOUT_TRANSPOSED ? i : form.rank - 1 - i;
        placed.view.strides[d] = extent;
        extent =
            extent * (form.shape[d] ? form.shape[d] : 1) + (layout == SB_LAYOUT_PADDED ? 3 : 0);
    }
    placed.view.offset = GUARD + (layout == SB_LAYOUT_PADDED);
    for (int d = 0; d < form.rank && layout == SB_LAYOUT_REVERSED; d++)
        placed.view = sb_flip(placed.view, d);
    placed.count = extent + 2 * (int64_t)GUARD + 1;
    placed.bytes = (size_t)placed.count * sb_element_size(form.dtype);
    return placed;
}

static int64_t address_of(const sb_tensor *view, int64_t element) {
    int64_t address = view->offset;
    for (int d = view->rank - 1; d >= 0; element /= view->shape[d--])
        address += element % view->shape[d] * view->strides[d];
    return address;
}

static sb_status upload(sb_context *context, placement *placed, const sb_array *operand) {
    const sb_dtype dtype = operand->form.dtype;
    placed->before = malloc(placed->bytes);
    placed->after = malloc(placed->bytes);
    if (!placed->before || !placed->after)
        return sb_out_of_memory(context);
    for (int64_t i = 0; i < placed->count; i++)
        sb_set_bits(placed->before, dtype, i, poison_of(dtype));
    for (int64_t i = 0; i < operand->count && operand->role != SB_OUTPUT; i++)
        sb_set_bits(placed->before, dtype, address_of(&placed->view, i),
                    sb_get_bits(operand->data, dtype, i));
    SB_TRY(sb_tensor_create(context, &placed->buffer, dtype, SB_SHAPE(placed->count)));
    placed->view.buffer = placed->buffer.buffer;
    return sb_write(context, placed->buffer, placed->before, placed->bytes);
}

// Takes an output's elements, and returns whether everything else in the buffer is as it was.
static bool collect(placement *placed, sb_array *operand) {
    const sb_dtype dtype = operand->form.dtype;
    for (int64_t i = 0; i < operand->count && operand->role != SB_INPUT; i++) {
        int64_t address = address_of(&placed->view, i);
        uint64_t bits = sb_get_bits(placed->after, dtype, address);
        sb_set_bits(placed->before, dtype, address, bits);
        sb_set_bits(operand->data, dtype, i, bits);
    }
    return memcmp(placed->before, placed->after, placed->bytes) == 0;
}

sb_outcome sb_run_on_device(sb_context *context, sb_problem *problem, sb_layout layout) {
    sb_outcome outcome = {.verdict = SB_EQUAL};
    placement placements[SB_COUNT_OF(problem->operands)] = {0};
    sb_tensor views[SB_COUNT_OF(problem->operands)] = {0};
    sb_status status = SB_OK;
    const int count = problem->operand_count;
    for (int i = 0; i < count && status == SB_OK; i++) {
        if (!sb_is_present(problem->operands[i].form))
            continue;
        size_t rotation = (size_t)i + strlen(problem->name);
        placements[i] =
            lay_out(problem->operands[i].form,
                    layout == SB_LAYOUT_MIXED ? (sb_layout)(rotation % SB_LAYOUT_MIXED) : layout);
        status = upload(context, &placements[i], &problem->operands[i]);
        views[i] = placements[i].view;
    }
    if (status == SB_OK)
        status = problem->spec->op->run(context, views, problem);
    for (int i = 0; i < count; i++) {
        if (status == SB_OK && placements[i].after)
            status =
                sb_read(context, placements[i].after, placements[i].bytes, placements[i].buffer);
        if (status == SB_OK && placements[i].after &&
            !collect(&placements[i], &problem->operands[i])) {
            outcome.verdict = SB_DIFFERENT;
            snprintf(outcome.detail, sizeof outcome.detail,
                     "%s (%s layout): a stray write changed the buffer of %s", problem->name,
                     layout_names[layout], problem->operands[i].name);
        }
        sb_tensor_release(context, &placements[i].buffer);
        free(placements[i].before);
        free(placements[i].after);
    }
    // The next case gets new buffers, which a checker such as Oclgrind sees as uninitialised.
    sb_context_trim(context);
    outcome.digest = sb_problem_digest(problem);
    if (status != SB_OK) {
        outcome.verdict = SB_COULD_NOT_RUN;
        snprintf(outcome.detail, sizeof outcome.detail, "%s (%s layout): %s", problem->name,
                 layout_names[layout], sb_context_error(context));
    }
    return outcome;
}

// Maps a value to an unsigned number with the same order, in which neighbouring values differ by 1.
static uint64_t ordinal_of(sb_dtype dtype, uint64_t bits) {
    uint64_t sign = (uint64_t)1 << (8 * sb_element_size(dtype) - 1);
    if (sb_is_float_type(dtype) && (bits & sign))
        return ~bits & (sign - 1);
    return dtype == SB_BOOL || dtype == SB_UINT8 ? bits : bits ^ sign;
}

static uint64_t distance_of(sb_dtype dtype, uint64_t a_bits, uint64_t b_bits) {
    uint64_t a = ordinal_of(dtype, a_bits), b = ordinal_of(dtype, b_bits);
    return a > b ? a - b : b - a;
}

static void explain(sb_outcome *outcome, const sb_problem *actual, sb_layout layout) {
    sb_problem expected;
    snprintf(outcome->detail, sizeof outcome->detail,
             "%s: the device agrees with this host's reference, but not with the golden digest",
             actual->name);
    if (!sb_problem_create(&expected, actual->spec)) {
        snprintf(outcome->detail, sizeof outcome->detail,
                 "%s: differs, and the reference is out of memory", actual->name);
        return;
    }
    sb_problem_solve(&expected);
    for (int k = actual->operand_count - 1; k >= 0; k--) {
        const sb_array *operand = &actual->operands[k];
        const sb_dtype dtype = operand->form.dtype;
        for (int64_t i = 0; i < operand->count; i++) {
            uint64_t a = sb_get_bits(operand->data, dtype, i),
                     b = sb_get_bits(expected.operands[k].data, dtype, i);
            if (a == b)
                continue;
            int digits = 2 * (int)sb_element_size(dtype);
            snprintf(outcome->detail, sizeof outcome->detail,
                     "%s (%s layout): %s[%" PRId64 "] is 0x%0*" PRIx64
                     ", and should be 0x%0*" PRIx64 ", %" PRIu64 " %sapart",
                     actual->name, layout_names[layout], operand->name, i, digits, a, digits, b,
                     distance_of(dtype, a, b), sb_is_float_type(dtype) ? "ULP " : "");
            break;
        }
    }
    sb_problem_destroy(&expected);
}

sb_outcome sb_verify_case(sb_context *context, const sb_case *spec, sb_layout layout) {
    sb_problem problem;
    if (!sb_problem_create(&problem, spec))
        return (sb_outcome){.verdict = SB_COULD_NOT_RUN, .detail = "out of host memory"};
    sb_outcome outcome = sb_run_on_device(context, &problem, layout);
    const char *golden = sb_golden_digest(problem.name);
    if (outcome.verdict == SB_EQUAL && (!golden || strcmp(golden, outcome.digest.hex) != 0)) {
        outcome.verdict = SB_DIFFERENT;
        explain(&outcome, &problem, layout);
    }
    sb_problem_destroy(&problem);
    return outcome;
}
