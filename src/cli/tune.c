// samebits tune times the candidate schedules, and stores the fastest that gives the golden
// digests. Under the GPU schedule it then chooses a matmul tile for each class of shapes.
#include "cli/commands.h"
#include "common/clock.h"
#include "conformance/harness.h"

#include <math.h>

enum { MAX_CANDIDATES = 16, TASKS = 4, ROUNDS = 5, CPU_SIDE = 768, GPU_SIDE = 2560 };

// A candidate must be this much faster than the default, so that noise does not decide.
#define MARGIN 1.03

// Enqueues the task of that number. `room` is [3, side, side], for a result and two operands.
typedef sb_status (*tune_task)(sb_context *context, sb_tensor room, int number);

// Returns the seconds of one run, or HUGE_VAL if it fails.
static double time_task(sb_context *context, tune_task task, sb_tensor room, int number) {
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

// Returns the first outcome that is not SB_EQUAL, if there is one. A NULL name means every family.
static sb_outcome check_digests(sb_context *context, const char *family_name, bool quick) {
    sb_outcome outcome = {.verdict = SB_COULD_NOT_RUN,
                          .detail = "there is no such family of cases"};
    for (const sb_family *const *family = sb_families; *family; family++) {
        if (family_name && strcmp((*family)->name, family_name) != 0)
            continue;
        for (const sb_case *spec = (*family)->cases; spec < (*family)->cases + (*family)->count;
             spec++) {
            for (int layout = 0; layout < SB_LAYOUT_COUNT && !(quick && (spec->flags & SB_LARGE));
                 layout += SB_LAYOUT_MIXED) {
                outcome = sb_verify_case(context, spec, (sb_layout)layout);
                if (outcome.verdict != SB_EQUAL)
                    return outcome;
            }
        }
    }
    return outcome;
}

enum { MEDIUM_SIDE = 64, SMALL_SIDE = 32, BATCHED_DEPTH = 256 };

static const char *const class_names[SB_SHAPE_CLASSES] = {"small", "medium", "large"};

// Each is an item's edge, a group size and a depth. Deeper stages of the 8 x 8 tiles would not fit
// any device's local memory.
static const sb_tile tiles[] = {{4, 64, 8},   {4, 64, 16}, {4, 64, 32}, {4, 256, 8}, {4, 256, 16},
                                {4, 256, 32}, {8, 64, 8},  {8, 64, 16}, {8, 256, 8}, {8, 256, 16},
                                {4, 128, 16}, {8, 128, 8}, {8, 128, 16}};
#define TILES COUNT_OF(tiles)

static sb_tensor matrices_in(sb_tensor room, int slot, int64_t count, int64_t rows,
                             int64_t columns) {
    sb_tensor all = sb_reshape(sb_select(room, 0, slot), SB_SHAPE(room.shape[1] * room.shape[2]));
    return sb_reshape(sb_slice(all, 0, 0, count * rows * columns), SB_SHAPE(count, rows, columns));
}

// The large class gets one square matmul, and the others get a batch of narrow ones.
static sb_status run_matmul_of_class(sb_context *context, sb_tensor room, int shapes) {
    int64_t side = room.shape[1], depth = side, count = 1;
    if (shapes != SB_SHAPES_LARGE) {
        side = shapes == SB_SHAPES_MEDIUM ? MEDIUM_SIDE : SMALL_SIDE;
        depth = BATCHED_DEPTH;
        count = room.shape[1] * room.shape[2] / (side * depth);
    }
    return sb_matmul(context, matrices_in(room, 0, count, side, side),
                     matrices_in(room, 1, count, side, depth),
                     matrices_in(room, 2, count, depth, side));
}

static void use_for_all_classes(sb_context *context, sb_tile tile) {
    for (int shapes = 0; shapes < SB_SHAPE_CLASSES; shapes++)
        sb_context_set_tile(context, (sb_shape_class)shapes, tile);
}

static bool are_equal(sb_tile a, sb_tile b) {
    return a.item_edge == b.item_edge && a.group_size == b.group_size && a.depth == b.depth;
}

// On a large device the cases are all of the small class, so the tile is given to every class.
static bool tile_gives_golden_digests(sb_context *context, sb_tile tile, bool quick) {
    static const char *const families[] = {"matmul", "convolution"};
    use_for_all_classes(context, tile);
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        sb_outcome outcome = check_digests(context, families[i], quick);
        if (outcome.verdict != SB_EQUAL) {
            print_line(stdout, "a tile is left out: %s", outcome.detail);
            return false;
        }
    }
    return true;
}

// Returns the tile with the shortest time, if it beats the default clearly and gives the digests.
static sb_tile choose_tile(sb_context *context, const double *seconds, sb_tile standard, int shapes,
                           bool quick) {
    size_t best = 0, usual = 0;
    for (size_t i = 0; i < TILES; i++) {
        best = seconds[i] < seconds[best] ? i : best;
        usual = are_equal(tiles[i], standard) ? i : usual;
    }
    double gain = seconds[usual] / seconds[best];
    bool wins = gain > MARGIN && tile_gives_golden_digests(context, tiles[best], quick);
    sb_tile tile = wins ? tiles[best] : standard;
    printf("%s products: an item's edge %d, groups of %d, depth %d, %.2fx\n", class_names[shapes],
           tile.item_edge, tile.group_size, tile.depth, wins ? gain : 1);
    return tile;
}

