// Files of the first release, which every later one must open. They are never written again.
#include "support.h"

static void set_up(void) {
    enter_scratch_folder();
    cr_assert_eq(shell("cp -r \"$source\"/tests/data/stored/* .")->status, 0);
}

TestSuite(stored_files, .init = set_up, .fini = leave_scratch_folder);

#define LSTM                                                                                       \
    "samebits train texts.csv --embedding 2 --hidden 2 --max-tokens 3 --batch 2 --min-count 1 "    \
    "--patience 9 "

Test(stored_files, models_give_their_scores) {
    expect_command("for m in lstm cnn; do samebits predict $m texts.csv --all-scores; done | cmp - "
                   "scores.csv && echo same",
                   0, "same");
}

Test(stored_files, a_checkpoint_resumes_as_a_whole_run_goes) {
    expect_command(LSTM "--max-steps 6 --out lstm --resume", 0, "resuming after step 3");
    digest_of(LSTM "--max-steps 6 --out whole");
    expect_command("samebits diff lstm/model.safetensors whole/model.safetensors", 0, "equal");
}

Test(stored_files, a_trace_and_a_report_match_new_ones) {
    expect_command(LSTM "--max-steps 3 --trace new.trace && samebits diff lstm.trace new.trace", 0,
                   "equal");
    expect_command(
        "samebits verify --only digest --json >new.json && samebits diff report.json new.json", 0,
        "equal");
    expect_command("samebits diff tensor.npy tensor.npy", 0, "equal");
}

// It is of a device that does not exist, so it can only be recognised as stale.
Test(stored_files, a_tuning_file_is_understood) {
    setenv("SAMEBITS_TUNING", "tuned", 1);
    open_context();
    OK(sb_context_save_tuning(context));
    close_context();
    expect_command("cp device.tuning tuned/*.tuning; " LSTM "--max-steps 1", 0,
                   "is for another driver or version");
}

#define RELEASED_KERNELS "7e7abdc88c30c04e18bb0c12687842487b6ecaec1a56846469b7c509ad1b82c3"

// This device's file, as the release would have written it.
Test(stored_files, a_tuning_of_the_release_is_still_used) {
    setenv("SAMEBITS_TUNING", "tuned", 1);
    open_context();
    OK(sb_context_set_tuning(context, &(sb_tuning){SB_SCHEDULE_CPU, 4, 8, 1, 16}));
    OK(sb_context_save_tuning(context));
    close_context();
    char *text = format_text(
        "%s", shell("sed '$d; s/^kernels .*/kernels " RELEASED_KERNELS "/' tuned/*")->out);
    uint32_t checksum = 2166136261U;
    for (const char *c = text; *c; c++)
        checksum = (checksum ^ (unsigned char)*c) * 16777619U;
    write_text("body", text);
    free(text);
    cr_assert_eq(
        shell("f=$(echo tuned/*); { cat body; echo checksum %08x; } >$f", checksum)->status, 0);
    open_context();
    cr_expect_str_empty(sb_context_warning(context));
    cr_expect(sb_context_tuning(context).lanes == 4 && sb_context_tuning(context).tile_rows == 8);
    close_context();
}
