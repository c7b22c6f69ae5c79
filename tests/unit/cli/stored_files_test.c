// Every release must open these files of the first one. They are never written again.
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
