// Tests checkpoints, --resume and --patience.
#include "support.h"

TestSuite(resume, .init = enter_scratch_folder, .fini = leave_scratch_folder);

// This bypasses the shell's function, so that a signal reaches the program itself.
#define TRAIN "\"$samebits\" train \"$sample\" $demo "
#define LONG_RUN TRAIN "--epochs 60 "
#define WAIT_FOR(condition) "for i in $(seq 6000); do " condition " && break; sleep 0.01; done; "

Test(resume, goes_on_within_an_epoch_under_another_schedule) {
    digest_of(TRAIN "--max-steps 9 --out run");
    cr_expect_str_eq(
        digest_of("SAMEBITS_SCHEDULE=gpu " TRAIN "--out run --resume | tee resumed").hex,
        recorded_digest("demo").hex);
    expect_command(TRAIN "| tail -n +2 | cmp - resumed && echo same epochs", 0, "same epochs");
    cr_expect_str_eq(digest_of(TRAIN "--out run --resume").hex, recorded_digest("demo").hex);
}

Test(resume, survives_being_killed_again_and_again) {
    sha256_text whole = digest_of(LONG_RUN);
    expect_command("killed=0; for delay in 0 0.003 0.011 0.02 0.037 0.05; do : >log; " LONG_RUN
                   "--out run --resume --checkpoint-every 1 2>log & " WAIT_FOR(
                       "grep -q '^step' log") "sleep $delay; kill -9 $!; wait $!; [ $? = 137 ] && "
                                              "killed=$((killed + 1)); done; test $killed -gt 0 && "
                                              "echo killed",
                   0, "killed");
    cr_expect_str_eq(digest_of(LONG_RUN "--out run --resume 2>log").hex, whole.hex);
    expect_command("cat log", 0, "resuming after step");
    expect_command("touch run/model.safetensors.1.part; " LONG_RUN "--out run --resume; echo run/*",
                   0, "run/checkpoint.safetensors run/model.safetensors\n");
}

Test(resume, an_interrupt_leaves_a_checkpoint) {
    expect_command(TRAIN
                   "--epochs 100000 --out run >/dev/null 2>log & " WAIT_FOR("grep -q '^step' log")
                       TRAIN "--out run --overwrite 2>second; kill -INT $!; wait $!",
                   130, "");
    expect_command("cat second", 0, "another run is writing to run");
    expect_command("cat log; test ! -e run/model.safetensors", 0, "add --resume to go on");
    expect_command(TRAIN "--out run", 1, "run holds an unfinished run");
    cr_assert_eq(shell("sed -n 's/.*stopped after step \\([0-9]*\\).*/\\1/p' log >steps")->status,
                 0);
#define A_LITTLE_FURTHER TRAIN "--epochs 100000 --max-steps $(($(cat steps) + 3)) "
    cr_expect_str_eq(digest_of(A_LITTLE_FURTHER "--out run --resume | tail -n 1").hex,
                     digest_of(A_LITTLE_FURTHER "| tail -n 1").hex);
}

Test(resume, a_hangup_or_a_closed_pipe_leaves_a_checkpoint_of_one_run) {
    digest_of(TRAIN "--max-steps 1 --seed 1 --out run");
    expect_command("env --default-signal=HUP " TRAIN
                   "--epochs 100000 --out run --overwrite >/dev/null 2>log & " WAIT_FOR(
                       "grep -q '^step' log") "kill -HUP $!; wait $!",
                   129, "");
    expect_command("cat log; test ! -e run/model.safetensors", 0, "add --resume to go on");
    expect_command("env --default-signal=PIPE " TRAIN
                   "--epochs 100000 --out piped 2>log | head -n 1; cat log; ls piped",
                   0, "add --resume to go on");
    expect_command("ls piped", 0, "checkpoint.safetensors");
}

