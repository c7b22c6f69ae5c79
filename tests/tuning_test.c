#include "support.h"

static void set_up(void) {
    enter_scratch_folder();
    setenv("SAMEBITS_TUNING", "stored/here", 1);
}

TestSuite(tuning, .init = set_up, .fini = leave_scratch_folder);

#define TRAIN "samebits train \"$sample\" $tiny"

static void store_four_lanes(void) {
    open_context();
    OK(sb_context_set_tuning(context, &(sb_tuning){SB_SCHEDULE_CPU, 4, 8, 1, 16}));
    OK(sb_context_save_tuning(context));
    close_context();
}

Test(tuning, a_stored_choice_is_used_and_changes_no_bits) {
    store_four_lanes();
    open_context();
    cr_expect(sb_context_tuning(context).lanes == 4 && sb_context_tuning(context).tile_rows == 8);
    cr_expect_str_empty(sb_context_warning(context));
    REFUSED(sb_context_set_tuning(context, &(sb_tuning){SB_SCHEDULE_CPU, 3}), SB_ERROR_ARGUMENT,
            "lanes must be");
    close_context();
    cr_expect_str_eq(digest_of(TRAIN).hex, recorded_digest("tiny").hex);
}

Test(tuning, a_stale_or_damaged_file_is_ignored_with_a_warning) {
    static const char *const damages[][2] = {
        {"sed -i 's/^driver .*/driver 0.1/' $f", "is for another driver"},
        {"sed -i 's/^kernels ./kernels x/' $f", "or version of samebits"},
        {"sed -i 's/^tile_rows 8/tile_rows 4/' $f", "is damaged"},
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

Test(tuning, tune_stores_only_what_gives_the_golden_digests) {
    expect_command("LD_PRELOAD=$shim SHIM_SPARE_PROBE=1 SHIM_FIND='v_add(get(a), get(b))' "
                   "SHIM_REPLACE='get(a)' samebits tune --quick 2>/dev/null; test ! -e stored",
                   0, "left out: add/");
    expect_command("samebits tune --quick && grep -c '^lanes' stored/here/*.tuning", 0,
                   "stored for ");
    expect_command("samebits verify --quick --only sum 2>&1 | grep -c tuning", 1, "0");
}
