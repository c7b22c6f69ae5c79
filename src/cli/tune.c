// samebits tune: times the candidate schedules, and stores the fastest that gives the golden
// digests.
#include "cli/tune.h"
#include "cli/commands.h"
#include "common/clock.h"

#include <math.h>

enum { MAX_CANDIDATES = 16, TASKS = 4, CPU_SIDE = 768, GPU_SIDE = 2560 };

typedef struct candidate {
    sb_tuning tuning;
    char name[48];
    sb_context *context; // NULL once it is out
    sb_tensor room;      // three square matrices
    double seconds[TASKS], speed;
} candidate;

static size_t list_candidates(candidate *all, sb_tuning base) {
    static const int rows[] = {4, 6, 8, 12}, lanes[] = {4, 8, 16}, groups[] = {64, 256},
                     depths[] = {8, 16, 32};
    size_t count = 0;
    all[count++].tuning = base;
    bool gpu = base.schedule == SB_SCHEDULE_GPU;
    for (size_t i = 0; !gpu && i < COUNT_OF(rows) * COUNT_OF(lanes); i++) {
        const sb_tuning t = {base.schedule, lanes[i / COUNT_OF(rows)], rows[i % COUNT_OF(rows)], 1,
                             base.tile_depth};
        // One size at a time, and under soft arithmetic there are no vectors.
        if (base.lanes == 1 ? t.lanes == 4 && t.tile_rows != base.tile_rows
                            : (t.lanes != base.lanes) != (t.tile_rows != base.tile_rows))
            all[count++].tuning = t;
    }
    for (size_t i = 0; gpu && i < COUNT_OF(groups) * COUNT_OF(depths); i++) {
        const sb_tuning t = {base.schedule, 1, base.tile_rows, groups[i / COUNT_OF(depths)],
                             depths[i % COUNT_OF(depths)]};
        if (t.group_size != base.group_size || t.tile_depth != base.tile_depth)
            all[count++].tuning = t;
    }
    return count;
}

// A square product, a narrow one, a softmax and an element-wise op.
static sb_status run_task(sb_context *context, sb_tensor room, int task) {
    sb_tensor y = sb_select(room, 0, 0), a = sb_select(room, 0, 1), b = sb_select(room, 0, 2);
    switch (task) {
    case 0:
        return sb_matmul(context, y, a, b);
    case 1:
        return sb_linear(context, sb_slice(y, 1, 0, 200), sb_slice(a, 1, 0, 50),
                         sb_slice(sb_slice(b, 0, 0, 200), 1, 0, 50), SB_NONE);
    case 2:
        return sb_softmax(context, y, a, 1);
    default:
        return sb_tanh(context, y, a);
    }
}

static void drop(candidate *c, const char *cause) {
    print_line(stdout, "%-28s left out: %s", c->name, cause);
    sb_context_close(c->context);
    c->context = NULL;
}

static void prepare(candidate *c, const char *device) {
    sb_error error;
    sb_status status = sb_context_open(&c->context, device, &error);
    if (status == SB_OK && (status = sb_context_set_tuning(c->context, &c->tuning)) == SB_OK)
        c->tuning = sb_context_tuning(c->context);
    const sb_tuning *t = &c->tuning;
    if (t->schedule == SB_SCHEDULE_GPU)
        snprintf(c->name, sizeof c->name, "groups of %d, depth %d", t->group_size, t->tile_depth);
    else
        snprintf(c->name, sizeof c->name, "%d lanes, %d rows", t->lanes, t->tile_rows);
    fprintf(stderr, "compiling for %s\n", c->name);
    if (status == SB_OK) {
        int64_t side = sb_context_device(c->context)->type == SB_DEVICE_CPU ? CPU_SIDE : GPU_SIDE;
        status = sb_tensor_create(c->context, &c->room, SB_FLOAT32, SB_SHAPE(3, side, side));
    }
    if (status == SB_OK)
        status = sb_random_normal(c->context, c->room, 0, 1, (sb_random){0});
    for (int task = 0; task < TASKS && status == SB_OK; task++) {
        status = run_task(c->context, c->room, task);
        c->seconds[task] = HUGE_VAL;
    }
    if (status != SB_OK || sb_finish(c->context) != SB_OK)
        drop(c, c->context ? sb_context_error(c->context) : error.message);
}

