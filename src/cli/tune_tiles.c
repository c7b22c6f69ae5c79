// The search of samebits tune for the tile of each class of shapes.
#include "cli/tune.h"
#include "common/messages.h"

#include <math.h>

enum { MEDIUM_SIDE = 64, SMALL_SIDE = 32, BATCHED_DEPTH = 256 };

static const char *const class_names[SB_SHAPE_CLASSES] = {"small", "medium", "large"};

// Deeper stages of the 8 x 8 tiles would not fit any device's local memory.
static const sb_tile tiles[] = {{4, 64, 8},   {4, 64, 16}, {4, 64, 32}, {4, 256, 8}, {4, 256, 16},
                                {4, 256, 32}, {8, 64, 8},  {8, 64, 16}, {8, 256, 8}, {8, 256, 16},
                                {4, 128, 16}, {8, 128, 8}, {8, 128, 16}};
#define TILES COUNT_OF(tiles)

static sb_tensor matrices_in(sb_tensor room, int place, int64_t count, int64_t rows,
                             int64_t columns) {
    sb_tensor all = sb_reshape(sb_select(room, 0, place), SB_SHAPE(room.shape[1] * room.shape[2]));
    return sb_reshape(sb_slice(all, 0, 0, count * rows * columns), SB_SHAPE(count, rows, columns));
}

// One square product for the large class, and a batch of narrow ones for the others.
static sb_status multiply_of_class(sb_context *context, sb_tensor room, int shapes) {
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

static void use_for_all(sb_context *context, sb_tile tile) {
    for (int shapes = 0; shapes < SB_SHAPE_CLASSES; shapes++)
        sb_context_set_tile(context, (sb_shape_class)shapes, tile);
}

static bool are_equal(sb_tile a, sb_tile b) {
    return a.item_edge == b.item_edge && a.group_size == b.group_size && a.depth == b.depth;
}

// On a large device the cases are all of the small class, so the tile is given to every class.
static bool gives_golden_digests(sb_context *context, sb_tile tile, bool quick) {
    static const char *const families[] = {"matmul", "convolution"};
    use_for_all(context, tile);
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        sb_outcome outcome = check_digests(context, families[i], quick);
        if (outcome.verdict != SB_EQUAL) {
            print_line(stdout, "a tile is left out: %s", outcome.detail);
            return false;
        }
    }
    return true;
}

// The tile with the shortest time, if it beats the default clearly and gives the digests.
static sb_tile choose(sb_context *context, const double *seconds, sb_tile standard, int shapes,
                      bool quick) {
    size_t best = 0, usual = 0;
    for (size_t i = 0; i < TILES; i++) {
        best = seconds[i] < seconds[best] ? i : best;
        usual = are_equal(tiles[i], standard) ? i : usual;
    }
    double gain = seconds[usual] / seconds[best];
    bool wins = gain > TUNE_MARGIN && gives_golden_digests(context, tiles[best], quick);
    sb_tile tile = wins ? tiles[best] : standard;
    printf("%s products: an item's edge %d, groups of %d, depth %d, %.2fx\n", class_names[shapes],
           tile.item_edge, tile.group_size, tile.depth, wins ? gain : 1);
    return tile;
}

void tune_tiles(sb_context *context, sb_tensor room, bool quick) {
    double seconds[SB_SHAPE_CLASSES][TILES];
    sb_tile chosen[SB_SHAPE_CLASSES];
    for (int shapes = 0; shapes < SB_SHAPE_CLASSES; shapes++)
        chosen[shapes] = sb_context_tile(context, (sb_shape_class)shapes);
    fputs("timing the tiles\n", stderr);
    // Round 0 compiles.
    for (int round = 0; round <= TUNE_ROUNDS; round++) {
        for (size_t i = 0; i < TILES; i++) {
            use_for_all(context, tiles[i]);
            for (int shapes = 0; shapes < SB_SHAPE_CLASSES; shapes++)
                seconds[shapes][i] = fmin(round <= 1 ? HUGE_VAL : seconds[shapes][i],
                                          time_task(context, multiply_of_class, room, shapes));
        }
    }
    for (int shapes = 0; shapes < SB_SHAPE_CLASSES; shapes++)
        chosen[shapes] = choose(context, seconds[shapes], chosen[shapes], shapes, quick);
    for (int shapes = 0; shapes < SB_SHAPE_CLASSES; shapes++)
        sb_context_set_tile(context, (sb_shape_class)shapes, chosen[shapes]);
}
