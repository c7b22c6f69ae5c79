#include "conformance/harness.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GUARD 64
#define POISON 0x7fa5a5a5U // a signalling NaN, and far out of range as an index

static const char *const layout_names[] = {"dense", "padded", "transposed", "reversed", "mixed"};

// An operand inside a larger buffer, and the host's image of all of that buffer.
typedef struct placement {
    sb_tensor buffer, view;
    uint32_t *before, *after;
    size_t words;
} placement;

static placement lay_out(sb_tensor form, sb_layout layout) {
    placement place = {.view = form};
    int64_t extent = layout == SB_LAYOUT_REVERSED ? 2 : 1;
    for (int i = 0; i < form.rank; i++) {
        int d = layout == SB_LAYOUT_TRANSPOSED ? i : form.rank - 1 - i;
        place.view.strides[d] = extent;
        extent =
            extent * (form.shape[d] ? form.shape[d] : 1) + (layout == SB_LAYOUT_PADDED ? 3 : 0);
    }
    place.view.offset = GUARD + (layout == SB_LAYOUT_PADDED);
    for (int d = 0; d < form.rank && layout == SB_LAYOUT_REVERSED; d++)
        place.view = sb_flip(place.view, d);
    place.words = (size_t)(extent + 2 * (int64_t)GUARD + 1);
    return place;
}

static int64_t address_of(const sb_tensor *view, int64_t element) {
    int64_t address = view->offset;
    for (int d = view->rank - 1; d >= 0; element /= view->shape[d--])
        address += element % view->shape[d] * view->strides[d];
    return address;
}

static sb_status upload(sb_context *context, placement *place, const sb_array *operand) {
    size_t bytes = place->words * sizeof(uint32_t);
    place->before = malloc(bytes);
    place->after = malloc(bytes);
    if (!place->before || !place->after)
        return sb_context_fail(context, SB_ERROR_MEMORY, "out of host memory");
    for (size_t i = 0; i < place->words; i++)
        place->before[i] = POISON;
    for (int64_t i = 0; i < operand->count && operand->role != SB_WRITTEN; i++)
        place->before[address_of(&place->view, i)] = ((const uint32_t *)operand->data)[i];
    sb_status status = sb_tensor_create(context, &place->buffer, operand->form.dtype,
                                        SB_SHAPE((int64_t)place->words));
    place->view.buffer = place->buffer.buffer;
    return status == SB_OK ? sb_write(context, place->buffer, place->before, bytes) : status;
}

// Takes an output's elements, and returns whether everything else in the buffer is as it was.
static bool collect(placement *place, sb_array *operand) {
    for (int64_t i = 0; i < operand->count && operand->role != SB_READ; i++) {
        int64_t address = address_of(&place->view, i);
        ((uint32_t *)operand->data)[i] = place->before[address] = place->after[address];
    }
    return memcmp(place->before, place->after, place->words * sizeof(uint32_t)) == 0;
}

sb_outcome sb_run_on_device(sb_context *context, sb_problem *problem, sb_layout layout) {
    sb_outcome outcome = {SB_EQUAL};
    placement places[SB_COUNT_OF(problem->operands)] = {0};
    sb_tensor views[SB_COUNT_OF(problem->operands)] = {0};
    sb_status status = SB_OK;
    const int count = problem->operand_count;
    for (int i = 0; i < count && status == SB_OK; i++) {
        if (!sb_is_present(problem->operands[i].form))
            continue;
        size_t turn = (size_t)i + strlen(problem->name);
        places[i] =
            lay_out(problem->operands[i].form,
                    layout == SB_LAYOUT_MIXED ? (sb_layout)(turn % SB_LAYOUT_MIXED) : layout);
        status = upload(context, &places[i], &problem->operands[i]);
        views[i] = places[i].view;
    }
    if (status == SB_OK)
        status = problem->spec->op->run(context, views, problem);
    for (int i = 0; i < count; i++) {
        if (status == SB_OK && places[i].after)
            status = sb_read(context, places[i].after, places[i].words * sizeof(uint32_t),
                             places[i].buffer);
        if (status == SB_OK && places[i].after && !collect(&places[i], &problem->operands[i])) {
            outcome.verdict = SB_DIFFERENT;
            snprintf(outcome.detail, sizeof outcome.detail,
                     "%s (%s layout): a stray write changed the buffer of %s", problem->name,
                     layout_names[layout], problem->operands[i].name);
        }
        sb_tensor_release(context, &places[i].buffer);
        free(places[i].before);
        free(places[i].after);
    }
    // Fresh buffers for the next case, so that a checker such as Oclgrind sees them as
    // uninitialised.
    sb_context_trim(context);
    outcome.digest = sb_problem_digest(problem);
    if (status != SB_OK) {
        outcome.verdict = SB_COULD_NOT_RUN;
        snprintf(outcome.detail, sizeof outcome.detail, "%s (%s layout): %s", problem->name,
                 layout_names[layout], sb_context_error(context));
    }
    return outcome;
}

uint64_t sb_ulp_distance(uint32_t a_bits, uint32_t b_bits) {
    uint32_t a = a_bits >> 31 ? ~a_bits : a_bits | 0x80000000U,
             b = b_bits >> 31 ? ~b_bits : b_bits | 0x80000000U;
    return a > b ? a - b : b - a;
}

static void explain(sb_outcome *outcome, const sb_problem *got, sb_layout layout) {
    sb_problem wanted;
    snprintf(outcome->detail, sizeof outcome->detail,
             "%s: the device agrees with this host's reference, but not with the golden digest",
             got->name);
    if (!sb_problem_create(&wanted, got->spec)) {
        snprintf(outcome->detail, sizeof outcome->detail,
                 "%s: differs, and the reference is out of memory", got->name);
        return;
    }
    got->spec->op->reference(&wanted);
    for (int k = got->operand_count - 1; k >= 0; k--) {
        const uint32_t *a = got->operands[k].data, *b = wanted.operands[k].data;
        int64_t i = 0;
        while (i < got->operands[k].count && a[i] == b[i])
            i++;
        if (i == got->operands[k].count)
            continue;
        bool is_float = got->operands[k].form.dtype == SB_FLOAT32;
        uint64_t distance = is_float ? sb_ulp_distance(a[i], b[i])
                                     : (uint64_t)llabs((int64_t)(int32_t)a[i] - (int32_t)b[i]);
        snprintf(outcome->detail, sizeof outcome->detail,
                 "%s (%s layout): %s[%" PRId64 "] is 0x%08x, and should be 0x%08x, %" PRIu64
                 " %sapart",
                 got->name, layout_names[layout], got->operands[k].name, i, a[i], b[i], distance,
                 is_float ? "ULP " : "");
    }
    sb_problem_destroy(&wanted);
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