static void tune_tiles(sb_context *context, sb_tensor room, bool quick) {
    double seconds[SB_SHAPE_CLASSES][TILES];
    sb_tile chosen[SB_SHAPE_CLASSES];
    for (int shapes = 0; shapes < SB_SHAPE_CLASSES; shapes++)
        chosen[shapes] = sb_context_tile(context, (sb_shape_class)shapes);
    fputs("timing the tiles\n", stderr);
    // Round 0 compiles the kernels, so its times are discarded.
    for (int round = 0; round <= ROUNDS; round++) {
        for (size_t i = 0; i < TILES; i++) {
            use_for_all_classes(context, tiles[i]);
            for (int shapes = 0; shapes < SB_SHAPE_CLASSES; shapes++)
                seconds[shapes][i] = fmin(round <= 1 ? HUGE_VAL : seconds[shapes][i],
                                          time_task(context, run_matmul_of_class, room, shapes));
        }
    }
    for (int shapes = 0; shapes < SB_SHAPE_CLASSES; shapes++)
        chosen[shapes] = choose_tile(context, seconds[shapes], chosen[shapes], shapes, quick);
    for (int shapes = 0; shapes < SB_SHAPE_CLASSES; shapes++)
        sb_context_set_tile(context, (sb_shape_class)shapes, chosen[shapes]);
}

typedef struct candidate {
    sb_tuning tuning;
    char name[48];
    sb_context *context; // NULL once the candidate is dropped
    sb_tensor room;
    double seconds[TASKS], speed;
} candidate;

static size_t list_candidates(candidate *all, sb_tuning base) {
    static const int rows[] = {4, 6, 8, 12}, lanes[] = {4, 8, 16}, groups[] = {64, 256},
                     depths[] = {8, 16, 32};
    size_t count = 0;
    all[count++].tuning = base;
    bool gpu = base.schedule == SB_SCHEDULE_GPU;
    for (size_t i = 0; !gpu && i < COUNT_OF(rows) * COUNT_OF(lanes); i++) {
        sb_tuning t = base;
        t.lanes = lanes[i / COUNT_OF(rows)];
        t.tile_rows = rows[i % COUNT_OF(rows)];
        // One size changes at a time. Software floating point has no vectors, and so one lane.
        if (base.lanes == 1 ? t.lanes == 4 && t.tile_rows != base.tile_rows
                            : (t.lanes != base.lanes) != (t.tile_rows != base.tile_rows))
            all[count++].tuning = t;
    }
    for (size_t i = 0; gpu && i < COUNT_OF(groups) * COUNT_OF(depths); i++) {
        sb_tuning t = base;
        t.group_size = groups[i / COUNT_OF(depths)];
        t.tile_depth = depths[i % COUNT_OF(depths)];
        if (t.group_size != base.group_size || t.tile_depth != base.tile_depth)
            all[count++].tuning = t;
    }
    return count;
}

// The tasks are a square matmul, a narrow one, a softmax and an element-wise op.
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

static void drop_candidate(candidate *c, const char *cause) {
    print_line(stdout, "%-28s left out: %s", c->name, cause);
    sb_context_close(c->context);
    c->context = NULL;
}

static void prepare_candidate(candidate *c, const char *device) {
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
        drop_candidate(c, c->context ? sb_context_error(c->context) : error.message);
}

// Keeps the shortest time, as other work can only lengthen one.
static void time_candidate(candidate *c, int task) {
    if (!c->context)
        return;
    double seconds = time_task(c->context, run_task, c->room, task);
    c->seconds[task] = fmin(c->seconds[task], seconds);
    if (seconds == HUGE_VAL)
        drop_candidate(c, sb_context_error(c->context));
}

static bool gives_golden_digests(candidate *c, bool quick) {
    fprintf(stderr, "checking %s\n", c->name);
    sb_outcome outcome = check_digests(c->context, NULL, quick);
    if (outcome.verdict != SB_EQUAL)
        drop_candidate(c, outcome.detail);
    return outcome.verdict == SB_EQUAL;
}

static candidate *fastest(candidate *all, size_t count) {
    candidate *best = NULL;
    for (candidate *c = all; c < all + count; c++)
        if (c->context && (!best || c->speed > best->speed * (best == all ? MARGIN : 1)))
            best = c;
    return best;
}

static bool choose_and_store(candidate *all, size_t count, bool quick) {
    for (int trial = 0; trial < ROUNDS * TASKS; trial++)
        for (size_t i = 0; i < count; i++)
            time_candidate(&all[i], trial % TASKS);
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
        .usage = "tune [OPTIONS]",
        .description = "Times the candidate schedules on a device, and stores the fastest that "
                       "gives the golden digests.\nRun it while the device has nothing else to do.",
        .example = "tune --device nvidia",
        OPTIONS(options),
    };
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
        prepare_candidate(&all[i], device);
    bool ok = choose_and_store(all, count, quick);
    for (size_t i = 0; i < count; i++)
        sb_context_close(all[i].context);
    return ok ? 0 : 1;
}