Test(resume, a_trace_goes_on_and_keeps_its_earlier_steps) {
    digest_of(TRAIN "--trace whole");
    digest_of(TRAIN "--max-steps 6 --out run");
    // The cut trace is that of a run that was killed some steps after its checkpoint.
    expect_command("sed '/^step.number.9$/q' whole | head -c -3 >cut; " TRAIN
                   "--out run --resume --trace cut --trace-level ops",
                   1, "no trace of this level");
    expect_command(TRAIN "--out run --resume --trace cut && cmp cut whole && echo same", 0, "same");
}

// A limit on the size of files stands in for a full disk.
Test(resume, a_failed_write_leaves_the_last_checkpoint_whole) {
    digest_of(TRAIN "--max-steps 7 --out run");
    expect_command(
        "trap '' XFSZ; " TRAIN "--epochs 100000 --out run --resume >/dev/null 2>log & " WAIT_FOR(
            "grep -q '^step' log") "prlimit --pid $! --fsize=9000; kill -INT $!; wait $!; cat log",
        0, "cannot write run/checkpoint.safetensors: File too large");
    expect_command("echo run/*", 0, "run/checkpoint.safetensors run/model.safetensors\n");
    cr_expect_str_eq(digest_of(TRAIN "--out run --resume 2>log").hex, recorded_digest("demo").hex);
    expect_command("cat log", 0, "resuming after step 7");
}

Test(resume, refuses_other_data_other_settings_and_damage) {
    sha256_text first = digest_of(TRAIN "--max-steps 3 --out run");
    expect_command(TRAIN "--out run --resume --lr 0.5", 1,
                   "was made with lr 0.01, and this run has 0.5");
    expect_command("sed '2s/the/that/' \"$sample\" | samebits train - $demo --out run --resume", 1,
                   "other training data");
    expect_command(TRAIN "--out run --resume --valid \"$sample\"", 1, "other validation data");
    expect_command(TRAIN "--out run --resume --max-steps 2", 1, "is at step 3");
    expect_command(TRAIN "--resume", 2, "need --out");
    expect_command("cp -r run bad; printf x | dd of=bad/checkpoint.safetensors bs=1 seek=9000 "
                   "conv=notrunc; " TRAIN "--out bad --resume",
                   1, "do not match its SHA-256");
    expect_command("head -c -1 run/checkpoint.safetensors >bad/checkpoint.safetensors; " TRAIN
                   "--out bad --resume",
                   1, "truncated");
    expect_command("cp run/model.safetensors bad/checkpoint.safetensors; " TRAIN
                   "--out bad --resume",
                   1, "is not a checkpoint");
    expect_command("rm run/checkpoint.safetensors; " TRAIN "--out run --resume", 1,
                   "no checkpoint to resume");
    expect_command("sha256sum run/model.safetensors", 0, first.hex);
}

// With two words a text, the model soon learns noise.
#define PATIENT_RUN LONG_RUN "--max-tokens 2 --lr 0.05 --patience 3 "

Test(resume, patience_stops_at_one_step_and_keeps_the_best_epoch) {
    sha256_text whole = digest_of(PATIENT_RUN "--out whole | tee log");
    // The epoch that was kept has the lowest validation loss, and three more ran.
    expect_command(
        "best=$(awk '/^epoch/ { print $11, $2 }' log | sort -n | head -n 1 | cut -d' ' -f2); "
        "grep \"^stopped at step $((6 * (best + 3))); keeping epoch $best,\" log && " PATIENT_RUN
        "--patience 0 --epochs $best --out plain && "
        "samebits diff whole/model.safetensors plain/model.safetensors",
        0, "equal: 7 tensors");
    digest_of(PATIENT_RUN "--max-steps 20 --out run");
    cr_expect_str_eq(digest_of("SAMEBITS_SCHEDULE=gpu " PATIENT_RUN "--out run --resume").hex,
                     whole.hex);
    expect_command(PATIENT_RUN "--valid-fraction 0", 1, "--patience needs validation rows");
}