double time_task(sb_context *context, tune_task task, sb_tensor room, int number) {
    double start = seconds_now();
    int runs = 0;
    for (int burst = 1; runs == 0 || seconds_now() - start < 0.03; runs += burst, burst *= 2) {
        sb_status status = SB_OK;
        for (int i = 0; i < burst && status == SB_OK; i++)
            status = task(context, room, number);
        if (status != SB_OK || sb_finish(context) != SB_OK)
            return HUGE_VAL;
    }
    return (seconds_now() - start) / runs;
}

// Keeps the shortest time, as other work can only lengthen one.
static void time_candidate(candidate *c, int task) {
    if (!c->context)
        return;
    double seconds = time_task(c->context, run_task, c->room, task);
    c->seconds[task] = fmin(c->seconds[task], seconds);
    if (seconds == HUGE_VAL)
        drop(c, sb_context_error(c->context));
}

sb_outcome check_digests(sb_context *context, const char *family_name, bool quick) {
    for (const sb_family *const *family = sb_families; *family; family++) {
        if (family_name && strcmp((*family)->name, family_name) != 0)
            continue;
        for (const sb_case *spec = (*family)->cases; spec < (*family)->cases + (*family)->count;
             spec++) {
            for (int layout = 0; layout < SB_LAYOUT_COUNT && !(quick && (spec->flags & SB_LARGE));
                 layout += SB_LAYOUT_MIXED) {
                sb_outcome outcome = sb_verify_case(context, spec, (sb_layout)layout);
                if (outcome.verdict != SB_EQUAL)
                    return outcome;
            }
        }
    }
    return (sb_outcome){.verdict = SB_EQUAL};
}

static bool gives_golden_digests(candidate *c, bool quick) {
    fprintf(stderr, "checking %s\n", c->name);
    sb_outcome outcome = check_digests(c->context, NULL, quick);
    if (outcome.verdict != SB_EQUAL)
        drop(c, outcome.detail);
    return outcome.verdict == SB_EQUAL;
}

static candidate *fastest(candidate *all, size_t count) {
    candidate *best = NULL;
    for (candidate *c = all; c < all + count; c++)
        if (c->context && (!best || c->speed > best->speed * (best == all ? TUNE_MARGIN : 1)))
            best = c;
    return best;
}

static bool choose(candidate *all, size_t count, bool quick) {
    for (int turn = 0; turn < TUNE_ROUNDS * TASKS; turn++)
        for (size_t i = 0; i < count; i++)
            time_candidate(&all[i], turn % TASKS);
    const candidate *first = fastest(all, count);
    for (candidate *c = all; c < all + count; c++) {
        if (!c->context)
            continue;
        c->speed = 1;
        for (int task = 0; task < TASKS; task++)
            c->speed *= pow(first->seconds[task] / c->seconds[task], 1.0 / TASKS);
        printf("%-28s %.2fx%s\n", c->name, c->speed, c == all ? " (the default)" : "");
    }
    candidate *best = fastest(all, count);
    while (best && !gives_golden_digests(best, quick))
        best = fastest(all, count);
    if (!best)
        return fail(
            "no candidate gives the golden digests, so nothing is stored; see samebits verify");
    if (best->tuning.schedule == SB_SCHEDULE_GPU)
        tune_tiles(best->context, best->room, quick);
    if (!succeeded(best->context, sb_context_save_tuning(best->context)))
        return false;
    print_line(stdout, "stored for %s: %s", sb_context_device(best->context)->name, best->name);
    return true;
}

int command_tune(int argc, char **argv) {
    const char *device = NULL;
    bool quick = false;
    const option options[] = {
        DEVICE_OPTION(device),
        {"quick", OPTION_FLAG, &quick, NULL, NULL, "check the digests of the small cases only"}};
    const command_line line = {
        "tune [OPTIONS]",
        "Times the candidate schedules on a device, and stores the fastest that gives the golden "
        "digests.\nRun it while the device has nothing else to do.",
        "tune --device nvidia", options, COUNT_OF(options)};
    int status = parse_command_line(&line, argc, argv);
    if (status != KEEP_GOING)
        return status;
    sb_context *context = open_device(device);
    // The candidates start from the defaults, unless the user has chosen the schedule.
    if (!context || (!getenv("SAMEBITS_SCHEDULE") &&
                     !succeeded(context, sb_context_set_tuning(context, NULL)))) {
        sb_context_close(context);
        return 1;
    }
    candidate all[MAX_CANDIDATES] = {0};
    size_t count = list_candidates(all, sb_context_tuning(context));
    sb_context_close(context);
    for (size_t i = 0; i < count; i++)
        prepare(&all[i], device);
    bool ok = choose(all, count, quick);
    for (size_t i = 0; i < count; i++)
        sb_context_close(all[i].context);
    return ok ? 0 : 1;
}
