// A stored tuning is used where it is valid, and never changes a result.
#include "support.h"

static void set_up(void) {
    enter_scratch_folder();
    setenv("SAMEBITS_TUNING", "stored/here", 1);
}

TestSuite(tuning, .init = set_up, .fini = leave_scratch_folder);

#define TRAIN "samebits train \"$sample\" $tiny"

static void store_four_lanes(void) {
    open_context();
    OK(sb_context_set_tuning(context, &(sb_tuning){.schedule = SB_SCHEDULE_CPU,
                                                   .lanes = 4,
                                                   .tile_rows = 12,
                                                   .group_size = 1,
                                                   .tile_depth = 16}));
    OK(sb_context_save_tuning(context));
    close_context();
}

Test(tuning, a_stored_choice_is_used_and_changes_no_bits) {
    store_four_lanes();
    open_context();
    cr_expect(sb_context_tuning(context).lanes == 4 && sb_context_tuning(context).tile_rows == 12);
    cr_expect_str_empty(sb_context_warning(context));
    REFUSED(sb_context_set_tuning(context, &(sb_tuning){.lanes = 3}), SB_ERROR_ARGUMENT,
            "lanes must be");
    close_context();
    cr_expect_str_eq(digest_of(TRAIN).hex, recorded_digest("tiny").hex);
}

static const sb_tuning gpu_tuning = {
    .schedule = SB_SCHEDULE_GPU, .lanes = 1, .tile_rows = 6, .group_size = 64, .tile_depth = 16};
static const sb_tile other_tile = {.item_edge = 8, .group_size = 64, .depth = 8};

static bool has_other_tile(sb_shape_class shapes) {
    const sb_tile tile = sb_context_tile(context, shapes);
    return memcmp(&tile, &other_tile, sizeof tile) == 0;
}

Test(tuning, a_stored_tile_is_used_for_its_class_and_changes_no_bits) {
    open_context();
    OK(sb_context_set_tuning(context, &gpu_tuning));
    OK(sb_context_set_tile(context, SB_SHAPES_SMALL, other_tile));
    OK(sb_context_save_tuning(context));
    close_context();
    open_context();
    cr_expect(has_other_tile(SB_SHAPES_SMALL) && !has_other_tile(SB_SHAPES_MEDIUM));
    REFUSED(sb_context_set_tile(context, SB_SHAPES_LARGE, (sb_tile){.item_edge = 5}),
            SB_ERROR_ARGUMENT, "item_edge must be");
    cr_expect_eq(sb_context_set_tile(context, SB_SHAPE_CLASSES, other_tile), SB_ERROR_ARGUMENT);
    OK(sb_context_set_tuning(context, &gpu_tuning));
    cr_expect_not(has_other_tile(SB_SHAPES_SMALL));
    close_context();
    expect_command("samebits verify --quick --only linear", 0, "gpu schedule");
    expect_command("sed -i 's/^small_tile 8/small_tile 4/' stored/here/*; "
                   "samebits verify --quick --only fill",
                   0, "is damaged");
}

Test(tuning, a_damaged_file_or_one_of_another_driver_is_ignored_with_a_warning) {
    static const char *const damages[][2] = {
        {"sed -i 's/^driver .*/driver 0.1/' $f", "is for another driver"},
        {"sed -i 's/^tile_rows 12/tile_rows 4/' $f", "is damaged"},
        {"sed -i 's/^lanes 4/lanes 99999999999999999999/' $f", "is damaged"},
        {"truncate -s -3 $f", "is damaged"},
        {"truncate -s 1G $f", "is damaged"},
        {": >$f", "is damaged"},
        {"rm $f; mkdir $f", "cannot be read"},
    };
    store_four_lanes();
    shell("cp stored/here/* whole");
    for (size_t i = 0; i < COUNT_OF(damages); i++) {
        const command_result *result =
            shell("f=$(echo stored/here/*); cp whole $f; %s; " TRAIN, damages[i][0]);
        CONTAINS(result->err, damages[i][1]);
        CONTAINS(result->out, recorded_digest("tiny").hex);
    }
}

Test(tuning, a_file_of_another_version_is_passed_over_silently) {
    static const char *const edits[] = {"s/^kernels ./kernels x/", "1s/2/1/; /_tile /d"};
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        store_four_lanes();
        shell("sed -i '%s' stored/here/*", edits[i]);
        open_context();
        cr_expect_str_empty(sb_context_warning(context));
        const sb_tuning opened = sb_context_tuning(context);
        OK(sb_context_set_tuning(context, NULL));
        cr_expect_eq(opened.tile_rows, sb_context_tuning(context).tile_rows);
        close_context();
    }
}

Test(tuning, tune_stores_only_what_gives_the_golden_digests) {
    expect_command("LD_PRELOAD=$shim SHIM_SPARE_PROBE=1 SHIM_FIND='v_add(get(a), get(b))' "
                   "SHIM_REPLACE='get(a)' samebits tune --quick 2>/dev/null | "
                   "grep 'left out: '; test ! -e stored",
                   0, "and should be 0x");
    expect_command("samebits tune --quick && grep -c '^lanes' stored/here/*.tuning", 0,
                   "stored for ");
    expect_command("samebits verify --quick --only sum 2>&1 | grep -c tuning", 1, "0");
}
